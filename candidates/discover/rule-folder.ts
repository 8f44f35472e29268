import { readdirSync } from "node:fs"
import { basename, dirname, join, sep } from "node:path"
import {
  beneath,
  confine,
  type Disk,
  readOpening,
  readText,
  type Stamp,
  unchanged,
  watched,
} from "../../workspace/disk.ts"
import { ProblemError } from "../../workspace/problem.ts"
import type { Layer } from "../../workspace/settings.ts"
import { realPath } from "../../workspace/worktree.ts"
import { DIALECTS } from "../parse/dialects/index.ts"
import { waybill } from "../parse/dialects/waybill.ts"
import { brokenItem, type Dialect, type Item, type ItemPlace, readItem } from "../parse/item.ts"
import { readRuleFolderNames } from "./subfolders.ts"

export const MAX_FILES = 20_000

/** The items of the worktree's root, of one subfolder, or of one layer. */
export interface RuleFolder {
  /** The same array, with the same items, for as long as their files say the same. */
  items: readonly Item[]
  /** The subfolder is another repository or somebody else's code, and so is all beneath it. */
  foreign: boolean
  entries: ReadonlyMap<string, LoadedFile>
}

interface LoadedFile {
  stamp?: Stamp
  /** The file's text, or what went wrong. */
  said: string
  item: Item
}

/** A file to read, or a file or folder that was refused. */
interface FoundFile {
  source: ItemPlace
  problem?: ProblemError
  /** Required items may lie behind the problem. */
  hidesItems?: boolean
}

/** `base` is a subfolder with a final slash, or empty for the root. */
export function watchWorktreeFolder(worktree: string, base: string, env: NodeJS.ProcessEnv): () => RuleFolder {
  return watched((disk, previous) => {
    const names = base ? readRuleFolderNames(disk, join(worktree, base.slice(0, -1))) : undefined
    const foreign = names === null
    const found: FoundFile[] = []
    for (const dialect of foreign ? [] : DIALECTS) {
      for (const place of dialect.places) {
        if (names && !(dialect.nested && names.includes(place.split("/")[0] ?? ""))) continue
        const source = { name: base + place, file: join(worktree, base, place), base, layer: null, dialect }
        found.push(...search(disk, worktree, source, MAX_FILES - found.length))
      }
    }
    return { ...loadAll(disk, found, previous, env), foreign }
  })
}

export function watchLayerFolder(layer: Layer, env: NodeJS.ProcessEnv): () => RuleFolder {
  return watched((disk, previous) => {
    const source = { name: `${layer.name}:`, file: layer.path, base: "", layer, dialect: waybill }
    const found =
      disk.stamp(layer.path)?.kind === "folder"
        ? search(disk, realPath(layer.path), source, MAX_FILES)
        : [
            {
              source,
              problem: new ProblemError("The layer's folder is missing. Restore it, or mend `path` in your config."),
            },
          ]
    return { ...loadAll(disk, found, previous, env), foreign: false }
  })
}

/** The files of one place, in order of name. Nothing is read yet, so a place past the limit is refused quickly. */
function search(disk: Disk, root: string, place: ItemPlace, room: number): FoundFile[] {
  const found: FoundFile[] = []
  const visited = new Set<string>()
  const prefix = place.name.endsWith(":") ? place.name : `${place.name}/`
  let left = room

  function visit(inner: string, path: string, linked: boolean): void {
    const source = { ...place, name: inner ? prefix + inner : place.name, file: path }
    const wanted = !inner || place.dialect.files.test(inner)
    const kind = disk.stamp(path)?.kind
    try {
      if (kind !== "folder" && !wanted) return
      const real = linked ? confine(root, path) : path
      // Moving the target's folder leaves the target's own times as they were.
      if (linked && inner) disk.stamp(dirname(real))
      if (kind !== "folder") {
        refuseDisguise(root, path, real)
        found.push({ source })
      } else if (!visited.has(realPath(real))) {
        visited.add(realPath(real))
        walk(inner && `${inner}/`, path)
      }
    } catch (error) {
      const code = (error as NodeJS.ErrnoException).code
      if (!inner && (code === "ENOENT" || code === "ENOTDIR")) return
      found.push({
        source,
        problem: disk.explain(error),
        hidesItems: kind === "folder" && !(error instanceof ProblemError),
      })
    }
  }

  function walk(inner: string, folder: string): void {
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))
    for (const entry of entries) {
      // Editors keep locks and backups in hidden files.
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue
      if (--left < 0) return
      const [name, file] = [inner + entry.name, folder + sep + entry.name]
      if (entry.isDirectory() || entry.isSymbolicLink()) visit(name, file, entry.isSymbolicLink())
      else if (place.dialect.files.test(name)) found.push({ source: { ...place, name: prefix + name, file } })
    }
  }

  visit("", place.file, true)
  if (left >= 0) return found
  const problem = new ProblemError(
    "It goes past the limit of 20,000 files, so none of it was read. Move files out of it.",
  )
  return [{ source: place, problem, hidesItems: true }]
}

/** A link called `rule.md` must not carry a file such as `.env` into a prompt. */
function refuseDisguise(root: string, path: string, real: string): void {
  const text = basename(real) === basename(path) || /\.(?:mdc?|markdown|txt)$|rules$/i.test(real)
  if (text && !beneath(root, real)?.split("/").includes(".git")) return
  throw new ProblemError(
    "It is a link to something other than a rule file, so it was not read. Link to a Markdown file.",
  )
}

function loadAll(
  disk: Disk,
  found: FoundFile[],
  previous: RuleFolder | undefined,
  env: NodeJS.ProcessEnv,
): Pick<RuleFolder, "items" | "entries"> {
  const entries = new Map<string, LoadedFile>()
  for (const find of found)
    entries.set(find.source.name, load(disk, find, previous?.entries.get(find.source.name), env))
  const items = [...entries.values()].map((entry) => entry.item)
  return { entries, items: previous && sameMembers(previous.items, items) ? previous.items : items }
}

export function sameMembers<T>(a: readonly T[], b: readonly T[]): boolean {
  return a.length === b.length && a.every((member, at) => member === b[at])
}

function load(disk: Disk, find: FoundFile, old: LoadedFile | undefined, env: NodeJS.ProcessEnv): LoadedFile {
  const { source, hidesItems } = find
  const refused = (
    problem: ProblemError,
    salvaged: ReturnType<NonNullable<Dialect["salvage"]>> | undefined,
  ): LoadedFile => {
    const said = `\0${problem.message}${JSON.stringify(salvaged)}`
    return { said, item: old?.said === said ? old.item : brokenItem(source, problem, salvaged) }
  }
  if (find.problem)
    return refused(find.problem, hidesItems && source.dialect === waybill ? { requirement: "REQUIRED" } : {})

  const stamp = disk.stamp(source.file)
  if (old?.stamp && unchanged(old.stamp, stamp)) return old
  try {
    const said = readText(source.file, stamp)
    return { stamp, said, item: old?.said === said ? old.item : readItem(source, said, env) }
  } catch (error) {
    const opening = stamp?.kind === "file" ? readOpening(source.file) : ""
    // A file that can no longer be opened is as required as it last was.
    const salvaged = opening ? source.dialect.salvage?.(opening) : old && { requirement: old.item.requirement }
    return refused(disk.explain(error), salvaged)
  }
}
