import type { Requirement } from "../compiler/types.ts"
import { Fault } from "./fault.ts"
import { Fields } from "./fields.ts"
import { readHeader } from "./header.ts"
import type { Activation, Layer } from "./types.ts"

export type FormName = "full" | "summary" | "reference"

/** Why an item stays out of a call. */
export interface Gate {
  kind: "scope" | "freshness" | "authority"
  reason: string
  /**
   * `idle`: it is not due. `withheld`: it is not for these readers, and its group stays out with it.
   * `blocked`: it is due and cannot go, so its group stays out too, and if it is required the call stops.
   */
  standing: "idle" | "withheld" | "blocked"
}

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
  fault?: Fault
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
export interface Source {
  /** Its path in the worktree, or `LAYER:PATH`. */
  name: string
  /** Absolute. */
  file: string
  /** The subfolder that it governs, with a final slash. Empty at the root and in a layer. */
  base: string
  layer: Layer | null
  dialect: Dialect
}

export interface Item extends Rule, Source {
  requirement: Requirement
  body: string
  /** The file or its header could not be understood. */
  broken?: boolean
}

export function idle(reason: string, kind: Gate["kind"] = "scope"): Gate {
  return { kind, reason, standing: "idle" }
}

export function isRequired(item: { requirement: Requirement }): boolean {
  return item.requirement === "MANDATORY" || item.requirement === "REQUIRED"
}

export function readItem(source: Source, text: string, env: NodeJS.ProcessEnv): Item {
  try {
    const document = source.dialect.bare ? { fields: new Map(), body: text.trim() } : readHeader(text)
    const { body } = document
    const rule = source.dialect.read(new Fields(document), { name: source.name, body, env })
    const requirement = rule.requirement ?? (rule.activation === "on-request" ? "DISCRETIONARY" : "PREFERRED")
    const gate = rule.gate ?? (body ? undefined : idle("it has no text"))
    return { ...rule, ...source, requirement, body, gate }
  } catch (error) {
    // Such as a stack overflow in the YAML parser.
    const fault = error instanceof Fault ? error : new Fault("The header cannot be understood. Simplify it.", 1)
    return brokenItem(source, fault, source.dialect.salvage?.(text))
  }
}

export function brokenItem(source: Source, fault: Fault, salvaged?: Partial<Rule>): Item {
  // The fault may quote the file, and a reason is recorded, so the reason only points at it.
  const where = fault.line === undefined ? "it could not be read" : `line ${fault.line} could not be understood`
  const gate: Gate = { kind: "scope", reason: `${where}, so its scope is unknown`, standing: "blocked" }
  return {
    requirement: "PREFERRED",
    ...salvaged,
    ...source,
    activation: "inactive",
    body: "",
    gate,
    fault,
    broken: true,
  }
}
