import { join } from "node:path"
import { COMMAND_TOOLS, type PluginEntry } from "./config.ts"
import { writePlugin } from "./home.ts"

// A project's own config outranks the sandbox's permissions, and no setting shortens V2's pause before a retry.
const SOURCE = `
function guard(off, tool) {
  if (off.includes(tool)) throw new Error("The " + tool + " tool is switched off in this sandbox.")
}

export default {
  id: "waybill-sandbox",
  server: async (_, { off }) => ({
    async config(config) {
      if (off.length > 0) config.mcp = {}
    },
    "tool.execute.before": async ({ tool }) => guard(off, tool),
  }),
  async setup({ session, tool, options }) {
    if (!session?.hook) return
    await tool.hook("execute.before", (event) => guard(options.off, event.tool))
    await session.hook("retry", (event) => {
      if (event.decision.retry) event.decision = { ...event.decision, delay: 1 }
    })
  },
}
`

/** Writes the sandbox's own plugin, which touches no request. */
export function writeGuardPlugin(root: string, commands: boolean): PluginEntry {
  return [writePlugin(join(root, "guard-plugin"), "waybill-sandbox", SOURCE), { off: commands ? [] : COMMAND_TOOLS }]
}
