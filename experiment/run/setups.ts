import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { pathToFileURL } from "node:url"
import { type Config, permissions } from "../../qualification/hosts/config.ts"
import { markInstalled, writeFiles, writePlugin } from "../../qualification/hosts/home.ts"
import {
  createSandbox,
  type Host,
  packageFolder,
  type Server,
  serveHost,
  toolsFor,
} from "../../qualification/hosts/index.ts"
import { startProvider } from "../../qualification/provider/index.ts"
import { configFolder } from "../../workspace/folders.ts"
import { UserError } from "../../workspace/problem.ts"
import { SCRIPTED } from "../schema.ts"
import type { Suite } from "../suite.ts"
import type { Limits } from "./entry.ts"
import { MARK } from "./limits.ts"
import { toScript } from "./script.ts"

const LOAD_LIMITS = { v1: 0, v2: 120_000 }

/** A real host, ready to take runs. */
export interface Setup {
  host: Host
  server: Server
  /** The environment in which an audit finds the records. */
  env: NodeJS.ProcessEnv
  /** The sessions are stored among the user's own, and should not stay there. */
  isUsers: boolean
  close(): Promise<void>
}

export interface SetupOptions {
  host: Host
  suite: Suite
  commands: boolean
  /** An empty folder. Copies go under `runs`. */
  root: string
  /** The user's environment. */
  env: NodeJS.ProcessEnv
}

const SWITCHES = {
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_CLAUDE_CODE: "1",
  OPENCODE_DISABLE_EXTERNAL_SKILLS: "1",
  // An index and a watcher for each copy would cost more than its run.
  OPENCODE_DISABLE_FFF: "1",
  OPENCODE_DISABLE_FILEWATCHER: "1",
  OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER: "1",
}

export function openSetup(options: SetupOptions): Promise<Setup> {
  const { suite, commands, root } = options
  const permission = { ...permissions(commands), skill: "deny" }
  const limits: Limits = { calls: suite.calls, commands, permission }
  const loader = JSON.stringify(pathToFileURL(join(packageFolder(), "bin", "load.js")))
  const index = `import { load } from ${loader}\nexport default (await load("experiment")).entry(${JSON.stringify(limits)})\n`
  const plugin = writePlugin(join(root, "plugin"), "waybill-run", index)
  const timeout = (suite.seconds + 120) * 1000
  return (suite.model === SCRIPTED ? scriptedSetup : usersSetup)(options, plugin, { permission }, timeout)
}

/** Hosts pass over a plugin that fails to load. Without this one a run would have no limits, so none starts before it. */
export async function untilGuarded({ host, server }: Setup, copy: string): Promise<void> {
  // V1 has loaded its plugins by the time a session exists. V2 begins when it is asked about the directory.
  if (host.line === "v2") await server.request("GET", `/api/plugin?location[directory]=${encodeURIComponent(copy)}`)
  for (const deadline = Date.now() + LOAD_LIMITS[host.line]; !existsSync(join(dirname(copy), MARK)); await sleep(10)) {
    if (Date.now() > deadline)
      throw new UserError(
        "OpenCode did not load the experiment's plugin, so no call was made. Check that its config allows plugins.",
      )
  }
}

async function scriptedSetup(options: SetupOptions, plugin: string, config: Config, timeout: number): Promise<Setup> {
  const { host, suite, commands, root } = options
  // V1 would go through its whole catalogue of models for each copy, which takes most of a scripted run.
  writeFiles(root, { "models.json": "{}" })
  const provider = await startProvider({ script: toScript(suite.script, toolsFor(host.line)) })
  const only = { ...config, enabled_providers: ["chat"] }
  const env = { ...SWITCHES, OPENCODE_MODELS_PATH: join(root, "models.json") }
  const sandbox = await createSandbox({ host, provider, plugins: [plugin], config: only, commands, env, timeout })
  const close = (): Promise<void> => sandbox.close().finally(provider.close)
  try {
    return { host, server: await sandbox.serve(), env: sandbox.env, isUsers: false, close }
  } catch (error) {
    await close()
    throw error
  }
}

/** What OpenCode would take as rules, and what it would rewrite when it installs. */
const NOT_LINKED =
  /^(AGENTS\.md|(agent|command|mode|skill|tool)s?|node_modules|package(-lock)?\.json|bun\.lockb?|\.gitignore)$/

/**
 * The user's own OpenCode, which finds its own credentials. Its config is linked, never read, into a config folder that
 * lacks the user's rules and Waybill's settings. Records go to a state folder of the experiment's own.
 */
async function usersSetup(options: SetupOptions, plugin: string, config: Config, timeout: number): Promise<Setup> {
  const { host, root, env: given } = options
  const [home, linked] = [join(root, "config"), join(root, "linked")]
  link(configFolder(given), home, /^(opencode|waybill)$/)
  link(given.OPENCODE_CONFIG_DIR ?? join(configFolder(given), "opencode"), linked, NOT_LINKED)
  // The experiment's plugin must load first. V1 starts with the global config, and V2 with the files that it discovers.
  if (host.line === "v1") {
    writeFiles(home, { "opencode/opencode.json": JSON.stringify({ plugin: [plugin] }) })
    for (const folder of [join(home, "opencode"), linked]) markInstalled(folder)
  } else {
    const index = JSON.stringify(pathToFileURL(join(plugin, "index.js")))
    writeFiles(linked, { "plugin/0-waybill-run.js": `export { default } from ${index}\n` })
  }
  const env = {
    OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, share: "disabled", lsp: false, formatter: false }),
    ...given,
    ...SWITCHES,
    XDG_CONFIG_HOME: home,
    XDG_STATE_HOME: join(root, "state"),
    OPENCODE_CONFIG_DIR: linked,
  }
  const server = await serveHost(host, { env, cwd: root, timeout })
  return { host, server, env, isUsers: true, close: () => server.stop().catch(server.kill) }
}

function link(from: string, to: string, except: RegExp): void {
  mkdirSync(to, { recursive: true })
  for (const name of existsSync(from) ? readdirSync(from) : []) {
    // The experiment adds a plugin of its own to this folder, so it must not be the user's.
    if (name === "plugin") link(join(from, name), join(to, name), except)
    else if (!except.test(name)) symlinkSync(join(from, name), join(to, name))
  }
}
