import { dirname, join } from "node:path"
import { beneath } from "../../workspace/disk.ts"
import { packageFolder, userConfigFolder } from "../../workspace/folders.ts"
import {
  ConfigFile,
  type PluginListing,
  projectConfigPaths,
  userConfigPaths,
} from "../../workspace/opencode/config-file.ts"
import { UserError } from "../../workspace/problem.ts"
import { pathOnDisk } from "../../workspace/worktree.ts"
import { recognise, toSpec } from "./spec.ts"

/** The configs of one project or of the user, in the order that the hosts load them. */
export interface ConfigSet {
  files: ConfigFile[]
  /** Where a first entry is loaded first, and by both lines. */
  target: ConfigFile
  worktree?: string
}

export interface InitEdit {
  action: "added" | "updated" | "unchanged" | "removed" | "absent"
  file: string
  plugin: string | null
}

export function projectConfigs(worktree: string): ConfigSet {
  const files = projectConfigPaths(worktree).map((path) => new ConfigFile(path))
  const target = files.find((file) => file.entries().length > 0) ?? files.find((file) => file.exists) ?? files[0]
  return { files, target: target as ConfigFile, worktree }
}

export function userConfigs(): ConfigSet {
  const files = userConfigPaths("v1").map((path) => new ConfigFile(path))
  // Here V1 keeps only the last list, so a new one would hide the user's plugins or be hidden by them.
  const own = files.filter(({ path }) => dirname(path) === userConfigFolder())
  const readByBoth = own.slice(-2)
  const target = own.findLast((file) => file.list("plugin")) ?? readByBoth.find((file) => file.exists) ?? readByBoth[0]
  return { files, target: target as ConfigFile }
}

export const isOurs =
  (file: ConfigFile, given?: string) =>
  ({ spec }: PluginListing): boolean =>
    spec === given || recognise(spec, dirname(file.path)) !== undefined

function findOurs(files: ConfigFile[], given?: string): (PluginListing & { file: ConfigFile })[] {
  const all = files.flatMap((file) => file.entries().map((entry) => ({ ...entry, file })))
  return all.filter((entry) => isOurs(entry.file, given)(entry))
}

/** Leaves one entry, first in the target's list. One that is there keeps its options and, if it loads, its spelling. */
export function addPlugin({ files, target, worktree }: ConfigSet, given?: string): InitEdit {
  const base = dirname(target.path)
  const asked = given === undefined ? undefined : toSpec(given, base, worktree)
  const found = findOurs(files, asked)
  const kept = found.find(({ spec, file }) => recognise(spec, dirname(file.path)) === "loads")
  const spec =
    asked ??
    (kept ? respell(kept.spec, dirname(kept.file.path), base, worktree) : toSpec(packageFolder(), base, worktree))
  const change = { file: target.path, plugin: spec }
  if (found.length === 1 && found[0]?.file === target && found[0].first && found[0].spec === spec) {
    return { action: "unchanged", ...change }
  }

  const options = new Set(found.flatMap((entry) => entry.options ?? []))
  if (options.size > 1) {
    const places = [...new Set(found.map(({ file }) => file.path))].join(" and ")
    throw new UserError(`Waybill is listed with different options in ${places}. Keep one entry and run this again.`)
  }
  for (const file of files) file.removeAll(isOurs(file, asked), false)
  target.addFirst(spec, [...options][0])
  // The target goes first, so that a failure to write cannot lose the entry.
  for (const file of changedAmong([...new Set([target, ...files])], worktree)) file.save()
  return { action: found.length > 0 ? "updated" : "added", ...change }
}

/** A relative path means something else in another folder. */
function respell(spec: string, from: string, to: string, worktree?: string): string {
  return from !== to && spec.startsWith(".") ? toSpec(join(from, spec), to, worktree) : spec
}

export function removePlugin({ files, target, worktree }: ConfigSet, given?: string): InitEdit {
  const asked = given === undefined ? undefined : toSpec(given, dirname(target.path), worktree)
  const [found] = findOurs(files, asked)
  for (const file of files) file.removeAll(isOurs(file, asked), true)
  for (const file of changedAmong(files, worktree)) file.save()
  return { action: found ? "removed" : "absent", file: (found?.file ?? target).path, plugin: found?.spec ?? null }
}

/** The files that are to be saved. Throws if a link in the worktree would have one written outside it. */
export function changedAmong(files: readonly ConfigFile[], worktree: string | undefined): ConfigFile[] {
  const changed = files.filter((file) => file.changed)
  const outside = worktree && changed.find(({ path }) => beneath(worktree, pathOnDisk(path)) === undefined)
  if (!outside) return changed
  throw new UserError(
    `${outside.path} leads outside the worktree through a link, so it was left as it is. Replace the link, or run \`waybill init\` where it leads.`,
  )
}
