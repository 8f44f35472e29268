import fs, { existsSync, type Stats, statSync } from "node:fs"
import { dirname, isAbsolute, join, posix, relative, sep } from "node:path"
import { mayPass, ProblemError, UserError } from "./problem.ts"
import { realPath } from "./worktree.ts"

const MAX_FILE_BYTES = 2 * 1024 * 1024

/** What tells one state of a file or folder from the next. */
export interface Stamp {
  ino: number
  size: number
  mtimeMs: number
  ctimeMs: number
  /** `unknown`: it may be there, but cannot be looked at. */
  kind: "file" | "folder" | "other" | "unknown"
  /** False when it changed so lately that another change could carry the same times. */
  settled: boolean
}

const QUIET = { throwIfNoEntry: false }

const UNKNOWN: Stamp = { ino: -1, size: 0, mtimeMs: 0, ctimeMs: 0, kind: "unknown", settled: true }

function stat(path: string): Stats | Stamp | undefined {
  try {
    return fs.statSync(path, QUIET)
  } catch (error) {
    return mayPass(error) || (error as NodeJS.ErrnoException).code === "EACCES" ? UNKNOWN : undefined
  }
}

/** File times move with the kernel's tick, or every two seconds on the coarsest file systems. */
export const tickOf = (time: number): number => (time % 1000 === 0 ? 2050 : 50)

export function unchanged(old: Stamp | undefined, now: Stamp | Stats | undefined): boolean {
  if (!old || !now) return old === now
  const isSameFile = old.ino === now.ino && old.size === now.size
  return old.settled && isSameFile && old.ctimeMs === now.ctimeMs && old.mtimeMs === now.mtimeMs
}

/** Remembers what one reading looked at. Watchers report late, so every use asks the file system again. */
export class Disk {
  readonly #seen: { path: string; stamp: Stamp | undefined }[] = []
  #failed = false

  /** Call it before reading the path, so that a change in between shows next time. */
  stamp(path: string): Stamp | undefined {
    const stats = stat(path)
    let stamp = stats && UNKNOWN
    if (stats && "isFile" in stats) {
      const { ino, size, mtimeMs, ctimeMs } = stats
      const kind = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other"
      stamp = { ino, size, mtimeMs, ctimeMs, kind, settled: Math.abs(Date.now() - ctimeMs) > tickOf(ctimeMs) }
    }
    this.#seen.push({ path, stamp })
    return stamp
  }

  /** Turns an error into words without a path. One that may pass by itself makes the next use read again. */
  explain(error: unknown): ProblemError {
    if (error instanceof ProblemError) return error
    const { code, name } = error as NodeJS.ErrnoException
    if (code === "ENOENT" || code === "ELOOP") return new ProblemError("It leads to no file. Mend or remove the link.")
    this.#failed ||= mayPass(error)
    return new ProblemError(`It cannot be read (${code ?? name}). Check its permissions.`)
  }

  changed(): boolean {
    return this.#failed || this.#seen.some(({ path, stamp }) => !unchanged(stamp, stat(path)))
  }
}

/** A reading that is made again only when something it looked at has changed. */
export function watched<T>(read: (disk: Disk, previous: T | undefined) => T): () => T {
  let last: { disk: Disk; value: T } | undefined
  return () => {
    if (!last || last.disk.changed()) {
      const disk = new Disk()
      last = { disk, value: read(disk, last?.value) }
    }
    return last.value
  }
}

/** The path beneath `root` with forward slashes, or undefined when it lies elsewhere. */
export function beneath(root: string, path: string): string | undefined {
  const inner = relative(root, path)
  return inner === ".." || inner.startsWith(`..${sep}`) || isAbsolute(inner) ? undefined : inner.split(sep).join("/")
}

/** The real path, which must lie beneath the real path `root`. */
export function confine(root: string, path: string): string {
  const real = fs.realpathSync.native(path)
  if (beneath(root, real) !== undefined) return real
  throw new ProblemError(
    "It leads outside the worktree or layer, so it was not read. Copy it in, or use `waybill transfer`.",
  )
}

export function readBytes(path: string, stamp: Stamp | undefined): Buffer {
  // Reading a pipe or a device might never end.
  if (stamp?.kind === "other" || stamp?.kind === "folder")
    throw new ProblemError("It is not a regular file. Replace it with one.")
  if (stamp && stamp.size > MAX_FILE_BYTES)
    throw new ProblemError("It is larger than the limit of 2 MB. Split or shorten it.")
  return fs.readFileSync(path)
}

const utf8 = new TextDecoder("utf-8", { fatal: true })

/** The text without a BOM and with LF line ends. */
export function readText(path: string, stamp: Stamp | undefined): string {
  const bytes = readBytes(path, stamp)
  try {
    if (!bytes.includes(0)) return utf8.decode(bytes).replace(/\r\n?/g, "\n")
  } catch {}
  throw new ProblemError("It is not UTF-8 text. Save it as UTF-8.")
}

export function readOpeningBytes(path: string): Buffer {
  const [bytes, file] = [Buffer.alloc(64 * 1024), fs.openSync(path, "r")]
  try {
    return bytes.subarray(0, fs.readSync(file, bytes))
  } finally {
    fs.closeSync(file)
  }
}

/** The ASCII in the opening of a file that `readText` refused, which is enough to see whether it is marked required. */
export function readOpening(path: string): string | undefined {
  try {
    if (!statSync(path).isFile()) return ""
    return readOpeningBytes(path)
      .toString("latin1")
      .replace(/[^\n\t -~]/g, "")
  } catch {
    return undefined
  }
}

/** Writes a new file in the worktree, never through a link that leads out of it. `remedy` is for one that exists. */
export function createFile(worktree: string, path: string, text: string, remedy: string): void {
  const file = join(worktree, path)
  let existing = dirname(file)
  while (!fs.existsSync(existing)) existing = dirname(existing)
  if (beneath(worktree, realPath(existing)) === undefined) {
    throw new UserError(
      `${dirname(path)} leads outside the worktree, so nothing was written. Replace the link with a folder.`,
    )
  }
  if (fs.existsSync(file) || isLink(file))
    throw new UserError(`${path} already exists, and was left as it is. ${remedy}`)
  fs.mkdirSync(dirname(file), { recursive: true })
  fs.writeFileSync(file, text, { flag: "wx" })
}

/** Of the path itself, and not of what a link there leads to. */
export function statOf(path: string): Stats | undefined {
  try {
    return fs.lstatSync(path, QUIET)
  } catch {
    // A file stands where the path has a folder, so nothing is there.
    return undefined
  }
}

/** Whether a link stands at this path, even one that leads nowhere. */
export function isLink(path: string): boolean {
  try {
    return fs.lstatSync(path, QUIET)?.isSymbolicLink() ?? false
  } catch (error) {
    if (mayPass(error)) throw error
    return false
  }
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory()
}

/** Gives a test for whether a file is one of these paths, or beneath one. With no path, every file is. */
export function isAmong(paths: readonly string[]): (file: string) => boolean {
  const all = new Set(paths)
  const isWithin = (file: string): boolean => all.has(file) || (file.includes("/") && isWithin(posix.dirname(file)))
  return (file) => all.size === 0 || all.has("") || isWithin(file)
}
