import { join } from "node:path"
import { root } from "./command.ts"

/** For a stage whose agent has a shell and the MCP server of the fixtures. */
export const withWriters = (config = {}) => ({
  commands: true,
  config: {
    mcp: { files: { type: "local", command: [process.execPath, join(root, "fixtures/mcp/files.js")] } },
    ...config,
  },
})

/** Calls of that server's tools, each as `[name, input]`. V2 offers them only to a script. */
export function mcpCalls(line, ...calls) {
  if (line === "v1") return calls.map(([name, input]) => ({ name: `files_${name}`, input }))
  const code = calls.map(([name, input]) => `await tools.files.${name}(${JSON.stringify(input)})`).join("\n")
  return [{ name: "execute", input: { code } }]
}
