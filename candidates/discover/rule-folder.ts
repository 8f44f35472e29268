import { join, parse } from "node:path"
import {
  beneath,
  type Disk,
  isFolder,
  readOpening,
  readText,
  type Stamp,
  unchanged,
  watched,
} from "../../workspace/disk.ts"
import { expandHome, PROJECT_SETTINGS, userConfigFolder } from "../../workspace/folders.ts"
import { findPrivate, whyOutOfBounds } from "../../workspace/private-files.ts"
import { ProblemError, Warning } from "../../workspace/problem.ts"
import type { Layer, Source } from "../../workspace/settings.ts"
import { realPath } from "../../workspace/worktree.ts"
import { geminiFile } from "../parse/dialects/editors.ts"
import { agentsFile, anyTool, DIALECTS, host } from "../parse/dialects/index.ts"
import { opencodeRules } from "../parse/dialects/opencode-rules.ts"
import { waybill } from "../parse/dialects/waybill.ts"
import { gate } from "../parse/gates.ts"
import type { Dialect, RulePlace } from "../parse/rule.ts"
import { brokenRule, type Rule, readRule } from "../parse/rule.ts"
import { refusePrivate } from "./linked-files.ts"
import { findMisplaced } from "./misnamed.ts"
import type { FoundFile } from "./search.ts"
import { MAX_FILES, search, searchPlaces } from "./search.ts"
import { readRuleFolderNames } from "./subfolders.ts"
import { readGeminiNames } from "./tool-settings.ts"

const MAY_BE_REQUIRED = { requirement: "REQUIRED" } as const

/** The rules of the worktree's root, or of one subfolder, source or layer. */
export interface RuleFolder {
  /** The same array, with the same rules, for as long as their files are untouched. */
  rules: readonly Rule[]
  /** The subfolder is another repository or somebody else's code, and so is all beneath it. */
  foreign: boolean
  entries: ReadonlyMap<string, LoadedFile>
}

interface LoadedFile {
  stamp?: Stamp
  rule: Rule
}

/** `base` is a subfolder with a final slash, or empty for the root. */
export function watchWorktreeFolder(worktree: string, base: string, env: NodeJS.ProcessEnv): () => RuleFolder {
  return watched((disk, previous) => {
    const names = base ? readRuleFolderNames(disk, join(worktree, base.slice(0, -1))) : undefined
    const foreign = names === null
    const dialects = DIALECTS.filter(({ nested }) => !foreign && (!base || nested))
    const isThere = (first: string): boolean => names?.includes(first) ?? true
    const within = { name: base, file: join(worktree, base), base, layer: null }
    const all = searchPlaces(disk, worktree, within, dialects, isThere)
    const found = refusePrivate(disk, all, worktree, { root: worktree }, env)
    if (!base) found.push(...findGeminiFiles(disk, worktree, env))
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

/** A repository's settings could name any file, so each is held to what an include is. */
function findGeminiFiles(disk: Disk, worktree: string, env: NodeJS.ProcessEnv): FoundFile[] {
  const within = { name: "", file: worktree, base: "", layer: null }
  const found = searchPlaces(disk, worktree, within, [{ ...geminiFile, places: readGeminiNames(disk, worktree) }])
  const refused = findPrivate(
    disk,
    { root: worktree },
    found.flatMap(({ real }) => real ?? []),
    env,
  )
  return found.map((each) => {
    const cause = refused.get(each.real ?? "")
    return cause
      ? { ...each, problem: new Warning(`Gemini's settings name it, but it ${cause}`), holds: "nothing" }
      : each
  })
}

export function watchLayerFolder(layer: Layer, env: NodeJS.ProcessEnv): () => RuleFolder {
  const top = `${layer.name}:`
  const whole = { name: top, top, file: layer.path, base: "", layer, dialect: anyTool }
  const problem = new ProblemError(
    `The layer's folder ${layer.path} is missing. Restore it, or mend \`path\` at ${layer.entry}.`,
  )
  return watchFound(env, (disk) => {
    if (!disk.stamp(layer.path) || !isFolder(layer.path)) return [{ source: whole, problem, holds: "anything" }]
    const root = realPath(layer.path)
    const found = [...search(disk, root, whole, MAX_FILES), ...searchHidden(disk, root, whole)]
    return refusePrivate(disk, found, layer.path, { root }, env)
  })
}

/** What a package or a repository holds for people. */
const ABOUT_ITSELF =
  /(?:^|\/)(?:readme|change(?:log|s)|history|licen[cs]e|notice|contributing|code_of_conduct|security)(?:\.\w+)?$/i
const sourceFiles: Dialect = { ...anyTool, ignores: ABOUT_ITSELF }

/** A source's rules count as if they lay at the worktree's root. */
export function watchSourceFolder(
  worktree: string,
  { path, optional }: Source,
  env: NodeJS.ProcessEnv,
): () => RuleFolder {
  const whole = { name: path, top: `${path}/`, file: join(worktree, path), base: "", layer: null, dialect: sourceFiles }
  const refuse = (cause: string, holds: FoundFile["holds"]): FoundFile[] => {
    const problem = new (optional ? Warning : ProblemError)(
      `\`sources\` in ${PROJECT_SETTINGS} names it, but it ${cause}`,
    )
    return [{ source: whole, problem, holds: optional ? "nothing" : holds }]
  }
  return watchFound(env, (disk) => {
    const [kind, source] = [disk.stamp(whole.file)?.kind, realPath(whole.file)]
    const cause = kind === "file" ? "is no folder. Mend the path." : whyOutOfBounds(worktree, source)
    if (cause) return refuse(cause, kind === "file" || beneath(worktree, source) ? "nothing" : "anything")
    const inside = { ...whole, name: whole.top }
    const hidden = searchHidden(disk, worktree, inside)
    // One that is laid out as a project has documents too, which are no rules.
    const found =
      hidden.length > 0
        ? [...hidden, ...searchPlaces(disk, worktree, inside, PLAIN)]
        : search(disk, worktree, whole, MAX_FILES)
    if (found.length === 0) return refuse(MISSING_SOURCE, "anything")
    return refusePrivate(disk, found, whole.file, { root: worktree, source }, env)
  })
}

const MISSING_SOURCE =
  "is missing or holds no rule. Run `npm install` or `git submodule update --init`, or mend the path. Calls go on without a source that is marked `optional`."

const PLAIN = DIALECTS.filter(({ bare, places }) => bare && !places[0]?.startsWith(".")).map((dialect) =>
  dialect === host ? agentsFile : dialect,
)

/** The rule folders that tools keep in the home folder. */
export function watchHomeFolders(env: NodeJS.ProcessEnv): () => RuleFolder {
  const home = expandHome("~/", env)
  const layer: Layer = { name: "~", kind: "personal", path: home, projects: "all" }
  const places = [
    { dialect: opencodeRules, place: ".config/opencode/rules", file: join(userConfigFolder(env), "rules") },
    ...DIALECTS.flatMap((dialect) =>
      (dialect.homePlaces ?? []).map((place) => ({ dialect, place, file: join(home, place) })),
    ),
  ]
  // They are the user's own, and often links into a repository of dotfiles, wherever that lies.
  const { root } = parse(home)
  return watchFound(env, (disk) =>
    places.flatMap(({ dialect, place, file }) => {
      const found = search(disk, root, { name: `~:${place}`, file, base: "", layer, dialect }, MAX_FILES)
      return found.length === 0 ? [] : refusePrivate(disk, found, file, { root }, env)
    }),
  )
}

function searchHidden(disk: Disk, root: string, within: Omit<RulePlace, "dialect">): FoundFile[] {
  return searchPlaces(disk, root, within, DIALECTS, (first) => first.startsWith("."))
}

function watchFound(env: NodeJS.ProcessEnv, find: (disk: Disk) => FoundFile[]): () => RuleFolder {
  return watched((disk, previous) => ({ ...loadAll(disk, find(disk), previous, env), foreign: false }))
}

function loadAll(
  disk: Disk,
  found: FoundFile[],
  previous: RuleFolder | undefined,
  env: NodeJS.ProcessEnv,
): Pick<RuleFolder, "rules" | "entries"> {
  const entries = new Map<string, LoadedFile>()
  for (const find of found) {
    const { name } = find.source
    if (!entries.has(name)) entries.set(name, load(disk, find, previous?.entries.get(name), env))
  }
  const read = Array.from(entries.values(), ({ rule }) => rule)
  const rules = read.map((rule) => (isReplaced(rule, read) ? asReplaced(rule) : rule))
  return { entries, rules: previous && sameMembers(previous.rules, rules) ? previous.rules : rules }
}

function isReplaced({ dialect: { yieldsTo, places }, name }: Rule, all: readonly Rule[]): boolean {
  if (!yieldsTo) return false
  const folder = name.slice(0, Math.max(...places.map((place) => name.lastIndexOf(place))))
  return all.some((other) => yieldsTo.some((place) => `${other.name}/`.startsWith(`${folder}${place}/`)))
}

function asReplaced(rule: Rule): Rule {
  const { tool, yieldsTo = [] } = rule.dialect
  return { ...rule, activation: "inactive", gate: gate("older_file", tool, yieldsTo.join(" or ")) }
}

function sameMembers<T>(a: readonly T[], b: readonly T[]): boolean {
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
    return { rule: brokenRule(source, cause, salvaged) }
  }
  if (problem) return refuse(problem)
  if (old?.stamp && unchanged(old.stamp, stamp)) return old
  let text: string
  try {
    text = readText(source.file, stamp)
  } catch (error) {
    return refuse(disk.explain(error))
  }
  return { stamp, rule: readRule(source, text, env) }
}
