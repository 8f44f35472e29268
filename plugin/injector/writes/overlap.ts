// Whose tools were running when a file changed. Sessions in other processes count too, so each says so in a small file.

import { randomBytes } from "node:crypto"
import { mkdirSync, readFileSync, renameSync, rmSync, unlink, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { namesIn } from "../../../records/folders.ts"
import { isAlive } from "../../../records/status.ts"
import { sha256 } from "../../../workspace/digest.ts"
import { statOf, tickOf } from "../../../workspace/disk.ts"
import { mayPass } from "../../../workspace/problem.ts"

/** A time in which one session's tools ran. It holds digests of paths, since their names are the conversation's text. */
interface Span {
  pid: number
  from: number
  to?: number
  /** The worktrees in which its tools could change any file, and the paths that they said they would change. */
  roots: string[]
  targets: string[]
  /** It has read the other spans, and needs them no more. */
  isDone?: boolean
}

/** `shared`: another session's tools were running too, and nothing tells them apart. */
export type Author = "own" | "other" | "shared"

const keyOf = (path: string): string => sha256(path).slice(0, 16)

/** After so long, a process with the span's id is taken to be another. */
const LONGEST_SPAN = 6 * 3_600_000

/** One whose host was killed, or that has just gone, covers no time. */
function readSpan(path: string): Span {
  try {
    const span: Span = JSON.parse(readFileSync(path, "utf8"))
    // In a container, a restarted host has the id of the one before.
    const earliest = span.pid === process.pid ? performance.timeOrigin : Date.now() - LONGEST_SPAN
    return span.from >= earliest && isAlive(span.pid) ? span : { to: 0, ...span, isDone: true }
  } catch (error) {
    if (!(error instanceof SyntaxError) && mayPass(error)) throw error
    return { pid: 0, from: 0, to: 0, roots: [], targets: [], isDone: true }
  }
}

export class RunningSpan {
  readonly #folder: string
  readonly #name = `${randomBytes(6).toString("hex")}.json`
  readonly #span: Span = { pid: process.pid, from: Date.now(), roots: [], targets: [] }

  constructor(state: string, project: string) {
    this.#folder = join(state, "running", keyOf(project))
  }

  /** It moves whenever a tool of any session begins or ends in the project. */
  lastActivity(): number | undefined {
    return statOf(this.#folder)?.mtimeMs
  }

  /** Paths are absolute. */
  extend(roots: readonly string[], targets: readonly string[]): void {
    const joined = (known: string[], paths: readonly string[]): string[] => [
      ...new Set([...known, ...paths.map(keyOf)]),
    ]
    this.#save({ to: undefined, roots: joined(this.#span.roots, roots), targets: joined(this.#span.targets, targets) })
  }

  end(): void {
    this.#save({ to: Date.now() })
  }

  /** Gives a function that says who changed a file of this worktree at that time. */
  authors(): (root: string, file: string, at: number) => Author {
    const others = [...this.#others().values()]
    return (root, file, at) => {
      const isWithin = ({ from, to = at }: Span): boolean => from - tickOf(at) <= at && at <= to + tickOf(at)
      const running = others.filter(isWithin)
      if (running.length === 0) return "own"
      const keys = [keyOf(root)]
      for (let path = join(root, file); path.length > root.length; path = dirname(path)) keys.push(keyOf(path))
      const names = ({ targets }: Span): boolean => keys.some((key) => targets.includes(key))
      const rivals = running.filter((span) => names(span) || span.roots.includes(keyOf(root)))
      if (rivals.length === 0) return "own"
      return names(this.#span) === rivals.some(names) ? "shared" : names(this.#span) ? "own" : "other"
    }
  }

  /** The last to finish clears the folder. */
  finish(): void {
    const others = this.#others()
    if ([...others.values()].some(({ isDone }) => !isDone)) this.#save({ isDone: true })
    else for (const name of [this.#name, ...others.keys()]) rmSync(join(this.#folder, name), { force: true })
  }

  /** Left open, it would share in every later change. It throws nothing, since the disk has just failed. */
  abandon(): void {
    unlink(join(this.#folder, this.#name), () => {})
  }

  #others(): Map<string, Span> {
    const names = namesIn(this.#folder).filter((name) => name !== this.#name && name.endsWith(".json"))
    return new Map(names.map((name) => [name, readSpan(join(this.#folder, name))]))
  }

  #save(change: Partial<Span>): void {
    const path = join(this.#folder, this.#name)
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
    writeFileSync(`${path}.new`, JSON.stringify(Object.assign(this.#span, change)), { mode: 0o600 })
    renameSync(`${path}.new`, path)
  }
}
