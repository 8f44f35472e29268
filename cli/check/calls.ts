// The calls that a project's files can bring about: which are stopped, which lose text, and which costs most.

import { findLinks } from "../../candidates/parse/links.ts"
import { isRequired, type Rule } from "../../candidates/parse/rule.ts"
import { budgetFor } from "../../candidates/select/budget.ts"
import { listingOf } from "../../candidates/select/candidates.ts"
import { judge } from "../../candidates/select/judge.ts"
import type { View } from "../../candidates/types.ts"
import { openingLead } from "../../transport/block.ts"
import { explainAll, splitId } from "../../transport/explain.ts"
import { FRAME_TOKENS, type Payload, toOpening, unbounded } from "../../transport/payload.ts"
import { groupBy } from "../../workspace/lists.ts"
import { type Caller, callersOf, describeCall, USUAL_CALLER } from "./callers.ts"
import type { FileMatches } from "./file-matches.ts"
import { type Finding, findingIn, hasKey } from "./finding.ts"
import type { TeamRules } from "./team-rules.ts"

/** Any tag costs the same. */
const TAG = "0".repeat(9)
const FRAME = FRAME_TOKENS + openingLead(TAG).tokens
/** After so many calls that are stopped, more would only repeat the news. */
const MOST_STOPPED = 200

/** The files that have the same path rules. Each group is one that was split off its parent by the rules in `added`. */
interface FileGroup {
  parent?: FileGroup
  added: readonly Rule[]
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
  readonly budget: number
  readonly #team: TeamRules
  readonly #linked: ReadonlySet<Rule>
  readonly #files: readonly string[]
  readonly #matches: FileMatches
  readonly #rules: readonly Rule[]
  readonly #byName: ReadonlyMap<string, Rule>
  readonly #all: FileGroup[]

  constructor(team: TeamRules, files: readonly string[], matches: FileMatches) {
    const { rules, settings } = team.ruleSet
    this.budget = budgetFor(settings, team.facts.window)
    this.#team = team
    this.#linked = findLinks(rules).linked
    this.#files = files
    this.#matches = matches
    this.#rules = rules.filter(
      (rule) => !rule.gate && (rule.dialect.name !== "host" || (rule.base && isRequired(rule))),
    )
    this.#byName = new Map(rules.map((rule) => [rule.name, rule]))
    this.#all = this.#groups(this.#rules)
  }

  /** Errors for the calls that would be stopped. Only required and linked rules can stop one. */
  stopped(): Finding[] {
    const linked = this.#linked
    const strict = this.#rules.filter((rule) => isRequired(rule) || linked.has(rule))
    const isFragile = (rule: Rule): boolean => Boolean(linked.has(rule) || rule.verified || rule.floor)
    const isAtRisk = (group: FileGroup): boolean =>
      !group.parent || group.most > this.budget || rulesOf(group).some((rule) => isByPath(rule) && isFragile(rule))
    const found = new Map<string, Finding>()
    let stopped = 0
    for (const group of this.#groups(strict).filter(isAtRisk)) {
      for (const { caller, payload } of this.#compile(group)) {
        for (const finding of this.#explain(payload, describeCall(group.file, caller)))
          if (!found.has(finding.path)) found.set(finding.path, finding)
        if (payload.refusal && ++stopped >= MOST_STOPPED) return [...found.values()]
      }
    }
    const files = strict.filter(isByPath).map((rule) => this.#files[this.#matches.of(rule)[0] ?? -1])
    const { refusal } = toOpening(this.#view(strict, files, USUAL_CALLER), TAG)
    const [first] = strict
    if (found.size > 0 || !first || !refusal?.enoughBudget) return [...found.values()]
    const message = `The required rules need ${number(refusal.enoughBudget)} tokens together, so a session that touches all their paths would be stopped. Raise \`budget\`, or shorten them.`
    return [findingIn(first, "warning", message)]
  }

  /** Warnings for the rules that lose text to the budget, each tried on the file where that is likeliest. */
  reduced(): Finding[] {
    const found = new Map<string, Finding>()
    const tried = new Set<readonly Rule[]>()
    for (const group of this.#all.filter(({ most }) => most > this.budget)) {
      const scopes = chainOf(group).map(({ added }) => added)
      if (group.parent && scopes.every((scope) => tried.has(scope))) continue
      for (const scope of scopes) tried.add(scope)
      for (const { caller, payload } of this.#compile(group)) {
        for (const { item: name, outcome, form } of payload.refusal ? [] : explainAll(payload.bundle.trace)) {
          const rule = this.#byName.get(name)
          if (!rule || found.has(name) || rule.activation === "on-request" || !/^(?:reduced|outbid)$/.test(outcome))
            continue
          const fate = form ? `reduced to its ${form}` : "left out"
          const message = `It would be ${fate} ${describeCall(group.file, caller)}, since the rules do not all fit ${number(this.budget)} tokens. Shorten or narrow them, or raise its \`priority\` or the \`budget\`.`
          found.set(name, findingIn(rule, "warning", message))
        }
      }
    }
    return [...found.values()]
  }

  /** What the rules would take if the budget were no limit: at the start, and for the file that needs most. */
  costs(): { start: Cost; costliest: Cost } {
    // Copies and other agents' rules are in the bounds, so the highest bound need not be the highest cost.
    const [start, ...others] = this.#all.slice(0, 21).map((group): Cost => {
      const view = this.#view(rulesOf(group), [group.file], USUAL_CALLER)
      const { tokens, items } = toOpening(unbounded(view), TAG).bundle
      return { path: group.file ?? null, tokens, rules: items.map(({ name }) => name) }
    }) as [Cost, ...Cost[]]
    return { start, costliest: others.reduce((most, each) => (each.tokens > most.tokens ? each : most), start) }
  }

  /** Only the rules that can matter are judged, so that a call costs no more for the others. */
  #view(due: readonly Rule[], files: readonly (string | undefined)[], caller: Caller): View {
    const { ruleSet, facts } = this.#team
    const rules = [...new Set([...due, ...this.#linked])]
    const paths = new Set(files.filter((file) => file !== undefined))
    return judge({ ...ruleSet, rules, problems: [], brokenSettings: [] }, { ...facts, ...caller, paths })
  }

  #compile(group: FileGroup): { caller: Caller; payload: Payload }[] {
    const due = rulesOf(group)
    return callersOf([...due, ...this.#linked]).map((caller) => ({
      caller,
      payload: toOpening(this.#view(due, [group.file], caller), TAG),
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
      const rule = this.#byName.get(name) ?? this.#byName.get(splitId(name).item)
      const cause = rule && details.get(rule.name)
      const message = `Calls would be stopped ${call}: ${refusal.reason}${cause ? ` (${cause})` : ""}. ${refusal.remedy}.${needs}`
      return rule
        ? findingIn(
            rule,
            "error",
            message,
            hasKey(cause ? "verified" : refusal.enoughBudget ? "requirement" : "(?:depends.?on|group)"),
          )
        : []
    })
  }

  /** The group of a session's start, and then those of the files, the costliest first. */
  #groups(rules: readonly Rule[]): FileGroup[] {
    const split = (parent: FileGroup | undefined, added: readonly Rule[], cost: number): FileGroup => ({
      parent,
      added,
      most: (parent?.most ?? FRAME) + cost,
    })
    const costOf = (own: readonly Rule[]): number =>
      own.reduce(
        (sum, rule) =>
          sum +
          (listingOf(rule, this.#team.ruleSet).tokens ?? 0) +
          Buffer.byteLength(rule.name + (rule.globs ?? rule.base)) +
          40,
        0,
      )
    const always = rules.filter((rule) => !isByPath(rule))
    const start = split(undefined, always, costOf(always))
    const groups = this.#files.map(() => start)
    for (const [files, added] of groupBy(rules.filter(isByPath), (rule) => this.#matches.of(rule))) {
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
const isByPath = ({ globs, base }: Rule): boolean => Boolean(globs || base)

function chainOf(group: FileGroup): FileGroup[] {
  const chain: FileGroup[] = []
  for (let link: FileGroup | undefined = group; link; link = link.parent) chain.push(link)
  return chain
}

function rulesOf(group: FileGroup): Rule[] {
  return chainOf(group).flatMap(({ added }) => added)
}
