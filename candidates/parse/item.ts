import type { Requirement } from "../../compiler/types.ts"
import { ProblemError } from "../../workspace/problem.ts"
import type { Layer } from "../../workspace/settings.ts"
import { Fields } from "./fields.ts"
import { type Gate, gate } from "./gates.ts"
import { readHeader } from "./header.ts"
import { refuseLeftovers } from "./leftovers.ts"
import { findStrayKeys } from "./stray-keys.ts"

export type FormName = "full" | "summary" | "reference"

export type Activation = "always" | "paths" | "on-request" | "inactive"

/** What a file says about itself, in the same terms for every dialect. */
export interface Rule {
  activation: Activation
  globs?: readonly string[]
  globsLine?: number
  /** A glob without a slash matches in the root folder alone. */
  rooted?: boolean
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
  /** Keeps it out of every call. */
  gate?: Gate
}

export interface Dialect {
  name: string
  /** Whose files they are, in messages. */
  tool: string
  /** Where its files lie. Each is a folder, searched at any depth, or one file. */
  places: readonly string[]
  /** Whether a subfolder of the worktree can hold these places too. */
  nested?: boolean
  /** Which files of a folder are items. */
  files: RegExp
  /** How such a file's name should end, if not in `.md`. */
  ending?: string
  /** Those that are known to be something else, whatever their names end with. */
  ignores?: RegExp
  /** The key that scopes a rule by path. */
  scopedBy?: string
  /** Its files have no header. */
  bare?: boolean
  read(fields: Fields, file: { name: string; body: string; env: NodeJS.ProcessEnv }): Rule
  /** What still counts in a file that could not be understood. */
  salvage?(text: string): Partial<Rule>
}

/** Where an item lies, which no header can change. */
export interface ItemPlace {
  /** Its path in the worktree, or `LAYER:PATH`. */
  name: string
  /** Absolute. */
  file: string
  /** The subfolder that it governs, with a final slash. Empty at the root and in a layer. */
  base: string
  layer: Layer | null
  dialect: Dialect
}

export interface Item extends Rule, ItemPlace {
  requirement: Requirement
  body: string
  problems: readonly ProblemError[]
  /** The file or its header could not be understood. */
  broken?: boolean
  /** A contract gives it to the call, so it need not wait for a path to be touched. */
  handedOver?: boolean
}

export function isRequired(item: { requirement: Requirement }): boolean {
  return item.requirement === "MANDATORY" || item.requirement === "REQUIRED"
}

export function readItem(source: ItemPlace, text: string, env: NodeJS.ProcessEnv): Item {
  try {
    refuseLeftovers(text)
    const document = source.dialect.bare ? { fields: new Map(), body: text.trim() } : readHeader(text)
    const { body } = document
    const fields = new Fields(document)
    const rule = source.dialect.read(fields, { name: source.name, body, env })
    const requirement = rule.requirement ?? (rule.activation === "on-request" ? "DISCRETIONARY" : "PREFERRED")
    const problems = findStrayKeys(fields, source.dialect, rule.activation)
    return { ...rule, ...source, requirement, body, problems, gate: rule.gate ?? (body ? undefined : gate("empty")) }
  } catch (error) {
    if (!(error instanceof ProblemError)) throw error
    return brokenItem(source, error, source.dialect.salvage?.(text))
  }
}

export function brokenItem(source: ItemPlace, problem: ProblemError, salvaged?: Partial<Rule>): Item {
  // The problem may quote the file, and a gate is recorded, so the gate only points at it.
  const own = {
    gate: problem.line ? gate("broken", `${problem.line}`) : gate("unreadable"),
    problems: [problem],
    broken: true,
  }
  return { requirement: "PREFERRED", ...salvaged, ...source, ...own, activation: "inactive", body: "" }
}
