import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import type { Options } from "./start.ts"
import type { Context } from "./v2/types.ts"

/** One entry for both lines. V1 calls `server` and V2 `setup`; each loads only its own adapter. */
export default {
  id: "waybill",

  async server(input: PluginInput, options: Options = {}): Promise<Hooks> {
    return (await import("./v1/start.ts")).startV1(input, options)
  },

  async setup(context: Context): Promise<(() => Promise<void>) | undefined> {
    // V1 calls this too, with a context that has no sessions.
    return context.session?.hook === undefined ? undefined : (await import("./v2/start.ts")).startV2(context)
  },
}
