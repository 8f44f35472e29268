import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { unlessForeign, worktreeFolder, worktreeFolders } from "./folders.ts"

const MARK = ".identity"

/** What stays the same when a folder is renamed or moved on its disk. An inode's number alone may be reused. */
function identityOf(worktree: string): string | undefined {
  const { ino, birthtimeMs } = statSync(worktree)
  return birthtimeMs > 0 ? `${ino} ${Math.floor(birthtimeMs)}` : undefined
}

/** Notes whose records these are, so that they can follow it. */
export function markWorktree(folder: string, worktree: string): void {
  unlessForeign(() => writeFileSync(join(folder, MARK), identityOf(worktree) ?? "", { mode: 0o600 }))
}

/** A worktree's folder of records. If the worktree has been moved, its records are moved there first. */
export function followWorktree(state: string, worktree: string): string {
  const folder = worktreeFolder(state, worktree)
  try {
    const identity = existsSync(folder) ? undefined : identityOf(worktree)
    const isOurs = (other: string): boolean => unlessForeign(() => readFileSync(join(other, MARK), "utf8")) === identity
    const earlier = identity && worktreeFolders(state).find(isOurs)
    if (earlier) renameSync(earlier, folder)
  } catch {
    // They stay where they are, and are still found by their ids.
  }
  return folder
}
