import { idOf, memoByKey, memoByObject } from "../../workspace/memo.ts"
import type { Contract } from "../contracts/files.ts"
import type { Rule } from "../parse/rule.ts"
import { rulesByPath } from "../parse/scope.ts"
import type { Facts, RuleSet, View } from "../types.ts"
import { budgetFor } from "./budget.ts"
import { dropDuplicates } from "./duplicates.ts"
import { findGate, type Touched } from "./eligibility.ts"
import { applyLinks, type Gates } from "./links.ts"
import { narrow } from "./narrow.ts"
import { type Judgement, toView } from "./view.ts"

/** Most calls are judged as the one before was. They get the same view, which the plan need not compile again. */
const views = memoByKey<View>(8)

const narrowed = memoByObject((whole: RuleSet) => memoByObject((contract: Contract) => narrow(whole, contract)))

/** What a call may be sent, and why the rest stays out. Throws a ContractError if its contract cannot be kept. */
export function judge(whole: RuleSet, facts: Facts): View {
  const ruleSet = facts.bound ? narrowed(whole)(facts.bound.contract) : whole
  const { rules, settings } = ruleSet
  const touched = findTouched(rules, facts)
  const gates: Gates = new Map()
  for (const rule of rules) {
    const gate = findGate(rule, facts, settings, touched)
    if (gate) gates.set(rule, gate)
  }
  applyLinks(rules, gates)
  dropDuplicates(ruleSet, gates, touched)

  const { branch, additions, containing, onlyNestedRules } = facts
  const judgement: Judgement = {
    gates: rules.map((rule) => gates.get(rule)),
    budget: budgetFor(settings, facts.window),
    branch,
    additions,
    containing,
    onlyNestedRules,
  }
  return views(`${idOf(ruleSet)} ${keyOf(judgement)}`, () => toView(ruleSet, judgement, whole))
}

/** Most gates say only that a rule's own paths are untouched, so their words are left out. */
function keyOf({ gates, ...rest }: Judgement): string {
  return JSON.stringify([rest, gates.map((gate) => (gate?.code === "paths" && !gate.also ? 0 : gate))])
}

function findTouched(rules: readonly Rule[], { paths, touchedRules }: Facts): Touched {
  const touched = new Map(rules.filter(({ name }) => touchedRules?.has(name)).map((rule) => [rule, -1]))
  for (const [at, path] of [...paths].entries())
    for (const rule of rulesByPath(rules)(path)) if (!touched.has(rule)) touched.set(rule, at)
  return touched
}
