import type { TuiPluginApi } from "@opencode-ai/plugin/tui"
import type { TerminalContext } from "./hosts/v2/terminal.ts"

/** One entry for both lines' terminals. V1 calls `tui` and V2 `setup`. It shares nothing with the server but files. */
export default {
  id: "waybill",

  async tui(api: TuiPluginApi): Promise<void> {
    await (await import("./hosts/v1/terminal.ts")).startTerminal(api)
  },

  async setup(context: TerminalContext): Promise<() => void> {
    return (await import("./hosts/v2/terminal.ts")).startTerminal(context)
  },
}
