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

/** Searches the whole worktree for the folders that hold such a name. The root is empty, and the others end with a slash. */
export function findFolders(worktree: string, isWanted: (name: string) => boolean): string[] {
  const queue = [""]
  const found: string[] = []
  for (const folder of queue) {
    const entries = entriesOf(`${worktree}/${folder}`)
    if (folder && entries.some(({ name }) => FOREIGN.has(name))) continue
    if (entries.some(({ name }) => isWanted(name))) found.push(folder)
    for (const entry of entries) {
      if (entry.isDirectory() && mayHoldRules(entry.name) && queue.length <= MAX_FOLDERS)
        queue.push(`${folder}${entry.name}/`)
    }
  }
  return found
}
