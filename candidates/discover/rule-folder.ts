import { join } from "node:path"
import { type Disk, isFolder, readOpening, readText, type Stamp, unchanged, watched } from "../../workspace/disk.ts"
import { ProblemError } from "../../workspace/problem.ts"
import type { Layer } from "../../workspace/settings.ts"
import { realPath } from "../../workspace/worktree.ts"
import { DIALECTS } from "../parse/dialects/index.ts"
import { waybill } from "../parse/dialects/waybill.ts"
import { brokenItem, type Item, readItem } from "../parse/item.ts"
import { findMisplaced } from "./misnamed.ts"
import type { FoundFile } from "./search.ts"
import { MAX_FILES, search } from "./search.ts"
import { readRuleFolderNames } from "./subfolders.ts"

const MAY_BE_REQUIRED = { requirement: "REQUIRED" } as const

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
    const own =
      foreign || names?.includes(".waybill") === false
        ? []
        : findMisplaced(disk, join(worktree, base, ".waybill"), !base)
    for (const [entry, problem] of own) {
      const name = `${base}.waybill/${entry}`
      found.push({
        source: { name, file: join(worktree, name), base, layer: null, dialect: waybill },
        problem,
        holds: "its header",
      })
    }
    return { ...loadAll(disk, found, previous, env), foreign }
  })
}

export function watchLayerFolder(layer: Layer, env: NodeJS.ProcessEnv): () => RuleFolder {
  return watched((disk, previous) => {
    const source = { name: `${layer.name}:`, file: layer.path, base: "", layer, dialect: waybill }
    const problem = new ProblemError("The layer's folder is missing. Restore it, or mend `path` in your config.")
    const found: FoundFile[] =
      disk.stamp(layer.path) && isFolder(layer.path)
        ? search(disk, realPath(layer.path), source, MAX_FILES)
        : [{ source, problem, holds: "anything" }]
    return { ...loadAll(disk, found, previous, env), foreign: false }
  })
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
  const { source, problem, holds = "its header" } = find
  const stamp = holds === "its header" ? disk.stamp(source.file) : undefined
  const refuse = (cause: ProblemError): LoadedFile => {
    const opening = holds === "its header" ? readOpening(source.file) : holds === "nothing" ? "" : undefined
    // Only our own dialect can require. Where none of it can be read, it may.
    const salvaged =
      opening === undefined ? source.dialect.salvage && MAY_BE_REQUIRED : source.dialect.salvage?.(opening)
    const said = `\0${cause.message}${JSON.stringify(salvaged)}`
    return { said, item: old?.said === said ? old.item : brokenItem(source, cause, salvaged) }
  }
  if (problem) return refuse(problem)
  if (old?.stamp && unchanged(old.stamp, stamp)) return old
  let said: string
  try {
    said = readText(source.file, stamp)
  } catch (error) {
    return refuse(disk.explain(error))
  }
  return { stamp, said, item: old?.said === said ? old.item : readItem(source, said, env) }
}
