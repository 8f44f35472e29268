import type { TuiPluginApi } from "@opencode-ai/plugin/tui"
import { dialogOf, loadLine } from "../../terminal/view.ts"

const COLOURS = { good: "success", warning: "warning", bad: "error", quiet: "textMuted" } as const

export async function startTerminal({ slots, keymap, ui, route, theme }: TuiPluginApi): Promise<void> {
  const run = (): void => {
    const { current } = route
    const session = current.name === "session" ? (current.params?.sessionID as string) : undefined
    ui.dialog.replace(() => ui.DialogAlert(dialogOf(session)))
  }
  keymap.registerLayer({
    commands: [
      { name: "waybill.show", title: "Waybill: rules in force", namespace: "palette", slashName: "waybill", run },
    ],
  })
  const line = await loadLine((tone) => theme.current[COLOURS[tone]])
  const draw = (_: unknown, props: { session_id: string }): unknown => line(() => props.session_id)
  slots.register({ slots: { sidebar_content: draw } })
}
