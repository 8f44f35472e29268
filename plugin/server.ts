import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import type { Context } from "./hosts/v2/types.ts"
import type { PluginOptions } from "./start.ts"

interface Adapters {
  v1: typeof import("./hosts/v1/start.ts")
  v2: typeof import("./hosts/v2/start.ts")
}

// The path is computed, or V2 would parse and watch every source file behind it at each start, for hot reloading.
const adapter = <Line extends keyof Adapters>(line: Line): Promise<Adapters[Line]> => import(`./hosts/${line}/start.ts`)

/** One entry for both lines. V1 calls `server` and V2 `setup`; each loads only its own adapter. */
export default {
  id: "waybill",

  async server(input: PluginInput, options: PluginOptions = {}): Promise<Hooks> {
    return (await adapter("v1")).startV1(input, options)
  },

  async setup(context: Context): Promise<(() => Promise<void>) | undefined> {
    // V1 calls this too, with a context that has no sessions.
    return context.session?.hook === undefined ? undefined : (await adapter("v2")).startV2(context)
  },
}
