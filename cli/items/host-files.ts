import { existsSync, readFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { configFolder, expandHome } from "../../candidates/settings.ts"

/** The folders from the directory up to the worktree's root. */
function upwards(directory: string, worktree: string): string[] {
  const parent = dirname(directory)
  return directory === worktree || parent === directory ? [directory] : [directory, ...upwards(parent, worktree)]
}

/** The instruction files that OpenCode would load itself if it were started in this directory. */
export async function hostFiles(directory: string, worktree: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  const folders = upwards(directory, worktree)
  const global = join(configFolder(env), "opencode")
  const within = (places: string[], name: string): string[] =>
    places.map((place) => join(place, name)).filter(existsSync)
  // Only V1 falls back on CLAUDE.md and CONTEXT.md. They are not assumed, lest a preview hide a rule that V2 is sent.
  const agents = within([global, ...folders], "AGENTS.md")
  const configFolders = [global, ...folders, ...folders.map((folder) => join(folder, ".opencode"))]
  const configs = ["opencode.json", "opencode.jsonc"].flatMap((name) => within(configFolders, name))
  const patterns = (await Promise.all(configs.map(instructionsIn))).flat().map((pattern) => expandHome(pattern, env))
  if (patterns.length === 0) return agents
  const { globSync } = await import("tinyglobby")
  const options = { absolute: true, dot: true, expandDirectories: false, ignore: ["**/node_modules/**", "**/.git/**"] }
  const listed = folders.flatMap((cwd) => globSync(patterns, { ...options, cwd }).sort())
  return [...new Set([...agents, ...listed.map((path) => resolve(path))])]
}

async function instructionsIn(config: string): Promise<string[]> {
  try {
    const text = readFileSync(config, "utf8")
    if (!text.includes('"instructions"')) return []
    const { parse } = await import("jsonc-parser")
    return parse(text).instructions.filter((entry: unknown) => typeof entry === "string" && !/^https?:/.test(entry))
  } catch {
    // The host's config is the host's to complain of.
    return []
  }
}
