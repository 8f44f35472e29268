import { existsSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { onExit } from "signal-exit"
import type { Host } from "../../records/types.ts"
import { git } from "../../workspace/git.ts"
import { withForks } from "../../workspace/opencode/forks.ts"
import type { Finished } from "../../workspace/process.ts"
import { killAll, orphans } from "../../workspace/process-tree.ts"
import { temporaryFolder } from "./cleanup.ts"
import { baseConfig, type Config, merge, type PluginEntry } from "./config.ts"
import { ADAPTERS, type RunOptions, runHost, type Server, serveHost } from "./driver.ts"
import { writeGuardPlugin } from "./guard-plugin.ts"
import { type Files, forestallRipgrep, homeEnvironment, markInstalled, offlineEnvironment, writeFiles } from "./home.ts"
import type { Tools } from "./types.ts"

export interface SandboxOptions {
  host: Host
  provider: { url: string }
  /** Loaded in this order, for every project. */
  plugins?: PluginEntry[]
  /** Merged over the sandbox's own. */
  config?: Config
  /** Allows the shell, the web, MCP servers and files outside the project. */
  commands?: boolean
  env?: NodeJS.ProcessEnv
  /** The limit on each wait, in milliseconds. */
  timeout?: number
}

export interface Sandbox {
  root: string
  /** The host's whole environment. With it, `waybill` finds the sandbox's records and sessions. */
  env: NodeJS.ProcessEnv
  tools: Tools
  /** Writes a project and gives its directory. Unless `git` is false, it is a repository with one commit on `main`. */
  project(name: string, files?: Files, options?: { git?: boolean }): string
  run(directory: string, prompt: string, options?: RunOptions): Promise<Finished>
  serve(): Promise<Server>
  /** Kills what still runs and removes `root`. Stop a server first if its plugins should dispose. */
  close(): Promise<void>
}

function commitAll(directory: string, name: string): void {
  git(directory, "init", "--initial-branch=main")
  git(directory, "add", "--all")
  // Hosts know a project by its first commit, so two projects must not share one.
  git(directory, "commit", "--allow-empty", `--message=Start ${name}`)
}

/** A throwaway home in which a real host knows no provider but the scripted one. */
export async function createSandbox(options: SandboxOptions): Promise<Sandbox> {
  const { host, provider, plugins = [], commands = false, timeout } = options
  const adapter = ADAPTERS[host.line]
  const { path: root, remove } = temporaryFolder(join(tmpdir(), "waybill-sandbox-"))
  const home = homeEnvironment(root)
  const env = withForks({ ...home, ...offlineEnvironment(provider.url), ...adapter.env, ...options.env })
  const endOrphans = (): void => killAll(orphans(root, home.HOME))
  const forget = onExit(endOrphans)
  const closing = new AbortController()
  const shared = { env, timeout, signal: closing.signal }

  const plugin = [...adapter.plugins, ...plugins, writeGuardPlugin(root, commands)]
  const config = merge({ ...baseConfig(adapter, provider.url, commands), plugin }, options.config ?? {})
  for (const folder of ["opencode", "kilo"].map((name) => join(home.XDG_CONFIG_HOME, name))) {
    writeFiles(folder, { "opencode.json": JSON.stringify(config, null, 2) })
    markInstalled(folder)
  }
  forestallRipgrep(home.XDG_CACHE_HOME)

  return {
    root,
    env,
    tools: adapter.tools,
    project(name, files = {}, { git = true } = {}) {
      const directory = join(root, "projects", name)
      writeFiles(directory, files)
      if (existsSync(join(directory, ".opencode"))) markInstalled(join(directory, ".opencode"))
      if (git) commitAll(directory, name)
      return directory
    },
    run: (cwd, prompt, flags) => runHost(host, prompt, { ...flags, ...shared, cwd }),
    serve: () => serveHost(host, { ...shared, cwd: home.HOME }),
    async close() {
      closing.abort()
      forget()
      endOrphans()
      remove()
    },
  }
}
