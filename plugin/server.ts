import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import { startV1 } from "./hosts/v1/start.ts"
import { startV2 } from "./hosts/v2/start.ts"
import type { Context } from "./hosts/v2/types.ts"
import type { PluginOptions } from "./start.ts"

/** One entry for both lines. V1 calls `server` and V2 `setup`. */
export default {
  id: "waybill",

  async server(input: PluginInput, options: PluginOptions = {}): Promise<Hooks> {
    return startV1(input, options)
  },

  async setup(context: Context): Promise<(() => Promise<void>) | undefined> {
    // V1 calls this too, with a context that has no sessions.
    return context.session?.hook === undefined ? undefined : startV2(context)
  },
}
