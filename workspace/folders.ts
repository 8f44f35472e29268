import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { UserError } from "./problem.ts"

/** Where this package lies, whether it runs from source or from dist/. Hosts load the plugin from there. */
export function packageFolder(): string {
  const start = dirname(fileURLToPath(import.meta.url))
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "package.json"))) return folder
  }
  throw new UserError(`There is no package.json above ${start}. Install Waybill again.`)
}

function homeFolder(env: NodeJS.ProcessEnv): string {
  return env.HOME || homedir()
}

export function configFolder(env: NodeJS.ProcessEnv): string {
  return env.XDG_CONFIG_HOME || join(homeFolder(env), ".config")
}

export const PROJECT_SETTINGS = ".waybill/config.json"

export function userSettingsPath(env: NodeJS.ProcessEnv): string {
  return join(configFolder(env), "waybill", "config.json")
}

export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || join(homeFolder(env), ".cache"), "waybill")
}

export function expandHome(path: string, env: NodeJS.ProcessEnv): string {
  return /^~[/\\]/.test(path) ? join(homeFolder(env), path.slice(2)) : path
}

/** OpenCode's own. `OPENCODE_CONFIG_DIR` takes the usual folder's place on V2. V1 reads both. */
export function userConfigFolder(env: NodeJS.ProcessEnv = process.env): string {
  return env.OPENCODE_CONFIG_DIR ? resolve(env.OPENCODE_CONFIG_DIR) : usualConfigFolder(env)
}

export function usualConfigFolder(env: NodeJS.ProcessEnv): string {
  return join(configFolder(env), "opencode")
}
