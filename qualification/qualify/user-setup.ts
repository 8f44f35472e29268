import { execFileSync } from "node:child_process"
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { parse } from "jsonc-parser"
import { openCatalog } from "../../candidates/catalog.ts"
import { configFolder, expandHome } from "../../candidates/settings.ts"
import type { View } from "../../candidates/types.ts"
import { namesIn } from "../../records/folders.ts"
import { markInstalled, writeFiles } from "../hosts/home.ts"
import type { PluginEntry, Sandbox } from "../hosts/index.ts"

/** What a worktree holds for a session that has touched nothing yet. */
export function firstView(worktree: string, model: string): Promise<View> {
  return openCatalog({ worktree }).view({
    paths: new Set(),
    agent: "build",
    model,
    window: 0,
    shared: false,
    hostLoaded: [],
  })
}

/** The plugins that one folder's OpenCode config names. Nothing else of the config is read: it can hold keys. */
export function pluginsIn(folder: string): PluginEntry[] {
  const absolute = (spec: string): string =>
    /^(\.\.?|~)[/\\]|^\.$/.test(spec) ? resolve(folder, expandHome(spec, process.env)) : spec
  return ["opencode.json", "opencode.jsonc"].flatMap((name) => {
    if (!existsSync(join(folder, name))) return []
    const config = parse(new TextDecoder().decode(readFileSync(join(folder, name))), [], { allowTrailingComma: true })
    const entries: (PluginEntry | { package: string; options?: Record<string, unknown> })[] = [
      config?.plugin ?? [],
      config?.plugins ?? [],
    ].flat()
    return entries.map((entry): PluginEntry => {
      if (typeof entry === "string") return absolute(entry)
      return Array.isArray(entry) ? [absolute(entry[0]), entry[1]] : [absolute(entry.package), entry.options ?? {}]
    })
  })
}

export function userConfigFolder(): string {
  return join(configFolder(process.env), "opencode")
}

/** Gives the sandbox's project the user's plugins and rules, each in the place from which the host loads it. */
export async function mirrorSetup(worktree: string, sandbox: Sandbox, project: string): Promise<void> {
  const config = sandbox.env.XDG_CONFIG_HOME ?? ""
  linkPlugins(userConfigFolder(), join(config, "opencode"))
  for (const place of [".", ".opencode"]) {
    const plugin = pluginsIn(join(worktree, place))
    if (plugin.length > 0) writeFiles(join(project, place), { "opencode.json": JSON.stringify({ plugin }) })
  }
  linkPlugins(join(worktree, ".opencode"), join(project, ".opencode"))

  const { items, branch } = await firstView(worktree, "chat/m1")
  for (const path of [".waybill", ...items.map(({ name }) => name)]) copy(join(worktree, path), join(project, path))
  copy(join(configFolder(process.env), "waybill", "config.json"), join(config, "waybill", "config.json"))
  if (existsSync(join(project, ".opencode"))) markInstalled(join(project, ".opencode"))
  if (branch) execFileSync("git", ["checkout", "--quiet", "-B", branch], { cwd: project, env: sandbox.env })
}

function linkPlugins(from: string, to: string): void {
  for (const folder of ["plugin", "plugins"]) {
    for (const name of namesIn(join(from, folder))) {
      mkdirSync(join(to, folder), { recursive: true })
      symlinkSync(join(from, folder, name), join(to, folder, name))
    }
  }
}

function copy(from: string, to: string): void {
  if (!existsSync(from)) return
  mkdirSync(dirname(to), { recursive: true })
  cpSync(from, to, { recursive: true, dereference: true })
}

/** The host installs the user's npm and git plugins again in the sandbox, so it needs the user's way to reach them. */
export function installEnvironment(): NodeJS.ProcessEnv {
  const { env } = process
  return {
    HTTP_PROXY: env.HTTP_PROXY ?? env.http_proxy,
    HTTPS_PROXY: env.HTTPS_PROXY ?? env.https_proxy,
    NODE_EXTRA_CA_CERTS: env.NODE_EXTRA_CA_CERTS,
    SSH_AUTH_SOCK: env.SSH_AUTH_SOCK,
    npm_config_offline: env.npm_config_offline,
    npm_config_registry: env.npm_config_registry,
    npm_config_userconfig: env.npm_config_userconfig ?? expandHome("~/.npmrc", env),
    npm_config_cache: env.npm_config_cache ?? expandHome("~/.npm", env),
  }
}
