import { dialogOf, loadLine } from "../../terminal/view.ts"
import { NOTICES, type Notice } from "./notices.ts"

type Colour = { base: unknown }

export interface TerminalContext {
  client: {
    rpc(definition: object): { events: { on(name: string, show: (event: { data: Notice }) => void): () => void } }
  }
  theme: { text: { muted: unknown; feedback: Record<"success" | "warning" | "error", Colour> } }
  keymap: { layer(layer: () => object): void }
  ui: {
    toast: { show(toast: Notice & { title: string; variant: string; duration: number }): void }
    dialog: { alert(dialog: { title: string; message: string }): unknown }
    router: { current(): { sessionID?: string } }
    slot(slot: { append: string; render(props: { sessionID?: string }): unknown }): void
  }
}

const COLOURS = { good: "success", warning: "warning", bad: "error" } as const

export async function startTerminal(context: TerminalContext): Promise<() => void> {
  const stop = context.client
    .rpc(NOTICES)
    .events.on("notice", ({ data }) =>
      context.ui.toast.show({ ...data, title: "Waybill", variant: "warning", duration: 10_000 }),
    )
  // The notices matter more, and the host would take them away with a plugin that throws.
  await draw(context).catch(() => undefined)
  return stop
}

async function draw(context: TerminalContext): Promise<void> {
  const { ui, keymap } = context
  const line = await loadLine((tone) =>
    tone === "quiet" ? context.theme.text.muted : context.theme.text.feedback[COLOURS[tone]].base,
  )
  ui.slot({ append: "sidebar.content", render: (props) => line(() => props.sessionID) })
  const run = (): unknown => ui.dialog.alert(dialogOf(ui.router.current().sessionID))
  const command = {
    id: "waybill.show",
    title: "Waybill: rules in force",
    palette: true,
    slash: { name: "waybill" },
    run,
  }
  // A command can be added only from within a component.
  ui.slot({
    append: "app",
    render() {
      keymap.layer(() => ({ mode: "global", commands: [command] }))
      return null
    },
  })
}
