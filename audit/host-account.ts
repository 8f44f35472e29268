// Load failures are silent, so the host says which sessions there are, and which steps they took.
import { existsSync } from "node:fs"
import * as z from "zod/mini"
import type { HostSession } from "../reconcile/host-steps.ts"
import type { Host } from "../records/types.ts"
import { findWorktree } from "../workspace/worktree.ts"
import type { HostServer } from "./host-server.ts"
import { type Get, STORES } from "./host-stores.ts"
import { hostOnPath } from "./host-version.ts"

const exported = z.object({
  info: z.object({ time: z.object({ created: z.number() }), parentID: z.optional(z.string()) }),
  messages: z.array(z.unknown()),
})

export type HostBinary = Pick<Host, "line" | "binary">

interface SessionOfLine {
  id: string
  updated: number
  line: Host["line"]
}

/** Asks the hosts about one worktree. Each line is started once, and only when it is needed. */
export class HostAccount {
  readonly #hosts: HostBinary[]
  readonly #worktree: string
  readonly #env: NodeJS.ProcessEnv
  readonly #servers = new Map<Host["line"], Promise<HostServer>>()

  /** Of each line in `hosts`, the first that is still there is asked. */
  constructor(hosts: readonly HostBinary[], worktree: string, env: NodeJS.ProcessEnv) {
    this.#hosts = [...hosts]
    this.#worktree = worktree
    this.#env = env
  }

  /** The worktree's top-level sessions in that line's store. One that is `recorded` here counts even if its folder has gone. */
  async sessions(line: Host["line"], recorded: { has(id: string): boolean }): Promise<SessionOfLine[]> {
    const listed = await STORES[line].list(this.#get(line))
    const here = new Set(
      [...new Set(listed.map(({ directory }) => directory))].filter(
        (each) => existsSync(each) && findWorktree(each) === this.#worktree,
      ),
    )
    return listed.flatMap(({ id, updated, directory }) =>
      here.has(directory) || recorded.has(id) ? { id, updated, line } : [],
    )
  }

  /** The sessions of the OpenCode on PATH, if it is of another line. The plugin may never have loaded there. */
  async sessionsOfOtherLine(): Promise<SessionOfLine[]> {
    const current = await hostOnPath(this.#env)
    if (!current || this.#hosts.some(({ line }) => line === current.line)) return []
    this.#hosts.push(current)
    return this.sessions(current.line, new Set())
  }

  /** One session's model steps, and the sub-agents that it started. */
  async session(line: Host["line"], session: string): Promise<HostSession & { children: string[] }> {
    const store = STORES[line]
    const answer = await store.fetch(this.#get(line), encodeURIComponent(session))
    if (!answer) throw new Error(`it has no session ${session}`)
    const { info, messages } = exported.parse(answer)
    // A fork begins with copies of its origin's messages, which were not calls of its own.
    const own = messages.map(store.read).filter(({ step }) => step && step.start >= info.time.created)
    return {
      session,
      parent: info.parentID ?? null,
      steps: own.flatMap(({ step }) => step ?? []),
      children: own.flatMap(({ calls }) => calls.flatMap(({ child }) => child ?? [])),
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#servers.values()].map(async (server) => (await server).kill()))
  }

  /** Failures go into reports that are shared, so only their cause is passed on, without what the host printed. */
  #get(line: Host["line"]): Get {
    const server = this.#servers.get(line) ?? this.#start(line)
    this.#servers.set(line, server)
    return async (path) =>
      (await server).request("GET", path).catch(({ cause: { status } }) => {
        if (status !== 404) throw new Error(status ? `it answered ${status}` : "it gave no usable answer")
      })
  }

  async #start(line: Host["line"]): Promise<HostServer> {
    const own = this.#hosts.filter((host) => host.line === line)
    const recorded = own.find(({ binary }) => existsSync(binary)) ?? own[0]
    if (!recorded) throw new Error("the records name no host")
    // An upgrade may move the binary. One that keeps another store will not know the recorded sessions.
    const moved = existsSync(recorded.binary) ? undefined : await hostOnPath(this.#env)
    const { binary } = moved?.line === line ? moved : recorded
    const { startServer } = await import("./host-server.ts")
    const options = { cwd: this.#worktree, env: this.#env, timeout: 60_000 }
    return startServer(binary, STORES[line].serverFlags, options).catch((error) => Promise.reject(error.cause ?? error))
  }
}
