import { existsSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { globSync } from "tinyglobby"
import { expandHome, userConfigFolder } from "../folders.ts"
import { ConfigFile, projectConfigPaths, userConfigPaths } from "./config-file.ts"

/** The folders from the directory up to the worktree's root. */
function upwards(directory: string, worktree: string): string[] {
  const parent = dirname(directory)
  return directory === worktree || parent === directory ? [directory] : [directory, ...upwards(parent, worktree)]
}

/** The instruction files that OpenCode would load itself if it were started in this directory. */
export function hostFiles(directory: string, worktree: string, env: NodeJS.ProcessEnv): { path: string }[] {
  const folders = upwards(directory, worktree)
  // Only V1 falls back on CLAUDE.md and CONTEXT.md. They are not assumed, lest a preview hide a rule that V2 is sent.
  const agents = [userConfigFolder(env), ...folders].map((folder) => join(folder, "AGENTS.md")).filter(existsSync)
  const configs = [...userConfigPaths("v2", env), ...folders.flatMap(projectConfigPaths)]
  const patterns = configs.flatMap(instructionsIn).map((pattern) => expandHome(pattern, env))
  const options = { absolute: true, dot: true, expandDirectories: false, ignore: ["**/node_modules/**", "**/.git/**"] }
  const listed = folders.flatMap((cwd) => globSync(patterns, { ...options, cwd }).sort())
  return [...new Set([...agents, ...listed.map((path) => resolve(path))])].map((path) => ({ path }))
}

function instructionsIn(config: string): string[] {
  try {
    const entries = new ConfigFile(config).list("instructions")?.children ?? []
    return entries.flatMap(({ value }) => (typeof value === "string" && !/^https?:/.test(value) ? value : []))
  } catch {
    // The host's config is the host's to complain of.
    return []
  }
}
