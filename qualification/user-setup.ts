import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { firstWorld, openCatalog } from "../candidates/catalog.ts"
import type { View } from "../candidates/types.ts"
import { namesIn } from "../records/folders.ts"
import { expandHome, userConfigFolder } from "../workspace/folders.ts"
import { git } from "../workspace/git.ts"
import { ConfigFile, projectConfigPaths, userConfigPaths } from "../workspace/opencode/config-file.ts"
import { markInstalled, writeFiles } from "./hosts/home.ts"
import type { PluginEntry, Sandbox } from "./hosts/index.ts"
import type { Line } from "./hosts/types.ts"

/** What a worktree holds for a session that has touched nothing yet. */
export function firstView(worktree: string, model: string): Promise<View> {
  return openCatalog({ worktree }).view(firstWorld({ model, isChild: true }))
}

/** The plugins that some config files name. Nothing else of them is used: they can hold keys. */
function pluginsIn(paths: readonly string[]): PluginEntry[] {
  return paths.flatMap((path) =>
    new ConfigFile(path).entries().map(({ spec, values }): PluginEntry => {
      const absolute = /^(\.\.?|~)[/\\]|^\.$/.test(spec) ? resolve(dirname(path), expandHome(spec, process.env)) : spec
      return values ? [absolute, { ...values }] : absolute
    }),
  )
}

export function userPlugins(line: Line): PluginEntry[] {
  return pluginsIn(userConfigPaths(line))
}

/** Gives the sandbox's project the user's plugins and rules, each in the place from which the host loads it. */
export async function mirrorSetup(worktree: string, sandbox: Sandbox, project: string): Promise<void> {
  const config = sandbox.env.XDG_CONFIG_HOME ?? ""
  linkPlugins(userConfigFolder(), join(config, "opencode"))
  for (const path of projectConfigPaths("")) {
    const plugin = pluginsIn([join(worktree, path)])
    if (plugin.length > 0) writeFiles(project, { [path]: JSON.stringify({ plugin }) })
  }
  linkPlugins(join(worktree, ".opencode"), join(project, ".opencode"))

  const { rules, branch, settings } = await firstView(worktree, "chat/m1")
  for (const path of [
    ".waybill",
    ...settings.sources.map(({ path }) => path),
    ...rules.map(({ name }) => name.replace(/^.*?\.\w+@/, "")),
  ])
    copy(join(worktree, path), join(project, path))
  // The sandbox has another home, so layers go by their whole paths.
  const { layers, audience, budget, late_rules, hold } = settings
  const own = {
    layers,
    late_rules,
    hold,
    audience: audience ?? undefined,
    budget: settings.budgetFromUser ? budget : undefined,
  }
  writeFiles(config, { "waybill/config.json": JSON.stringify(own) })
  if (existsSync(join(project, ".opencode"))) markInstalled(join(project, ".opencode"))
  if (branch) git(project, "checkout", "--quiet", "-B", branch)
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
