import manifest from "../package.json" with { type: "json" }
import { stateFolder, worktreeFolder } from "../records/folders.ts"
import { troubleLog } from "../records/log.ts"
import { findWorktree } from "../workspace/worktree.ts"
import { type PluginContext, Stop } from "./context.ts"
import type { HostPort } from "./host.ts"

export interface PluginOptions {
  /** `false` runs the observer alone. */
  inject?: unknown
}

type Hook = (...args: never[]) => unknown

/** Hooks by the host's names for them, with `dispose` for the end. */
export type HookTable = Record<string, Hook | undefined>

export type PartName = "observer" | "injector" | "background"

// Hosts load two copies of a plugin side by side, so the claims must be shared by all copies in the process.
const shared = globalThis as { [key: symbol]: Set<string> | undefined }
const CLAIMS = Symbol.for("waybill.claims")
const claims = shared[CLAIMS] ?? new Set<string>()
shared[CLAIMS] = claims

/**
 * Starts each part on its own, so that one failing leaves the others running, and joins their hooks in the order
 * given. `firstPrompt` names the hook at which a second copy tells the user about itself.
 */
export async function startParts(
  host: HostPort,
  options: PluginOptions,
  parts: Record<PartName, (context: PluginContext) => Promise<object>>,
  firstPrompt: string,
): Promise<HookTable> {
  const context = toContext(host)
  const wanted = Object.entries(parts).filter(([name]) => name !== "injector" || options.inject !== false)
  const free = wanted.filter(([name]) => !claims.has(`${name} ${host.directory}`))
  const started = await Promise.all(
    free.map(async ([name, start]): Promise<object[]> => {
      const claim = `${name} ${host.directory}`
      claims.add(claim)
      return [await start(context).catch((error) => context.log(error) ?? {}), { dispose: () => claims.delete(claim) }]
    }),
  )
  const second = free.length < wanted.length ? [{ [firstPrompt]: secondCopyNotice(host) }] : []
  return join([...started.flat(), ...second] as HookTable[], context.log)
}

const SECOND_COPY = "Waybill is loaded twice, and the second copy stays idle. Remove one from your OpenCode config."

function secondCopyNotice(host: HostPort): Hook {
  let notice: Promise<void> | undefined
  return () => {
    notice ??= host.notify(SECOND_COPY)
    return notice
  }
}

function toContext(host: HostPort): PluginContext {
  const worktree = findWorktree(host.directory)
  const state = stateFolder()
  const folder = worktreeFolder(state, worktree)
  const log = troubleLog(state)
  const { line, version, binary } = host
  const store = storeOf(host)
  const common = { folder, worktree, host: { line, version, binary }, store, plugin: manifest.version, onError: log }
  return { host, worktree, state, folder, store, log, author: (writer) => ({ writer, ...common }) }
}

/** Each line, release channel and data folder has its own sessions, while all of them may share our state folder. */
function storeOf({ line, version }: HostPort): string {
  const { XDG_DATA_HOME, OPENCODE_DB } = process.env
  return [line, version.replace(/^\d+\.\d+\.\d+/, ""), XDG_DATA_HOME, OPENCODE_DB].join("|")
}

/** No trouble of ours breaks a turn. The first part's hook begins synchronously, in the host's own async context. */
function join(parts: readonly HookTable[], log: PluginContext["log"]): HookTable {
  const names = new Set(parts.flatMap(Object.keys))
  const joined = [...names].map((name): [string, Hook] => {
    const hooks = parts.flatMap((part) => part[name] ?? [])
    // V1's `tool` is a table of tools, not a hook.
    if (typeof hooks[0] === "object") return [name, Object.assign({}, ...hooks)]
    const hook: Hook = async (...args) => {
      for (const each of hooks) {
        try {
          await each(...args)
        } catch (error) {
          if (error instanceof Stop) throw new Error(error.message)
          log(error)
        }
      }
    }
    return [name, hook]
  })
  return Object.fromEntries(joined)
}
