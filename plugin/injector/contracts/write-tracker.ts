import { join } from "node:path"
import type { ToolUse } from "../../host.ts"
import { writtenBy } from "../signals/paths.ts"
import { blame, type ToolRun } from "./blame.ts"
import { statOf } from "./boundary.ts"
import { changesSince, type Snapshot, takeSnapshot } from "./snapshot.ts"

/** What a child's shell changed outside its boundary. */
export interface Breach {
  files: string[]
  /** Changed while another agent's shell ran too. */
  doubtful: string[]
  /** The worktree could not be compared. */
  unchecked: boolean
}

/** The child that a watched tool call answers to. */
export interface WatchedChild {
  session: string
  mayWrite(path: string): boolean
  report(breach: Breach): void
}

interface TrackedRun extends ToolRun {
  session: string
  id: string
  /** It may go on writing after its tool call has returned. */
  detached: boolean
  child?: WatchedChild
  before?: Snapshot
  checked?: Promise<void>
}

/** Finds out afterwards what a shell, or any tool that names no file, has changed. */
export class WriteTracker {
  readonly #worktree: string
  readonly #directory: string
  readonly #report: (error: unknown) => void
  /** Those that still run, and those that overlap one that is yet to be checked. */
  #runs: TrackedRun[] = []

  constructor(worktree: string, report: (error: unknown) => void, directory = worktree) {
    this.#directory = directory
    this.#worktree = worktree
    this.#report = report
  }

  async begin(use: ToolUse, files?: string[], child?: WatchedChild): Promise<void> {
    const { session, id, command = "", background } = use
    const detached = background || /(?<![&>|<])&(?![&>])/.test(command)
    const aims = command ? writtenBy(use, this.#directory, this.#worktree) : []
    const [task, start] = [child?.session ?? session, Date.now()]
    const run: TrackedRun = { session, id, task, start, files, aims, detached, mayWrite: child?.mayWrite }
    this.#runs.push(run)
    if (!child || files) return
    run.child = child
    run.before = await takeSnapshot(this.#worktree).catch((error) => void this.#report(error))
  }

  end({ session, id }: ToolUse): Promise<void> {
    return this.#close((run) => run.session === session && run.id === id && !run.detached)
  }

  /** A session's next step has begun. V1 does not tell of a tool call that failed, so such a one ends here. */
  onStep(session: string): Promise<void> {
    return this.#close((run) => run.session === session && !run.detached)
  }

  /** A session's turn is over. */
  onTurnEnd(session: string): Promise<void> {
    return this.#close((run) => run.session === session)
  }

  async #close(isOver: (run: TrackedRun) => boolean): Promise<void> {
    const over = this.#runs.filter(isOver)
    for (const run of over) {
      run.end ??= Date.now()
      run.checked ??= this.#check(run)
    }
    await Promise.all(over.map(({ checked }) => checked))
    const horizon = Math.min(...this.#runs.flatMap(({ child, start }) => (child ? start : [])))
    this.#runs = this.#runs.filter(({ end }) => end === undefined || end >= horizon)
  }

  async #check(run: TrackedRun): Promise<void> {
    const { child, before } = run
    if (!child) return
    const changes = before && (await changesSince(this.#worktree, before).catch((error) => void this.#report(error)))
    const breach: Breach = { files: [], doubtful: [], unchecked: !changes }
    for (const file of changes?.filter((each) => !child.mayWrite(each)) ?? []) {
      const answer = blame(file, statOf(join(this.#worktree, file))?.ctimeMs, run, this.#runs)
      if (answer !== "no") breach[answer === "yes" ? "files" : "doubtful"].push(file)
    }
    run.child = run.before = undefined
    if (!changes || breach.files.length + breach.doubtful.length > 0) child.report(breach)
  }
}
