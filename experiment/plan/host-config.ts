// What a run takes of the project's own OpenCode config: its providers, agents and instructions, and no plugin or MCP server.
import { existsSync } from "node:fs"
import { basename, extname, isAbsolute, join, relative } from "node:path"
import { getNodeValue } from "jsonc-parser"
import { type Config, merge } from "../../qualification/hosts/config.ts"
import { markInstalled, writeFiles } from "../../qualification/hosts/home.ts"
import { parseJsonc } from "../../workspace/jsonc.ts"
import { ConfigFile, projectConfigPaths } from "../../workspace/opencode/config-file.ts"
import { filesIn } from "../files.ts"

export interface HostConfig {
  /** By their paths in the project. */
  files: Record<string, string>
  /** Those files merged, without the values that the host fills in from a variable or a file. */
  plain: Config
  agents: string[]
  instructions: string[]
  defaultAgent: string | undefined
}

const PROVIDERS = ["provider", "providers", "enabled_providers", "disabled_providers"]
export const AGENT_FILE = /^\.opencode\/agents?\/.*\.md$/

/** A scripted run must reach no provider of the project's. */
export function readHostConfig(project: string, isScripted: boolean): HostConfig {
  const paths = Array.from(filesIn(project), ({ path }) => path)
  const agents = paths.filter((path) => AGENT_FILE.test(path)).map((path) => basename(path, extname(path)))
  const config: HostConfig = { files: {}, plain: {}, agents, instructions: [], defaultAgent: undefined }
  for (const path of projectConfigPaths(project).filter(existsSync)) {
    const { root } = parseJsonc(new ConfigFile(path).text.replace(/^\uFEFF/, " "))
    const all = root ? getNodeValue(root) : {}
    const keys = ["agent", "agents", "default_agent", "compaction", ...(isScripted ? [] : PROVIDERS)]
    const kept = Object.fromEntries(keys.flatMap((key) => (key in all ? [[key, all[key]]] : [])))
    for (const [name, agent] of Object.entries<{ model?: unknown }>({ ...kept.agent, ...kept.agents })) {
      // The user has agreed to pay for one model only, so an agent's own choice is dropped.
      delete agent?.model
      config.agents.push(name)
    }
    const instructions = [all.instructions ?? []]
      .flat()
      .filter((each) => !isAbsolute(`${each}`) && !/^~|:\/\/|^\.\./.test(each))
    config.instructions.push(...instructions)
    config.defaultAgent = kept.default_agent ?? config.defaultAgent
    if (instructions.length > 0) kept.instructions = instructions
    config.plain = merge(
      config.plain,
      JSON.parse(JSON.stringify(kept), (_, value) =>
        typeof value === "string" && /\{(?:env|file):/.test(value) ? undefined : value,
      ),
    )
    // V1 would add the `$schema` line itself, which would count as the agent's change.
    const written = { $schema: "https://opencode.ai/config.json", ...kept }
    if (Object.keys(kept).length > 0) config.files[relative(project, path)] = JSON.stringify(written, null, 2)
  }
  return config
}

export function writeHostConfig(start: string, { files }: HostConfig): void {
  writeFiles(start, files)
  if (!existsSync(join(start, ".opencode"))) return
  markInstalled(join(start, ".opencode"))
  writeFiles(start, { ".opencode/.gitignore": "node_modules\n" })
}
