import { sumOf } from "../../workspace/lists.ts"
import { isRequired, type Rule } from "../parse/rule.ts"
import type { RuleSet } from "../types.ts"
import { costOf, relevanceOf } from "./candidates.ts"

/** In tokens: all that hints may bring between two folds. */
const ALLOWANCE = 1000

/** Those of the offered rules that fit beside what hints have `brought` already, and those that they have brought. */
export function withinAllowance(offered: readonly Rule[], brought: readonly string[], ruleSet: RuleSet): Rule[] {
  const isBrought = ({ name }: Rule): boolean => brought.includes(name)
  const cost = (rule: Rule): number => costOf(rule, ruleSet)
  let left = offered.length > 0 ? ALLOWANCE - sumOf(ruleSet.rules.filter(isBrought), cost) : 0
  return offered
    .toSorted((a, b) => Number(isRequired(b)) - Number(isRequired(a)) || relevanceOf(b) - relevanceOf(a))
    .filter((rule) => {
      if (isBrought(rule)) return true
      const fits = cost(rule) <= left
      if (fits) left -= cost(rule)
      return fits
    })
}
