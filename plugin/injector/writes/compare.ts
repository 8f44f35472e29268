// What was written in one worktree, once the tools have ended.
import { join } from "node:path"
import type { UnseenCause } from "../../../records/types.ts"
import { digestOf } from "../../../workspace/file-digest.ts"
import type { ToolUse } from "../../host.ts"
import { findStart, type GitMarks, readMarks, type Written, withoutMoves } from "../changes/git-moves.ts"
import { isRepository, type Listing, listFiles, TooManyFiles } from "../changes/listing.ts"
import type { Snapshot } from "../changes/snapshot.ts"
import type { Place } from "../signals/paths.ts"

const MOST_WRITTEN = 5000

/** The tools that have run since that time, and the paths that they name. */
export interface Watched {
  since: number
  uses: ToolUse[]
  places: Place[]
  /** Of each worktree in which they could change any file. */
  marks: Map<string, GitMarks>
}

export interface Found {
  root: string
  listing?: Listing
  changes: Written[]
  start?: ReturnType<typeof findStart>
  unseen?: UnseenCause
}

/** If git fails, it says so and gives what can be seen without it. */
export function findWritten(run: Watched, snapshot: Snapshot, signal: AbortSignal): Promise<Found> {
  return compare(run, snapshot, signal).catch((error) => targetsOnly(run, snapshot, causeOf(error, signal)))
}

async function compare(run: Watched, snapshot: Snapshot, signal: AbortSignal): Promise<Found> {
  const { root } = snapshot
  const marks = run.marks.get(root)
  if (!marks || !snapshot.listing) return targetsOnly(run, snapshot)
  const listing = await listFiles(root, signal)
  const all = snapshot.changes(listing.files.keys())
  if (all.length > MOST_WRITTEN) throw new TooManyFiles()
  const words = JSON.stringify(run.uses.map(({ command, input }) => command ?? input))
  const files = all.filter(({ isFolder }) => !isFolder)
  const changes = await withoutMoves(files, { snapshot, marks, listing, words, since: run.since, signal })
  const isForeign = (file: string): boolean => isRepository(join(root, file)) && !run.marks.has(join(root, file))
  // Without HEAD's log, a commit cannot be told from a checkout.
  const isUnlogged = listing.commit !== snapshot.listing.commit && readMarks(root).log === undefined
  const isNested = all.some(({ file, isFolder }) => isFolder && isForeign(file))
  const start = listing.commit ? findStart(root, marks) : undefined
  return { root, listing, changes, start, unseen: isUnlogged ? "failed" : isNested ? "elsewhere" : undefined }
}

/** Without a listing, only the files that a tool said it would change can be compared. */
function targetsOnly({ places }: Watched, snapshot: Snapshot, unseen?: UnseenCause): Found {
  const { root } = snapshot
  const targets = new Set(places.flatMap((place) => (place.isTarget && place.root === root && place.file) || []))
  const changes = [...targets].flatMap((file) => snapshot.changeOf(file) ?? []).filter(({ isFolder }) => !isFolder)
  return { root, unseen, changes: changes.map((each) => ({ ...each, digest: digestOf(join(root, each.file)) })) }
}

export function causeOf(error: unknown, signal: AbortSignal): UnseenCause {
  return error instanceof TooManyFiles ? "too_many" : signal.aborted ? "slow" : "failed"
}
