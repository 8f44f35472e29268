// The one detector of changed files, for the record of writes and for contracts.
import type { Stats } from "node:fs"
import { dirname, join } from "node:path"
import { statOf, tickOf } from "../../../workspace/disk.ts"
import { digestOf, readWithDigest } from "../../../workspace/file-digest.ts"
import type { Listing } from "./listing.ts"

/** Beyond these, a file that is saved again with the same bytes counts as changed. */
const [MOST_HASHED, MOST_BYTES] = [1000, 16 * 2 ** 20]

interface FileState {
  stamp: string
  mode?: number
  digest?: string
  bytes?: Buffer
}

export interface Change {
  file: string
  /** The wall time of the change, as the disk has it. */
  at: number
  /** Another repository lies there. */
  isFolder: boolean
}

/** A hard link's own time moves whenever it gains or loses a name. */
const stampOf = (stats: Stats | undefined): string =>
  stats ? `${stats.size} ${stats.mtimeMs} ${stats.ino} ${stats.mode} ${stats.nlink > 1 ? "" : stats.ctimeMs}` : ""

/** Enough of a worktree's state to tell later which files have changed. */
export class Snapshot {
  readonly root: string
  /** Once set, a change to any file is found. Until then, only one to a file that was added. */
  listing: Listing | undefined
  #since = Number.POSITIVE_INFINITY
  /** Undefined for a file that had already changed when it was added. */
  readonly #files = new Map<string, FileState | undefined>()
  readonly #earlier: ReadonlyMap<string, FileState | undefined>
  #bytes = 0

  /** A file that has not changed since the `earlier` snapshot is not read again. */
  constructor(root: string, earlier?: Snapshot) {
    this.root = root
    this.#earlier = earlier ? earlier.#files : new Map()
  }

  add(files: Iterable<string>): void {
    for (const file of files) {
      if (this.#files.has(file)) continue
      const path = join(this.root, file)
      const stats = statOf(path)
      const stamp = stampOf(stats)
      const isHashed = !stats?.isDirectory() && this.#files.size < MOST_HASHED && this.#hasRoomFor(stats)
      const known = this.#earlier.get(file)
      const hashed = isHashed && (known?.stamp === stamp && known.digest ? known : readWithDigest(path))
      const state = { stamp, mode: stats?.mode, ...hashed }
      this.#files.set(file, stats && stats.ctimeMs >= this.#since ? undefined : state)
    }
  }

  /** The listing may be from some time before, since a file that it lacks is judged by its time. */
  cover(listing: Listing, since?: number): void {
    this.add(listing.files.keys())
    this.listing = listing
    this.#since = since ?? Date.now()
  }

  digestBefore(file: string): string | undefined {
    return this.#files.get(file)?.digest
  }

  /** Undefined for a file that it does not hold, which was as git has it. */
  bytesBefore(file: string): Buffer | "absent" | "unknown" | undefined {
    const state = this.#files.get(file)
    return state && (state.bytes ?? (state.stamp === "" ? "absent" : "unknown"))
  }

  /** What was made, changed or deleted, among its own files and these. */
  changes(others: Iterable<string> = []): Change[] {
    return [...new Set([...this.#files.keys(), ...others])].flatMap((file) => this.changeOf(file) ?? [])
  }

  changeOf(file: string): Change | undefined {
    const path = join(this.root, file)
    const [before, stats] = [this.#files.get(file), statOf(path)]
    if (before?.stamp === stampOf(stats)) return undefined
    const isSame = before?.digest && before.mode === stats?.mode && before.digest === digestOf(path)
    return isSame ? undefined : this.touchOf(file, stats)
  }

  /** As `changeOf`, but also for a file that may have been changed and put back. */
  touchOf(file: string, stats = statOf(join(this.root, file))): Change | undefined {
    const before = this.#files.get(file)
    if (stats && before?.stamp === stampOf(stats)) return undefined
    const isFolder = stats?.isDirectory() ?? false
    const at = this.#timeOf(join(this.root, file), stats)
    // Git can change its mind about a file that nobody touched. A submodule's folder has no telling time.
    return before || isFolder || at >= this.#since - tickOf(at) ? { file, at, isFolder } : undefined
  }

  /** A deletion shows on the nearest folder that is left. A folder that was moved keeps its files' times. */
  #timeOf(path: string, stats: Stats | undefined): number {
    if (stats && (stats.ctimeMs >= this.#since || !this.listing)) return stats.ctimeMs
    const folders: Stats[] = []
    for (let folder = dirname(path); folder.length > this.root.length; folder = dirname(folder))
      folders.push(...[statOf(folder) ?? []].flat())
    const moved = folders.filter(({ ctimeMs, mtimeMs }) => ctimeMs > mtimeMs)
    return Math.max(...[stats ?? folders[0] ?? statOf(this.root), ...moved].map((each) => each?.ctimeMs ?? 0))
  }

  #hasRoomFor(stats: Stats | undefined): boolean {
    const bytes = this.#bytes + (stats?.size ?? 0)
    if (bytes <= MOST_BYTES) this.#bytes = bytes
    return bytes <= MOST_BYTES
  }
}
