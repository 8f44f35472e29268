import manifest from "../package.json" with { type: "json" }
import { stateFolder } from "../records/folders.ts"
import { followWorktree } from "../records/moved.ts"
import { lazy } from "../workspace/lazy.ts"
import { findWorktree } from "../workspace/worktree.ts"
import { BACKGROUND_TROUBLE } from "./background.ts"
import { type PluginContext, type RuleSource, Stop } from "./context.ts"
import type { HostPort } from "./host.ts"
import { openReporter } from "./reporter.ts"

/** A symbol, so that no config file can point the plugin at another folder. V2 may evaluate this file twice. */
export const RULE_SOURCE = Symbol.for("waybill.rules")

export interface PluginOptions {
  [RULE_SOURCE]?: RuleSource
  /** `false` runs the observer alone. */
  inject?: unknown
}

type Hook = (...args: never[]) => unknown

/** Hooks by the host's names for them, with `dispose` for the end. */
export type HookTable = Record<string, Hook | undefined>

type PartName = "observer" | "injector" | "background"

/** What starts each part, and gives its hooks. */
export type Parts = Record<PartName, (context: PluginContext) => Promise<object> | object>

/** The names of a host line's hooks. */
export interface HookNames {
  prompt: string
  /** Those in which the injector can stop a call or a tool, with its reason shown. */
  stopping: readonly string[]
}

const EFFECTS: Record<PartName, string | undefined> = {
  observer: "Calls may go unrecorded, and then no audit can prove them.",
  injector: undefined,
  background: BACKGROUND_TROUBLE,
}

// Hosts load two copies of a plugin side by side, so the claims must be shared by all copies in the process.
const shared = globalThis as { [key: symbol]: WeakMap<object, Set<string>> | undefined }
const CLAIMS = Symbol.for("waybill.claims-by-instance")
const claimsByInstance = shared[CLAIMS] ?? new WeakMap<object, Set<string>>()
shared[CLAIMS] = claimsByInstance

/** Starts each part on its own, so that one failing leaves the others running, and joins their hooks in the order given. */
export async function startParts(
  host: HostPort,
  options: PluginOptions,
  parts: Parts,
  names: HookNames,
): Promise<HookTable> {
  const context = toContext(host, options[RULE_SOURCE])
  const claims = claimsByInstance.get(host.instance) ?? new Set()
  claimsByInstance.set(host.instance, claims)
  const wanted = (Object.keys(parts) as PartName[]).filter((part) => part !== "injector" || options.inject !== false)
  const free = wanted.filter((part) => !claims.has(`${part} ${host.directory}`))
  const started = await Promise.all(
    free.map(async (part): Promise<HookTable[]> => {
      const claim = `${part} ${host.directory}`
      claims.add(claim)
      const start = async () => (await parts[part](context)) as HookTable
      // A part that cannot start fails at each call, as one does that breaks later.
      const hooks = await start().catch((error) =>
        Object.fromEntries(names.stopping.map((name) => [name, () => Promise.reject(error)])),
      )
      const onError = (error: unknown, hook: string): void => {
        if (error instanceof Stop || (part === "injector" && names.stopping.includes(hook)))
          context.stopIfRequired(error)
        else context.report(error, EFFECTS[part])
      }
      return [catching(hooks, onError), { dispose: () => claims.delete(claim) }]
    }),
  )
  const tellOnce = lazy(async () => context.tell(SECOND_COPY))
  return join([...started.flat(), free.length < wanted.length ? { [names.prompt]: tellOnce } : {}])
}

const SECOND_COPY = "Waybill is loaded twice, and the second copy stays idle. Remove one from your OpenCode config."

function toContext(host: HostPort, source: RuleSource | undefined): PluginContext {
  const worktree = findWorktree(host.directory)
  const state = stateFolder()
  const folder = followWorktree(state, worktree)
  const reporter = openReporter(host, worktree, state)
  const { line, version } = host
  // The desktop app runs plugins in Electron, which no audit can ask. An empty name leaves that to the OpenCode on PATH.
  const binary = process.versions.bun ? host.binary : ""
  const store = storeOf(host)
  const onError = (error: unknown): void => reporter.report(error, EFFECTS.observer)
  const common = { folder, worktree, host: { line, version, binary }, store, plugin: manifest.version, onError }
  const rules = source ?? { worktree, env: process.env }
  return { host, worktree, rules, state, folder, store, ...reporter, author: (writer) => ({ writer, ...common }) }
}

/** Each line, release channel and data folder has its own sessions, while all of them may share our state folder. */
function storeOf({ line, version }: HostPort): string {
  const { XDG_DATA_HOME, OPENCODE_DB } = process.env
  return [line, version.replace(/^\d+\.\d+\.\d+/, ""), XDG_DATA_HOME, OPENCODE_DB].join("|")
}

function catching(table: HookTable, onError: (error: unknown, hook: string) => void): HookTable {
  const wrap =
    (name: string, hook: Hook): Hook =>
    async (...args) => {
      try {
        await hook(...args)
      } catch (error) {
        onError(error, name)
      }
    }
  // V1's `tool` is a table of tools, not a hook.
  return Object.fromEntries(
    Object.entries(table).map(([name, hook]) => [name, typeof hook === "function" ? wrap(name, hook) : hook]),
  )
}

/** The first part's hook begins synchronously, in the host's own async context. */
function join(parts: readonly HookTable[]): HookTable {
  const names = new Set(parts.flatMap(Object.keys))
  const joined = [...names].map((name): [string, Hook] => {
    const hooks = parts.flatMap((part) => part[name] ?? [])
    if (typeof hooks[0] === "object") return [name, Object.assign({}, ...hooks)]
    const hook: Hook = async (...args) => {
      for (const each of hooks) await each(...args)
    }
    return [name, hook]
  })
  return Object.fromEntries(joined)
}
