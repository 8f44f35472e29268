import { sumOf } from "../../workspace/lists.ts"
import { idOf, memoByKey, memoByObject } from "../../workspace/memo.ts"
import type { Contract } from "../contracts/files.ts"
import { gate } from "../parse/gates.ts"
import type { Rule } from "../parse/rule.ts"
import type { Addition, Facts, RuleSet, View } from "../types.ts"
import { budgetFor } from "./budget.ts"
import { costOf } from "./candidates.ts"
import { dropDuplicates, passToCarriers } from "./duplicates.ts"
import { findGate } from "./eligibility.ts"
import { withinAllowance } from "./hints.ts"
import { applyLinks, type Gates } from "./links.ts"
import { narrow } from "./narrow.ts"
import { findTouched } from "./touched.ts"
import { type Judgement, toView } from "./view.ts"

/** Most calls are judged as the one before was. They get the same view, which the plan need not compile again. */
const views = memoByKey<View>(8)

const RETIRED = gate("paths_retired")

const narrowed = memoByObject((whole: RuleSet) => memoByObject((contract: Contract) => narrow(whole, contract)))

/** What a call may be sent, and why the rest stays out. Throws a ContractError if its contract cannot be kept. */
export function judge(whole: RuleSet, facts: Facts): View {
  const ruleSet = facts.bound ? narrowed(whole)(facts.bound.contract) : whole
  const { rules, settings } = ruleSet
  const touched = findTouched(rules, facts)
  const gates: Gates = new Map()
  /** The rules that only a hint speaks for, each with the gate that it has otherwise. */
  const offered: Gates = new Map()
  for (const rule of rules) {
    const found = findGate(rule, facts, settings, touched.due.has(rule))
    const isUntouched = found?.code === "paths"
    const own = isUntouched && touched.retired.has(rule) ? RETIRED : found
    const isOffered = isUntouched && touched.hinted.has(rule) && !findGate(rule, facts, settings, true)
    if (own) (isOffered ? offered : gates).set(rule, own)
  }
  applyLinks(rules, gates)
  dropDuplicates(ruleSet, gates, { offered, sent: facts.sent })
  const pointers = passToCarriers(rules, gates, offered, touched, facts)
  const open = [...offered.keys()].filter((rule) => !gates.has(rule))
  const hinted = withinAllowance(open, facts.hinted ?? [], ruleSet)
  for (const [rule, own] of offered) if (!hinted.includes(rule)) gates.set(rule, own)

  const { branch, containing, onlyNestedRules } = facts
  const [budget, additions] = [budgetFor(settings, facts.window), [...(facts.additions ?? []), ...pointers]]
  const due = rules.filter((rule) => !gates.has(rule))
  // The order of touches changes at most steps, so it is left out where all must fit.
  const ranked = mayOverflow(due, additions, ruleSet, budget) ? due.filter((rule) => touched.due.has(rule)) : []
  const judgement: Judgement = {
    gates: rules.map((rule) => gates.get(rule)),
    hinted: hinted.map(({ name }) => name).sort(),
    ranks: ranked.map((rule) => [rule.name, { lately: touched.due.get(rule), isWritten: touched.written.has(rule) }]),
    budget,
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

/** No block's frame costs more, and at worst each item has one of its own. */
const MOST_FRAME = 100

function mayOverflow(due: readonly Rule[], additions: readonly Addition[], ruleSet: RuleSet, budget: number): boolean {
  const costs = [...due.map((rule) => costOf(rule, ruleSet)), ...additions.map(({ text }) => Buffer.byteLength(text))]
  return sumOf(costs, (cost) => cost + MOST_FRAME) > budget
}
