// The calls that a project's files can bring about: which are stopped, which lose text, and which costs most.

import type { Caller, Inspection } from "../../candidates/inspection.ts"
import { type Item, isRequired } from "../../candidates/parse/item.ts"
import type { FileMatches } from "../../candidates/select/file-matches.ts"
import { DELIMITER_TOKENS, openingLead } from "../../transport/block.ts"
import { explainAll, splitId } from "../../transport/explain.ts"
import { type Payload, toOpening, unbounded } from "../../transport/payload.ts"
import { groupBy } from "../../workspace/lists.ts"
import { callersOf, describeCall, USUAL_CALLER } from "./callers.ts"
import { type Finding, findingIn, hasKey } from "./finding.ts"

/** Any tag costs the same. */
const TAG = "0".repeat(16)
const FRAME = DELIMITER_TOKENS + openingLead(TAG).tokens
/** After so many calls that are stopped, more would only repeat the news. */
const MOST_STOPPED = 200

/** The files that have the same path rules. Each group is one that was split off its parent by the rules in `added`. */
interface FileGroup {
  parent?: FileGroup
  added: readonly Item[]
  /** No call for it can need more. */
  most: number
  file?: string
}

export interface Cost {
  path: string | null
  tokens: number
  rules: string[]
}

export class Calls {
  readonly #inspection: Inspection
  readonly #files: readonly string[]
  readonly #matches: FileMatches
  readonly #items: readonly Item[]
  readonly #byName: ReadonlyMap<string, Item>
  readonly #all: FileGroup[]

  constructor(inspection: Inspection, files: readonly string[], matches: FileMatches) {
    this.#inspection = inspection
    this.#files = files
    this.#matches = matches
    this.#items = inspection.items.filter(
      (item) => !item.gate && (item.dialect.name !== "host" || (item.base && isRequired(item))),
    )
    this.#byName = new Map(inspection.items.map((item) => [item.name, item]))
    this.#all = this.#groups(this.#items)
  }

  /** Errors for the calls that would be stopped. Only required and linked items can stop one. */
  stopped(): Finding[] {
    const { linked, budget } = this.#inspection
    const strict = this.#items.filter((item) => isRequired(item) || linked.has(item))
    const isFragile = (item: Item): boolean => Boolean(linked.has(item) || item.verified || item.floor)
    const isAtRisk = (group: FileGroup): boolean =>
      !group.parent || group.most > budget || itemsOf(group).some((item) => isByPath(item) && isFragile(item))
    const found = new Map<string, Finding>()
    let stopped = 0
    for (const group of this.#groups(strict).filter(isAtRisk)) {
      for (const { caller, payload } of this.#compile(group)) {
        for (const finding of this.#explain(payload, describeCall(group.file, caller)))
          if (!found.has(finding.path)) found.set(finding.path, finding)
        if (payload.refusal && ++stopped >= MOST_STOPPED) return [...found.values()]
      }
    }
    const { refusal } = toOpening(this.#inspection.view(strict, USUAL_CALLER), TAG)
    const [first] = strict
    if (found.size > 0 || !first || !refusal?.enoughBudget) return [...found.values()]
    const message = `The required rules need ${number(refusal.enoughBudget)} tokens together, so a session that touches all their paths would be stopped. Raise \`budget\`, or shorten them.`
    return [findingIn(first, "warning", message)]
  }

  /** Warnings for the rules that lose text to the budget, each tried on the file where that is likeliest. */
  reduced(): Finding[] {
    const found = new Map<string, Finding>()
    const tried = new Set<readonly Item[]>()
    for (const group of this.#all.filter(({ most }) => most > this.#inspection.budget)) {
      const scopes = chainOf(group).map(({ added }) => added)
      if (group.parent && scopes.every((scope) => tried.has(scope))) continue
      for (const scope of scopes) tried.add(scope)
      for (const { caller, payload } of this.#compile(group)) {
        for (const { item: name, outcome, form } of payload.refusal ? [] : explainAll(payload.bundle.trace)) {
          const item = this.#byName.get(name)
          if (!item || found.has(name) || item.activation === "on-request" || !/^(?:reduced|outbid)$/.test(outcome))
            continue
          const fate = form ? `reduced to its ${form}` : "left out"
          const message = `It would be ${fate} ${describeCall(group.file, caller)}, since the rules do not all fit ${number(this.#inspection.budget)} tokens. Shorten or narrow them, or raise its \`priority\` or the \`budget\`.`
          found.set(name, findingIn(item, "warning", message))
        }
      }
    }
    return [...found.values()]
  }

  /** What the rules would take if the budget were no limit: at the start, and for the file that needs most. */
  costs(): { start: Cost; costliest: Cost } {
    // Copies and other agents' rules are in the bounds, so the highest bound need not be the highest cost.
    const [start, ...others] = this.#all.slice(0, 21).map((group): Cost => {
      const view = this.#inspection.view(itemsOf(group), USUAL_CALLER)
      const { tokens, items } = toOpening(unbounded(view), TAG).bundle
      return { path: group.file ?? null, tokens, rules: items.map(({ name }) => name) }
    }) as [Cost, ...Cost[]]
    return { start, costliest: others.reduce((most, each) => (each.tokens > most.tokens ? each : most), start) }
  }

  #compile(group: FileGroup): { caller: Caller; payload: Payload }[] {
    const due = itemsOf(group)
    return callersOf([...due, ...this.#inspection.linked]).map((caller) => ({
      caller,
      payload: toOpening(this.#inspection.view(due, caller), TAG),
    }))
  }

  #explain({ refusal, bundle }: Payload, call: string): Finding[] {
    // A file that cannot be read is an error already.
    if (!refusal || refusal.reason === "REQUIRED_SOURCE_UNAVAILABLE") return []
    const details = new Map(
      bundle.trace.map(({ id, detail, reason }) => [splitId(id).item, reason.endsWith("_ineligible") && detail]),
    )
    const needs = refusal.enoughBudget
      ? ` They need ${number(refusal.enoughBudget)} of ${number(bundle.budget)} tokens.`
      : ""
    return bundle.blocking.flatMap((name) => {
      const item = this.#byName.get(name) ?? this.#byName.get(splitId(name).item)
      const cause = item && details.get(item.name)
      const message = `Calls would be stopped ${call}: ${refusal.reason}${cause ? ` (${cause})` : ""}. ${refusal.remedy}.${needs}`
      return item
        ? findingIn(
            item,
            "error",
            message,
            hasKey(cause ? "verified" : refusal.enoughBudget ? "requirement" : "(?:depends.?on|group)"),
          )
        : []
    })
  }

  /** The group of a session's start, and then those of the files, the costliest first. */
  #groups(items: readonly Item[]): FileGroup[] {
    const split = (parent: FileGroup | undefined, added: readonly Item[], cost: number): FileGroup => ({
      parent,
      added,
      most: (parent?.most ?? FRAME) + cost,
    })
    const costOf = (own: readonly Item[]): number =>
      own.reduce(
        (sum, item) => sum + (this.#inspection.listing(item).tokens ?? 0) + Buffer.byteLength(item.name) + 40,
        0,
      )
    const always = items.filter((item) => !isByPath(item))
    const start = split(undefined, always, costOf(always))
    const groups = this.#files.map(() => start)
    for (const [files, added] of groupBy(items.filter(isByPath), (item) => this.#matches.of(item))) {
      const [children, cost] = [new Map<FileGroup, FileGroup>(), costOf(added)]
      for (const at of files) {
        const parent = groups[at] as FileGroup
        const child = children.get(parent) ?? split(parent, added, cost)
        children.set(parent, child)
        groups[at] = child
      }
    }
    for (const [at, group] of groups.entries()) if (group !== start) group.file ??= this.#files[at]
    return [start, ...[...new Set(groups)].filter((group) => group !== start).sort((a, b) => b.most - a.most)]
  }
}

const number = (value: number): string => value.toLocaleString("en")
const isByPath = ({ globs, base }: Item): boolean => Boolean(globs || base)

function chainOf(group: FileGroup): FileGroup[] {
  const chain: FileGroup[] = []
  for (let link: FileGroup | undefined = group; link; link = link.parent) chain.push(link)
  return chain
}

function itemsOf(group: FileGroup): Item[] {
  return chainOf(group).flatMap(({ added }) => added)
}
