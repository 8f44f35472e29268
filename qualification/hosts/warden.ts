import { join } from "node:path"
import type { Config, PluginEntry } from "./config.ts"
import { writeFiles } from "./home.ts"

/** Both lines' names for the tools that run programs, reach the network or leave the project. V2's `execute` can fetch. */
const COMMAND_TOOLS = [
  "bash",
  "shell",
  "execute",
  "webfetch",
  "websearch",
  "experimental_image_generate",
  "opencode_session_move",
  "opencode_worktree_create",
  "opencode_worktree_remove",
]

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
export function writeWarden(root: string, commands: boolean): PluginEntry {
  const folder = join(root, "warden")
  writeFiles(folder, { "index.js": SOURCE })
  return [folder, { off: commands ? [] : COMMAND_TOOLS }]
}

/** Nothing asks for a person, and what is switched off is not offered to the model. */
export function permissions(commands: boolean): Config {
  const denied = ["question", ...(commands ? [] : [...COMMAND_TOOLS, "external_directory"])]
  return {
    permission: { "*": "allow", ...Object.fromEntries(denied.map((name) => [name, "deny"])) },
    ...(!commands && { policies: [{ action: "mcp.use", resource: "*", effect: "deny" }] }),
  }
}
