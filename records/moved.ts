import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { unlessForeign, worktreeFolder, worktreeFolders } from "./folders.ts"

const MARK = ".identity"
const PROJECT_MARK = ".project"

/** What stays the same when a folder is renamed or moved on its disk. An inode's number alone may be reused. */
function identityOf(worktree: string): string | undefined {
  const { ino, birthtimeMs } = statSync(worktree)
  return birthtimeMs > 0 ? `${ino} ${Math.floor(birthtimeMs)}` : undefined
}

/** Notes whose records these are, so that they can follow it, and be found by its project once it is removed. */
export function markWorktree(folder: string, worktree: string, project: string): void {
  unlessForeign(() => {
    writeFileSync(join(folder, MARK), identityOf(worktree) ?? "", { mode: 0o600 })
    writeFileSync(join(folder, PROJECT_MARK), identityOf(project) ?? project, { mode: 0o600 })
  })
}

export function foldersOfProject(state: string, project: string): string[] {
  const identity = identityOf(project) ?? project
  return worktreeFolders(state).filter((folder) => readMark(folder, PROJECT_MARK) === identity)
}

function readMark(folder: string, name: string): string | undefined {
  return unlessForeign(() => readFileSync(join(folder, name), "utf8"))
}

/** A worktree's folder of records. If the worktree has been moved, its records are moved there first. */
export function followWorktree(state: string, worktree: string): string {
  const folder = worktreeFolder(state, worktree)
  try {
    const identity = existsSync(folder) ? undefined : identityOf(worktree)
    const isOurs = (other: string): boolean => readMark(other, MARK) === identity
    const earlier = identity && worktreeFolders(state).find(isOurs)
    if (earlier) renameSync(earlier, folder)
  } catch {
    // They stay where they are, and are still found by their ids.
  }
  return folder
}
