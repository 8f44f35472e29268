// Load failures are silent, so the host says which sessions there are, and which steps they took.
import { existsSync } from "node:fs"
import * as z from "zod/mini"
import type { HostSession } from "../reconcile/host-steps.ts"
import type { Host } from "../records/types.ts"
import { findWorktree } from "../workspace/worktree.ts"
import { type HostQuery, type HostServer, startServer } from "./host-server.ts"
import { STORES } from "./host-stores.ts"
import { hostOnPath } from "./host-version.ts"

const exported = z.object({
  info: z.object({ time: z.object({ created: z.number() }), parentID: z.optional(z.string()) }),
  messages: z.array(z.unknown()),
})

interface SessionOfLine {
  id: string
  updated: number
  line: Host["line"]
}

/** Asks the hosts about one worktree. Each line is started once, and only when it is needed. */
export class HostAccount {
  readonly #hosts: HostQuery["host"][]
  readonly #worktree: string
  readonly #env: NodeJS.ProcessEnv
  readonly #servers = new Map<Host["line"], Promise<HostServer>>()

  /** Of each line in `hosts`, the first that is still there is asked. */
  constructor(hosts: readonly HostQuery["host"][], worktree: string, env: NodeJS.ProcessEnv) {
    this.#hosts = [...hosts]
    this.#worktree = worktree
    this.#env = env
  }

  /** The worktree's top-level sessions in that line's store. One that is `recorded` here counts even if its folder has gone. */
  async sessions(line: Host["line"], recorded: { has(id: string): boolean }): Promise<SessionOfLine[]> {
    const listed = await STORES[line].list((await this.#server(line)).get)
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
    const answer = await store.fetch((await this.#server(line)).get, encodeURIComponent(session))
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
    for (const each of await Promise.allSettled(this.#servers.values()))
      if (each.status === "fulfilled") each.value.stop()
  }

  #server(line: Host["line"]): Promise<HostServer> {
    const server = this.#servers.get(line) ?? this.#start(line)
    this.#servers.set(line, server)
    return server
  }

  async #start(line: Host["line"]): Promise<HostServer> {
    const own = this.#hosts.filter((host) => host.line === line)
    const recorded = own.find(({ binary }) => existsSync(binary)) ?? own[0]
    if (!recorded) throw new Error("the records name no host")
    // An upgrade may move the binary. One that keeps another store will not know the recorded sessions.
    const moved = existsSync(recorded.binary) ? undefined : await hostOnPath(this.#env)
    return startServer({ host: moved?.line === line ? moved : recorded, directory: this.#worktree, env: this.#env })
  }
}
