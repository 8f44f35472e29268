import { type Dirent, readdirSync } from "node:fs"
import { mayPass } from "../../workspace/problem.ts"

const MAX_FOLDERS = 20_000

/** The names that tell of another repository, a Python environment or a cache. */
export const FOREIGN = new Set([".git", "pyvenv.cfg", "CACHEDIR.TAG"])

function mayHoldRules(folder: string): boolean {
  return folder !== "" && !folder.startsWith(".") && folder !== "node_modules" && folder !== "vendor"
}

/** The subfolders above a path that could hold rules for it, outermost first, each with a final slash. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = []
  for (const part of path.split("/").slice(0, -1)) {
    if (!mayHoldRules(part)) break
    folders.push(`${folders.at(-1) ?? ""}${part}/`)
  }
  return folders
}

/** The entries of a folder, or none if it is gone or closed to us. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch (error) {
    if (mayPass(error)) throw error
    return []
  }
}

/** The root, which is empty, and each subfolder that could hold rules, with a final slash. A foreign one is not entered. */
export function* walkFolders(worktree: string): Generator<{ folder: string; entries: Dirent[]; isForeign: boolean }> {
  const queue = [""]
  for (const folder of queue) {
    const entries = entriesOf(`${worktree}/${folder}`)
    const isForeign = folder !== "" && entries.some(({ name }) => FOREIGN.has(name))
    yield { folder, entries, isForeign }
    for (const entry of isForeign ? [] : entries) {
      if (entry.isDirectory() && mayHoldRules(entry.name) && queue.length <= MAX_FOLDERS)
        queue.push(`${folder}${entry.name}/`)
    }
  }
}

/** The project's own folders that hold such a name. */
export function findFolders(worktree: string, isWanted: (name: string) => boolean): string[] {
  const found: string[] = []
  for (const { folder, entries, isForeign } of walkFolders(worktree))
    if (!isForeign && entries.some(({ name }) => isWanted(name))) found.push(folder)
  return found
}
