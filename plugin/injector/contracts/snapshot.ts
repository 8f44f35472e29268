import { execFile } from "node:child_process"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { glob } from "tinyglobby"
import { statOf } from "./boundary.ts"

/** File times move with the kernel's tick, and can lag the clock by so many milliseconds. */
const TICK = 20

/** Enough of a worktree's state to tell later which files have changed. */
export interface Snapshot {
  at: number
  commit: string | undefined
  /** The files that git cannot vouch for, or all of them outside git. Each has its size, times and inode. */
  stamps: Map<string, string | undefined>
}

async function git(worktree: string, ...args: string[]): Promise<string[]> {
  // Without this flag git would lock the index, and the child's own git command could fail.
  const options = { cwd: worktree, maxBuffer: 2 ** 28, timeout: 30_000 }
  const { stdout } = await promisify(execFile)("git", ["--no-optional-locks", ...args], options)
  return stdout.split("\0").filter(Boolean)
}

function walk(worktree: string, pattern: string): Promise<string[]> {
  const ignore = ["**/node_modules/**", "**/.git/**"]
  return glob(pattern, { cwd: worktree, dot: true, followSymbolicLinks: false, ignore })
}

/** In git's second porcelain format, the fields before the path of a changed, unmerged or untracked file. */
const FIELDS = /^(?:1(?: \S+){7}|u(?: \S+){9}|\?) /
const STATUS = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames --untracked-files=all"

export async function takeSnapshot(worktree: string): Promise<Snapshot> {
  const at = Date.now()
  const isRepository = existsSync(join(worktree, ".git"))
  const [lines, walked] = await Promise.all([
    isRepository ? git(worktree, ...STATUS.split(" ")) : [],
    // Waybill's own folder is watched even where git ignores it.
    walk(worktree, isRepository ? ".waybill/**" : "**"),
  ])
  const listed = lines
    .filter((line) => FIELDS.test(line) && !line.endsWith("/"))
    .map((line) => line.replace(FIELDS, ""))
  return {
    at,
    commit: lines.find((line) => /^# branch\.oid \w+$/.test(line))?.split(" ")[2],
    stamps: new Map([...listed, ...walked].map((file) => [file, stampOf(worktree, file)])),
  }
}

function stampOf(worktree: string, file: string): string | undefined {
  const stats = statOf(join(worktree, file))
  return stats && `${stats.size} ${stats.mtimeMs} ${stats.ino} ${stats.mode} ${stats.nlink > 1 ? "" : stats.ctimeMs}`
}

/** The files that were made, changed or deleted since a snapshot, whether or not that was then committed. */
export async function changesSince(worktree: string, before: Snapshot): Promise<string[]> {
  const after = await takeSnapshot(worktree)
  const committed =
    !after.commit || after.commit === before.commit
      ? []
      : before.commit
        ? await git(worktree, "diff", "--name-only", "--no-renames", "-z", before.commit, after.commit)
        : await git(worktree, "ls-files", "-z")
  return [...new Set([...before.stamps.keys(), ...after.stamps.keys(), ...committed])].filter((file) => {
    if (before.stamps.has(file)) return before.stamps.get(file) !== stampOf(worktree, file)
    // Git can change its mind about a file that nobody touched. A submodule's folder has no telling time.
    const stats = statOf(join(worktree, file))
    return !stats || stats.isDirectory() || stats.ctimeMs >= before.at - TICK
  })
}
