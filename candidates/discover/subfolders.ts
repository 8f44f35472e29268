import { type Dirent, lstatSync, readdirSync } from "node:fs"
import type { Disk } from "../../workspace/disk.ts"
import { DIALECTS } from "../parse/dialects/index.ts"

const MAX_FOLDERS = 20_000

/** The names that tell of rules in a subfolder, such as `.cursor`. */
const RULE_FOLDER_NAMES = new Set(
  DIALECTS.flatMap(({ nested, places }) => (nested ? places.map((place) => place.split("/")[0]) : [])),
)

/** The names that tell of another repository, a Python environment or a cache. */
const FOREIGN = new Set([".git", "pyvenv.cfg", "CACHEDIR.TAG"])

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

/** The rule folders that a subfolder has. Null when neither it nor anything beneath it holds rules of the project's own. */
export function readRuleFolderNames(disk: Disk, path: string): string[] | null {
  try {
    // A link to a folder is not followed: its rules would be met twice, or lie outside.
    if (disk.stamp(path)?.kind !== "folder" || lstatSync(path).isSymbolicLink()) return null
    const names = readdirSync(path)
    return names.some((name) => FOREIGN.has(name)) ? null : names.filter((name) => RULE_FOLDER_NAMES.has(name))
  } catch (error) {
    disk.explain(error)
    return null
  }
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch {
    return []
  }
}

/** Searches the whole worktree for subfolders with rules. Gives them with the folders above them. */
export function findFoldersWithRules(worktree: string): string[] {
  const queue = [""]
  const found: string[] = []
  for (const folder of queue) {
    const entries = entriesOf(`${worktree}/${folder}`)
    if (folder && entries.some(({ name }) => FOREIGN.has(name))) continue
    if (entries.some(({ name }) => RULE_FOLDER_NAMES.has(name))) found.push(...foldersAbove(folder))
    for (const entry of entries) {
      if (entry.isDirectory() && mayHoldRules(entry.name) && queue.length <= MAX_FOLDERS)
        queue.push(`${folder}${entry.name}/`)
    }
  }
  return found
}
