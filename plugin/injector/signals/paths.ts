import { resolve } from "node:path"
import type { Touch } from "../../../records/types.ts"
import { beneath, isFolder } from "../../../workspace/disk.ts"
import { pathOnDisk, realPath, worktreesOf } from "../../../workspace/worktree.ts"
import type { ToolCall, Utterance } from "../../host.ts"
import { mentions } from "./mentions.ts"
import { readShell, type ShellFiles } from "./shell.ts"

// All but `placesOf` give paths relative to the worktree, in which a folder ends with a slash.

/** To name or change more at once, as a pasted log or a formatter does, shows no interest in any of them. */
export const FEW_FILES = 20

/** The worktree's files and folders that an utterance mentions, reads or edits. */
export function touchedBy(said: Utterance, directory: string, worktree: string): Map<string, Touch> {
  const { role, text, call, file, synthetic } = said
  const { named, reads, writes } = filesOf(call, directory, worktree)
  const mentioned = !call && role === "user" && !synthetic ? mentions(text, directory) : []
  const ways: [Touch, string[]][] = [
    ["hint", named],
    ["prompt", file ? [file, ...mentioned] : mentioned],
    ["read", reads],
    ["written", writes],
  ]
  const touched = new Map<string, Touch>()
  for (const [how, names] of ways) {
    const paths = inWorktree(names, directory, worktree)
    for (const path of paths) touched.set(path, path.endsWith("/") || names.length > FEW_FILES ? "hint" : how)
  }
  return touched
}

/** Those that a tool call reads as the host sees it, or changes. */
export function openedBy({ call }: Utterance, touched: ReadonlyMap<string, Touch>): string[] {
  return [...touched].flatMap(([path, how]) => (call?.name === "read" || how === "written" ? path : []))
}

/** Those that a tool call plainly changes. */
export function writtenBy(call: ToolCall, directory: string, worktree: string): string[] {
  return inWorktree(filesOf(call, directory, worktree).writes, directory, worktree)
}

function filesOf(call: ToolCall | undefined, directory: string, worktree: string): ShellFiles {
  const { named = [], reads = [], writes = [], command, workdir = "" } = call ?? {}
  if (command === undefined) return { named, reads, writes }
  const start = resolve(realPath(directory), workdir)
  const shell = readShell(command, start, worktree)
  return {
    named: [...named, ...(workdir ? [start] : []), ...shell.named],
    reads: [...reads, ...shell.reads],
    writes: [...writes, ...shell.writes],
  }
}

/** A path that a tool call names. */
export interface Place {
  /** Absolute, as the disk spells it. */
  path: string
  /** The worktree of this repository that it lies in, if any, and its path there. */
  root?: string
  file?: string
  /** The paths by which rules may know it. */
  spellings: string[]
  isFolder: boolean
  /** The call says that it will change it. */
  isTarget?: boolean
}

export function placesOf(call: ToolCall, directory: string, worktree: string): Place[] {
  const { named, writes } = filesOf(call, directory, worktree)
  const targets = locate(writes, directory, worktree).map((place) => ({ ...place, isTarget: true }))
  return [...locate(named, directory, worktree), ...targets]
}

function inWorktree(names: readonly string[], directory: string, worktree: string): string[] {
  const places = locate(names, directory, worktree)
  return [
    ...new Set(places.flatMap(({ spellings, isFolder }) => spellings.map((path) => path + (isFolder ? "/" : "")))),
  ]
}

/** The paths of a linked worktree count as the project's. */
function locate(names: readonly string[], directory: string, worktree: string): Place[] {
  const roots = names.length > 0 ? worktreesOf(worktree) : []
  const within = (path: string): Pick<Place, "root" | "file"> => {
    const root = roots.find((each) => beneath(each, path) !== undefined)
    return root ? { root, file: beneath(root, path) } : {}
  }
  return [...new Set(names)].map((name) => {
    const path = pathOnDisk(resolve(directory, name))
    const [given, real] = [within(resolve(directory, name)).file, within(path)]
    // A link gives a file two paths, and rules may name either. Another letter case is only a misspelling.
    const spellings = given?.toLowerCase() === real.file?.toLowerCase() ? [real.file] : [given, real.file]
    // The worktree itself, whose path is empty, is no signal.
    return { path, ...real, spellings: spellings.flatMap((each) => each || []), isFolder: isFolder(path) }
  })
}
