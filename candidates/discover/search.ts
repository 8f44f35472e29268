import { readdirSync } from "node:fs"
import { dirname, join, sep } from "node:path"
import { confine, type Disk, isFolder, isLink } from "../../workspace/disk.ts"
import { mayPass, ProblemError } from "../../workspace/problem.ts"
import { realPath } from "../../workspace/worktree.ts"
import type { Dialect, RulePlace } from "../parse/rule.ts"
import { refuseConflictCopy, refuseEnding } from "./misnamed.ts"

export const MAX_FILES = 20_000

/** A file to read, or a file or folder that was refused. */
export interface FoundFile {
  source: RulePlace
  /** Its path after all links. */
  real?: string
  problem?: ProblemError
  /** What required content may lie behind the problem. By default, what its header says. */
  holds?: "nothing" | "its header" | "anything"
}

/** The files of these dialects in one folder, whose own name `within` gives as a prefix. */
export function searchPlaces(
  disk: Disk,
  root: string,
  within: Omit<RulePlace, "dialect">,
  dialects: readonly Dialect[],
  isWanted = (_first: string): boolean => true,
): FoundFile[] {
  const found: FoundFile[] = []
  // Most tools' folders are absent, and one look at each is all that a later call pays for them.
  const there = new Map<string, boolean>()
  for (const dialect of dialects) {
    for (const place of dialect.places) {
      const [first = ""] = place.split("/")
      const path = join(within.file, first)
      if (!there.has(first)) there.set(first, isWanted(first) && (disk.stamp(path) !== undefined || isLink(path)))
      const source = { ...within, name: within.name + place, file: join(within.file, place), dialect }
      if (there.get(first)) found.push(...search(disk, root, source, MAX_FILES - found.length))
    }
  }
  return found
}

/** The files of one place, in order of name. Nothing is read yet, so a place past the limit is refused quickly. */
export function search(disk: Disk, root: string, place: RulePlace, room: number): FoundFile[] {
  const found: FoundFile[] = []
  const visited = new Set<string>()
  const prefix = place.name.endsWith(":") ? place.name : `${place.name}/`
  const { dialect } = place
  let left = room

  function add(inner: string, source: RulePlace, real: string): void {
    if (inner && dialect.ignores?.test(inner)) return
    const isRead = !inner || dialect.files.test(inner)
    const [copy, ending] = isRead ? [refuseConflictCopy(inner)] : [undefined, refuseEnding(inner, dialect)]
    if (copy) found.push({ source, problem: copy, holds: "nothing" })
    else if (isRead || ending) found.push({ source, real, problem: ending })
  }

  function visit(inner: string, path: string, linked: boolean): void {
    const source = { ...place, name: inner ? prefix + inner : place.name, file: path }
    const kind = disk.stamp(path)?.kind
    if (!kind && !inner && !isLink(path) && !(isLink(dirname(path)) && !disk.stamp(dirname(path)))) return
    // A link that leads nowhere may have led to a folder.
    if (kind !== "folder" && inner && !dialect.files.test(inner) && (kind || /\.\w+$/.test(inner))) return
    try {
      const real = linked ? confine(root, path) : path
      // Moving the target's folder leaves the target's own times as they were.
      if (linked && inner) disk.stamp(dirname(real))
      if (kind === "folder" || (kind === "unknown" && isFolder(real))) walk(inner && `${inner}/`, path, realPath(real))
      else add(inner, source, real)
    } catch (error) {
      if (mayPass(error) && dialect.salvage) throw error
      found.push({ source, problem: disk.explain(error), holds: kind === "file" ? "its header" : "anything" })
    }
  }

  function walk(inner: string, folder: string, real: string): void {
    if (visited.has(real)) return
    visited.add(real)
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))
    for (const entry of entries) {
      // Editors keep locks and backups in hidden files.
      const isHidden = dialect.readsHidden && !entry.isDirectory() ? /^\.[#_]/ : /^\./
      if (isHidden.test(entry.name) || entry.name === "node_modules") continue
      if (--left < 0) return
      const [name, file] = [inner + entry.name, folder + sep + entry.name]
      if (entry.isDirectory() || entry.isSymbolicLink()) visit(name, file, entry.isSymbolicLink())
      else add(name, { ...place, name: prefix + name, file }, real + sep + entry.name)
    }
  }

  visit("", place.file, true)
  return left >= 0 ? found : [{ source: place, problem: TOO_MANY, holds: "anything" }]
}

const TOO_MANY = new ProblemError(
  "It goes past the limit of 20,000 files, so none of it was read. Move files out of it.",
)
