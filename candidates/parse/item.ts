import type { Requirement } from "../../compiler/types.ts"
import { ProblemError } from "../../workspace/problem.ts"
import type { Layer } from "../../workspace/settings.ts"
import { Fields } from "./fields.ts"
import { type Gate, gate } from "./gates.ts"
import { readHeader } from "./header.ts"

export type FormName = "full" | "summary" | "reference"

export type Activation = "always" | "paths" | "on-request" | "inactive"

/** What a file says about itself, in the same terms for every dialect. */
export interface Rule {
  activation: Activation
  globs?: readonly string[]
  /** A glob without a slash matches in the root folder alone. */
  rooted?: boolean
  agents?: readonly string[]
  models?: readonly string[]
  branches?: readonly string[]
  /** One binding that holds is enough. Otherwise all must. */
  anyBinding?: boolean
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
  problem?: ProblemError
}

export interface Dialect {
  name: string
  /** Where its files lie. Each is a folder, searched at any depth, or one file. */
  places: readonly string[]
  /** Whether a subfolder of the worktree can hold these places too. */
  nested?: boolean
  /** Which files of a folder are items. */
  files: RegExp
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
    const document = source.dialect.bare ? { fields: new Map(), body: text.trim() } : readHeader(text)
    const { body } = document
    const rule = source.dialect.read(new Fields(document), { name: source.name, body, env })
    const requirement = rule.requirement ?? (rule.activation === "on-request" ? "DISCRETIONARY" : "PREFERRED")
    return { ...rule, ...source, requirement, body, gate: rule.gate ?? (body ? undefined : gate("empty")) }
  } catch (error) {
    // Such as a stack overflow in the YAML parser.
    const problem =
      error instanceof ProblemError ? error : new ProblemError("The header cannot be understood. Simplify it.", 1)
    return brokenItem(source, problem, source.dialect.salvage?.(text))
  }
}

export function brokenItem(source: ItemPlace, problem: ProblemError, salvaged?: Partial<Rule>): Item {
  // The problem may quote the file, and a gate is recorded, so the gate only points at it.
  const own = { gate: problem.line ? gate("broken", `${problem.line}`) : gate("unreadable"), problem, broken: true }
  return { requirement: "PREFERRED", ...salvaged, ...source, ...own, activation: "inactive", body: "" }
}
