import type { Candidate, Requirement } from "../../compiler/types.ts"
import { memoByObject } from "../../workspace/memo.ts"
import type { Problem } from "../../workspace/problem.ts"
import { describeGate, type Gate } from "../parse/gates.ts"
import { findLinks, groupOf } from "../parse/links.ts"
import { isRequired, type Rule } from "../parse/rule.ts"
import { rulesByPath } from "../parse/scope.ts"
import type { Facts, RuleSet, View } from "../types.ts"
import { candidateId, candidatesOf, candidatesOfAddition, listingOf, type Rank } from "./candidates.ts"
import { carrierOf } from "./duplicates.ts"
import { isPersonal } from "./eligibility.ts"
import type { Gates } from "./links.ts"
import { describeStop } from "./stops.ts"

/** All that judging has settled for one call. It is plain data, so two calls can be compared by it. */
export interface Judgement extends Pick<Facts, "branch" | "additions" | "containing" | "onlyNestedRules"> {
  budget: number
  /** In the order of the rules. */
  gates: readonly (Gate | undefined)[]
  hinted: readonly string[]
  ranks: readonly (readonly [rule: string, Rank])[]
}

const OPENED_BY_SESSION = /^(?:paths|paths_retired|unopened|keywords|commands|contains)$/
const STRENGTH: readonly Requirement[] = ["DISCRETIONARY", "PREFERRED", "REQUIRED", "MANDATORY"]

const listingsOf = memoByObject((ruleSet: RuleSet) => ruleSet.rules.map((rule) => listingOf(rule, ruleSet)))

const unscopedOf = memoByObject((rules: readonly Rule[]) => rules.filter(({ globs, base }) => !globs && !base))

/** `whole` is the set before a contract narrowed it. */
export function toView(ruleSet: RuleSet, judgement: Judgement, whole: RuleSet): View {
  const [{ rules }, { budget, branch, containing, hinted, additions = [] }] = [ruleSet, judgement]
  const links = findLinks(rules)
  const gates: Gates = new Map()
  for (const [at, gate] of judgement.gates.entries()) if (gate) gates.set(rules[at] as Rule, gate)

  const carrier = (rule: Rule): Rule | undefined => carrierOf(rule, rules, gates)
  const ranks = new Map<string, Rank>([...judgement.ranks, ...hinted.map((name) => [name, { isHint: true }] as const)])
  const isBlocking = (rule: Rule): boolean => isRequired(rule) && gates.get(rule)?.effect === "blocked"

  // An id without a candidate makes the compiler refuse.
  const unreadable = new Set(rules.filter((rule) => rule.broken && isBlocking(rule)))
  const groups = strongestInGroups(rules, gates)
  const dependencyIds = (rule: Rule): string[] =>
    (gates.has(rule) ? [] : (links.dependencies.get(rule) ?? []))
      .map(carrier)
      .flatMap((needed) => (needed && needed !== rule && !unreadable.has(needed) ? candidateId(needed) : []))

  const candidates: Candidate[] = []
  for (const rule of rules) {
    if (unreadable.has(rule)) continue
    const group = gates.get(rule)?.effect === "idle" ? undefined : groupOf(rule)
    for (const candidate of candidatesOf(rule, gates.get(rule), ruleSet, ranks.get(rule.name))) {
      if (!group && !rule.dependsOn) candidates.push(candidate)
      else {
        const linked = {
          depends_on: [...new Set(dependencyIds(rule))],
          group_id: group ?? null,
          group_required: !!group,
        }
        candidates.push({ ...candidate, ...linked, requirement: groups.get(group) ?? candidate.requirement })
      }
    }
  }
  return {
    candidates: [...candidates, ...additions.flatMap(candidatesOfAddition)],
    additions: additions.map(({ name }) => name),
    hinted,
    first: judgement.ranks.flatMap(([name, { isWritten }]) => (isWritten ? name : [])),
    gates: new Map(Array.from(gates, ([rule, { code }]) => [rule.name, code])),
    requiredIds: [...Array.from(unreadable, candidateId), ...ruleSet.brokenSettings.map((path) => `${path}#full`)],
    budget,
    branch,
    containing,
    problems: [...ruleSet.problems, ...ruleSet.deadGlobs, ...links.problems, ...heldBack(gates)],
    rules: listingsOf(ruleSet),
    settings: ruleSet.settings,
    ruleSet: whole,
    describeStop: (name) => describeStop(name, ruleSet, gates),
    sharingMatters: rules.some((rule) => rule.readers || isPersonal(rule)),
    // Without an opening that announces supplements, a subfolder's first rule would cost the session its cache.
    mayGrow:
      judgement.onlyNestedRules ||
      [...gates.values()].some(({ code }) => OPENED_BY_SESSION.test(code)) ||
      rules.some(mayBeBroken),
    toolsMatter: rules.some((rule) => rule.conditions?.tools && !rule.gate),
    rulesFor: (path) =>
      [...unscopedOf(rules), ...rulesByPath(rules)(path)]
        .filter((rule) => rule.activation !== "on-request")
        .flatMap((rule) => carrier(rule) ?? [])
        .filter((rule) => !gates.has(rule) || isBlocking(rule))
        .map(({ name }) => name),
  }
}

/** The model is told of a breach in a supplement. */
const mayBeBroken = ({ checks = [], gate }: Rule): boolean =>
  !gate && checks.some(({ key }) => key !== "forbid_command")

/** A group goes whole, so it is as required as its strongest member that is due. */
function strongestInGroups(rules: readonly Rule[], gates: Gates): Map<string | undefined, Requirement> {
  const groups = new Map<string | undefined, Requirement>()
  for (const rule of rules) {
    const [group, effect] = [groupOf(rule), gates.get(rule)?.effect]
    if (!group || effect === "idle") continue
    const own = effect === "withheld" ? "DISCRETIONARY" : rule.requirement
    const sofar = groups.get(group) ?? own
    groups.set(group, STRENGTH.indexOf(own) > STRENGTH.indexOf(sofar) ? own : sofar)
  }
  return groups
}

/** A required rule that applies to the work and still stays out is never passed over in silence. */
function heldBack(gates: Gates): Problem[] {
  return [...gates].flatMap(([rule, gate]) => {
    const isMissed = isRequired(rule) && !rule.broken && gate.effect !== "idle"
    const isNamed = rule.handedOver && ["agents", "models", "branches"].includes(gate.code)
    const lead = isMissed ? "It is required, but" : isNamed && "A contract names it, but it"
    return lead
      ? { path: rule.name, severity: "warning" as const, message: `${lead} stays out (${describeGate(gate)}).` }
      : []
  })
}
