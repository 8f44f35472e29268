import type { Requirement } from "../../compiler/types.ts"
import { Hint, ProblemError } from "../../workspace/problem.ts"
import type { Layer } from "../../workspace/settings.ts"
import { type Check, readChecks } from "./checks.ts"
import { Fields } from "./fields.ts"
import { type Gate, gate } from "./gates.ts"
import { type Document, readHeader } from "./header.ts"
import { findLeftover, refuseLeftovers } from "./leftovers.ts"
import { findIncludes, withoutComments } from "./markdown.ts"
import { findStrayKeys } from "./stray-keys.ts"

export type FormName = "full" | "summary" | "reference"

export type Activation = "always" | "paths" | "conditional" | "on-request" | "inactive"

/** What opencode-rules can ask of a session, beyond its paths. One entry of a list is enough. */
export interface Conditions {
  keywords?: readonly string[]
  commands?: readonly string[]
  tools?: readonly string[]
  projects?: readonly string[]
  /** Of a touched file that the globs match. */
  contains?: readonly string[]
}

/** A file that a rule names for inclusion, as written. */
export interface Include {
  path: string
  line: number
}

/** What a file says about itself, in the same terms for every dialect. */
export interface RuleHeader {
  activation: Activation
  globs?: readonly string[]
  globsLine?: number
  /** What its tool matches beyond the globs as written. */
  impliedGlobs?: readonly string[]
  conditions?: Conditions
  /** It waits until a file beneath it is read or written, since the host may send it at a read. */
  waitsForOpen?: boolean
  isPersonal?: boolean
  /** A glob without a slash matches in the root folder alone. */
  rooted?: boolean
  /** Its globs match in any letter case. */
  anyCase?: boolean
  agents?: readonly string[]
  models?: readonly string[]
  branches?: readonly string[]
  /** One binding that holds is enough. Otherwise all must. */
  anyBinding?: boolean
  /** It applies only because of this machine's system or environment. */
  needsMachine?: boolean
  requirement?: Requirement
  description?: string
  summary?: string
  floor?: FormName
  role?: string
  priority?: number
  dependsOn?: readonly string[]
  group?: string
  supersedes?: readonly string[]
  expires?: number
  readers?: readonly string[]
  /** Paths, each with the start of its SHA-256. */
  verified?: readonly (readonly [path: string, digest: string])[]
  transfer?: { from: string; edited: boolean; digest: string }
  /** Absent where it has none. */
  checks?: readonly Check[]
  /** Keeps it out of every call. */
  gate?: Gate
}

export interface Dialect {
  name: string
  /** Whose files they are, in messages. */
  tool: string
  /** Where its files lie. Each is a folder, searched at any depth, or one file. */
  places: readonly string[]
  /** Those in the home folder, whose rules go in every project. */
  homePlaces?: readonly string[]
  /** Its tool reads these places only where those others hold nothing. */
  yieldsTo?: readonly string[]
  /** Whether a subfolder of the worktree can hold these places too. */
  nested?: boolean
  /** Which files of a folder are rules. */
  files: RegExp
  /** How such a file's name should end, if not in `.md`. */
  ending?: string
  /** Those that are known to be something else, whatever their names end with. */
  ignores?: RegExp
  /** The key that scopes a rule by path. */
  scopedBy?: string
  /** Its files have no header. */
  bare?: boolean
  /** How it includes files: `@path` from the file's own folder, or Kiro's `#[[file:path]]` from the root. */
  includes?: "at" | "kiro"
  /** How deep its includes go, if not four. */
  mostHops?: number
  hidesComments?: boolean
  /** Its tool reads files whose names begin with a dot too. */
  readsHidden?: boolean
  /** In a folder that may hold any tool's files: the dialect that this one is in, if it is another. */
  pick?(fields: Fields, name: string): Dialect | undefined
  read(fields: Fields, file: { name: string; base: string; body: string; env: NodeJS.ProcessEnv }): RuleHeader
  /** What still counts in a file that could not be understood. */
  salvage?(text: string): Partial<RuleHeader>
}

/** Where a rule lies, which no header can change. */
export interface RulePlace {
  /** Its path in the worktree, or `LAYER:PATH`. */
  name: string
  /** Absolute. */
  file: string
  /** The subfolder that it governs, with a final slash. Empty at the root and in a layer. */
  base: string
  /** What the names of its neighbours begin with, if it lies in a layer or a source. */
  top?: string
  layer: Layer | null
  dialect: Dialect
}

export interface Rule extends RuleHeader, RulePlace {
  requirement: Requirement
  body: string
  problems: readonly ProblemError[]
  includes?: readonly Include[]
  /** For an included file: the rule whose scope it has, and its own path in the worktree or layer. */
  included?: { by: string; path: string }
  /** The file or its header could not be understood. */
  broken?: boolean
  /** It is broken below its header, so it is known which calls it is for. */
  hasScope?: boolean
  /** The line of each key of its header, by `plainKey`. */
  lines?: Readonly<Record<string, number>>
  /** A contract gives it to the call, so it need not wait for a path to be touched. */
  handedOver?: boolean
}

export function isRequired(rule: { requirement: Requirement }): boolean {
  return rule.requirement === "MANDATORY" || rule.requirement === "REQUIRED"
}

/** The name by which settings and contracts know a rule. An included file goes with its rule. */
export function ownerName({ name, included }: Rule): string {
  return included?.by ?? name
}

const SECOND_HEADER =
  "A second header stands under the first. Waybill takes from it only what the first lacks, and other tools nothing. Join the two."

export function readRule(source: RulePlace, text: string, env: NodeJS.ProcessEnv): Rule {
  let readable: RuleHeader | undefined
  try {
    const document: Document = source.dialect.bare ? { fields: new Map(), body: text.trim() } : readHeader(text)
    const dialect = source.dialect.pick?.(new Fields(document), source.name) ?? source.dialect
    const fields = new Fields(document)
    const { body, includes } = readBody(dialect, document.body, text)
    const header = dialect.read(fields, { name: source.name, base: source.base, body, env })
    if (document.fields.size > 0 && !header.gate) readable = header
    refuseLeftovers(text)
    const requirement = header.requirement ?? (header.activation === "on-request" ? "DISCRETIONARY" : "PREFERRED")
    const checks = [...(header.checks ?? []), ...readChecks(fields)]
    const problems = findStrayKeys(fields, dialect, header.activation)
    if (document.second) problems.push(new Hint(SECOND_HEADER, document.second))
    const lines = Object.fromEntries(Array.from(document.fields, ([key, { line }]) => [key, line]))
    // The agent has no path to a layer's file, so it cannot be asked to read one.
    const isOutOfReach = source.layer && header.activation === "on-request"
    const closed = header.gate ?? (!body ? gate("empty") : isOutOfReach ? gate("out_of_reach") : undefined)
    return {
      ...header,
      ...source,
      dialect,
      requirement,
      body,
      includes,
      problems,
      lines,
      gate: closed,
      checks: checks.length > 0 ? checks : undefined,
    }
  } catch (error) {
    if (!(error instanceof ProblemError)) throw error
    if (!readable) return brokenRule(source, findLeftover(text) ?? error, source.dialect.salvage?.(text))
    return { ...brokenRule(source, error, readable), gate: gate("damaged", `${error.line}`), hasScope: true }
  }
}

/** A body as its tool would send it, and the files that it includes. `whole` is the text of its file. */
export function readBody(
  { includes: syntax, hidesComments }: Dialect,
  written: string,
  whole: string,
): Pick<Rule, "body" | "includes"> {
  const body = hidesComments ? withoutComments(written) : written
  const paths = syntax ? findIncludes(body, syntax) : []
  const lineOf = (path: string): number =>
    whole.slice(0, Math.max(0, whole.indexOf(`${syntax === "at" ? "@" : ""}${path}`))).split("\n").length
  return { body, includes: paths.length > 0 ? paths.map((path) => ({ path, line: lineOf(path) })) : undefined }
}

export function brokenRule(source: RulePlace, problem: ProblemError, salvaged?: Partial<RuleHeader>): Rule {
  // The problem may quote the file, and a gate is recorded, so the gate only points at it.
  const own = {
    gate: problem.line ? gate("broken", `${problem.line}`) : gate("unreadable"),
    problems: [problem],
    broken: true,
  }
  return { requirement: "PREFERRED", ...salvaged, ...source, ...own, activation: "inactive", body: "" }
}
