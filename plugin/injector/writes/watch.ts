// Learns from the disk what a session's tools have changed. Tools that run at the same time are watched as one.
import { dirname, join } from "node:path"
import type { UnseenCause } from "../../../records/types.ts"
import { findProject, findWorktree, worktreesOf } from "../../../workspace/worktree.ts"
import type { PluginContext } from "../../context.ts"
import type { ToolUse } from "../../host.ts"
import { readMarks, type Written } from "../changes/git-moves.ts"
import { isRepository, type Listing, listFiles } from "../changes/listing.ts"
import { Snapshot } from "../changes/snapshot.ts"
import { type Place, placesOf } from "../signals/paths.ts"
import { causeOf, type Found, findWritten, type Watched } from "./compare.ts"
import { RunningSpan } from "./overlap.ts"

/** In milliseconds: all that git may delay one step by, before its tools and after them. */
const MOST_WAIT = 900

export interface WrittenFile {
  root: string
  file: string
  digest: string
  /** The file's path, and any other by which a tool named it. */
  spellings: string[]
  isShared: boolean
  /** What it held before: as it was read then, or as this commit has it, or both. */
  earlier: ReturnType<Snapshot["bytesBefore"]>
  commit: string | undefined
}

export interface Findings {
  written: WrittenFile[]
  unseen: UnseenCause[]
}

/** From the start of a tool that can write, until none is running. */
interface Run extends Watched {
  span: RunningSpan
  running: ToolUse[]
  snapshots: Map<string, Snapshot>
  unseen: Set<UnseenCause>
  comparing?: { abort: AbortController; done: Promise<void> }
}

type Context = Pick<PluginContext, "host" | "worktree" | "state" | "report">

export class WriteWatch {
  readonly #context: Context
  readonly #record: (findings: Findings) => Promise<void>
  /** By worktree. The listing after one command serves as that before the next, so a step runs git once. */
  readonly #listings = new Map<string, Listing>()
  readonly #snapshots = new Map<string, Snapshot>()
  #lastActivity: number | undefined
  #run: Run | undefined
  #recorded = Promise.resolve()
  #waitLeft = MOST_WAIT

  constructor(context: Context, record: (findings: Findings) => Promise<void>) {
    this.#context = context
    this.#record = record
  }

  async begin(use: ToolUse): Promise<void> {
    this.#run ??= this.#open()
    const run = this.#run
    run.comparing?.abort.abort()
    run.comparing = undefined
    run.uses.push(use)
    run.running.push(use)
    if (use.background) run.unseen.add("background")

    const places = placesOf(use, this.#context.host.directory, this.#context.worktree)
    run.places = run.places.concat(places)
    if (places.some((place) => isElsewhere(place, use))) run.unseen.add("elsewhere")
    const roots = this.#rootsOf(use, places)
    const targets = places.flatMap(({ path, isTarget }) => (isTarget ? path : []))
    run.span.extend(roots, targets)
    for (const { root, file, isFolder } of places)
      if (root && file && !isFolder) this.#snapshotOf(run, root).add([file])
    for (const root of roots) if (!run.marks.has(root)) await this.#cover(run, root)
  }

  /** The comparison runs beside the host's own work. */
  end({ id, name }: ToolUse): void {
    const run = this.#run
    // The calls in a script all have its id.
    const at = run?.running.findIndex((each) => each.id === id && each.name === name) ?? -1
    if (!run || at < 0) return
    run.running.splice(at, 1)
    if (run.running.length === 0) this.#startComparing(run)
  }

  /** Waits until all is recorded. A tool that fails, or is aborted, may have had no end. */
  async settle(): Promise<void> {
    if (this.#run) {
      const { abort, done } = this.#run.comparing ?? this.#startComparing(this.#run)
      await this.#waitFor(done, abort)
    }
    this.#waitLeft = MOST_WAIT
    await this.#recorded
  }

  /** `at` is when the turn ended. Between turns a person may change anything. */
  async endTurn(at: number): Promise<void> {
    if ((this.#run?.since ?? 0) <= at) await this.settle()
    this.#listings.clear()
    this.#snapshots.clear()
  }

  #snapshotOf({ snapshots }: Run, root: string): Snapshot {
    const snapshot = snapshots.get(root) ?? new Snapshot(root, this.#snapshots.get(root))
    snapshots.set(root, snapshot)
    return snapshot
  }

  #open(): Run {
    const span = new RunningSpan(this.#context.state, findProject(this.#context.worktree))
    if (span.lastActivity() !== this.#lastActivity) this.#listings.clear()
    const empty = { uses: [], running: [], places: [], snapshots: new Map(), marks: new Map() }
    return { since: Date.now(), span, unseen: new Set(), ...empty }
  }

  /** The worktrees in which a tool could change any file. */
  #rootsOf({ kind }: ToolUse, places: readonly Place[]): string[] {
    return kind === "edit" ? [] : [...new Set([this.#context.worktree, ...places.flatMap(({ root }) => root ?? [])])]
  }

  async #cover(run: Run, root: string): Promise<void> {
    const abort = new AbortController()
    run.marks.set(root, readMarks(root))
    try {
      const listing = this.#listings.get(root) ?? (await this.#waitFor(listFiles(root, abort.signal), abort))
      this.#snapshotOf(run, root).cover(listing)
    } catch (error) {
      run.unseen.add(causeOf(error, abort.signal))
    }
  }

  async #waitFor<Result>(work: Promise<Result>, abort: AbortController): Promise<Result> {
    const start = performance.now()
    const timer = setTimeout(() => abort.abort(), Math.max(0, this.#waitLeft))
    try {
      return await work
    } finally {
      clearTimeout(timer)
      this.#waitLeft -= performance.now() - start
    }
  }

  #startComparing(run: Run): NonNullable<Run["comparing"]> {
    const abort = new AbortController()
    const finish = (findingsOf: () => Findings): void => {
      // Another tool has begun, and its end compares again.
      if (run.comparing?.abort !== abort) return
      const findings = findingsOf()
      this.#run = undefined
      this.#recorded = this.#recorded.then(() => this.#record(findings)).catch(this.#context.report)
    }
    const done = this.#compare(run, abort.signal)
      .then((found) => finish(() => this.#close(run, found)))
      .catch((error) => {
        this.#context.report(error)
        run.span.abandon()
        finish(() => ({ written: [], unseen: ["failed"] }))
      })
    run.comparing = { abort, done }
    return run.comparing
  }

  async #compare(run: Run, signal: AbortSignal): Promise<Found[]> {
    run.span.end()
    this.#coverNewWorktrees(run)
    return Promise.all(Array.from(run.snapshots.values(), (snapshot) => findWritten(run, snapshot, signal)))
  }

  /** A command may add a worktree and go on to work there. */
  #coverNewWorktrees(run: Run): void {
    const { host, worktree } = this.#context
    if (worktreesOf(worktree).every((root) => run.marks.has(root))) return
    const roots = run.uses.flatMap((use) => this.#rootsOf(use, placesOf(use, host.directory, worktree)))
    for (const root of new Set(roots.filter((each) => !run.marks.has(each)))) {
      run.marks.set(root, { ...readMarks(root), index: undefined, log: 0 })
      this.#snapshotOf(run, root).cover({ commit: undefined, files: new Map() }, run.since)
    }
  }

  #close(run: Run, found: readonly Found[]): Findings {
    const authorOf = run.span.authors()
    run.span.finish()
    this.#lastActivity = run.span.lastActivity()
    const spellings = new Map(run.places.map((place) => [place.path, place.spellings]))
    const written = found.flatMap(({ root, listing, changes, start, unseen }) => {
      const known = listing ?? this.#listings.get(root)
      // An edit runs no git, so the listing is told of it.
      if (known && !unseen) this.#listings.set(root, listing ?? withFiles(known, changes))
      else this.#listings.delete(root)
      if (listing) this.#snapshots.set(root, this.#snapshotOf(run, root))
      if (unseen) run.unseen.add(unseen)
      return changes.flatMap(({ file, digest, at }) => {
        const author = authorOf(root, file, at)
        const own = { file, digest, spellings: [...new Set([file, ...(spellings.get(join(root, file)) ?? [])])] }
        const earlier = run.snapshots.get(root)?.bytesBefore(file)
        const commit = !earlier || start?.hasMoved ? start?.commit : undefined
        return author === "other" ? [] : { root, ...own, isShared: author === "shared", earlier, commit }
      })
    })
    return { written, unseen: [...run.unseen] }
  }
}

function withFiles({ commit, files }: Listing, changes: readonly Written[]): Listing {
  return { commit, files: new Map([...changes.map(({ file }) => [file, {}] as const), ...files]) }
}

/** An edit within the worktree is seen in any repository, but git does not list what a command changes in another. */
function isElsewhere({ path, root, isTarget, isFolder }: Place, { kind }: ToolUse): boolean {
  if ((!isTarget && !isFolder) || (root && kind === "edit")) return false
  const nearest = findWorktree(isFolder ? path : dirname(path))
  return nearest !== root && isRepository(nearest)
}
