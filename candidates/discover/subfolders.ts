import type { Disk } from "../../workspace/disk.ts"
import { isLink } from "../../workspace/disk.ts"
import { DIALECTS } from "../parse/dialects/index.ts"
import { entriesOf, FOREIGN, findFolders, foldersAbove, walkFolders } from "./walk.ts"

/** The names that tell of rules in a subfolder, such as `.cursor`. */
const RULE_FOLDER_NAMES = new Set(
  DIALECTS.flatMap(({ nested, places }) => (nested ? places.map((place) => place.split("/")[0]) : [])),
)

/** The rule folders that a subfolder has. Null when neither it nor anything beneath it holds rules of the project's own. */
export function readRuleFolderNames(disk: Disk, path: string): string[] | null {
  // A link to a folder is not followed: its rules would be met twice, or lie outside.
  if (!disk.stamp(path) || isLink(path)) return null
  const names = entriesOf(path).map(({ name }) => name)
  return names.some((name) => FOREIGN.has(name)) ? null : names.filter((name) => RULE_FOLDER_NAMES.has(name))
}

/** Searches the whole worktree for subfolders with rules. Gives them with the folders above them. */
export function findFoldersWithRules(worktree: string): string[] {
  return findFolders(worktree, (name) => RULE_FOLDER_NAMES.has(name)).flatMap(foldersAbove)
}

/** A call waits for this, so only the folders nearest to the root are looked at. */
const NEAREST = 500

export function hasRulesNearby(disk: Disk, worktree: string): boolean {
  let left = NEAREST
  for (const { folder, entries, isForeign } of walkFolders(worktree)) {
    disk.stamp(`${worktree}/${folder}`)
    if (folder && !isForeign && entries.some(({ name }) => RULE_FOLDER_NAMES.has(name))) return true
    if (--left === 0) break
  }
  return false
}

/** The subfolders with rules, and those above them, from a list of the worktree's files. */
export function foldersWithRulesAmong(files: readonly string[]): string[] {
  const place = new RegExp(`/(?:${[...RULE_FOLDER_NAMES].join("|").replaceAll(".", "\\.")})(?:/|$)`)
  return files.flatMap((file) => {
    const at = file.search(place)
    return at < 0 ? [] : foldersAbove(file.slice(0, at + 1))
  })
}
