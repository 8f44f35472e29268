import type { View } from "../../candidates/types.ts"
import { check } from "../../compiler/check.ts"
import { render } from "../../compiler/render.ts"
import type { Candidate, Violation } from "../../compiler/types.ts"
import { toInput } from "../../transport/payload.ts"
import { type Choice, isEligible } from "./arms.ts"
import { nameOf } from "./pool.ts"

/** What the checker holds against an arm's choice of rules, in the task's true world. */
export function violationsOf(choices: readonly Choice[], view: View, repository: string): Violation[] {
  const byContent = new Map(view.candidates.filter(isEligible).map((each) => [each.content, each]))
  const gated = new Map(view.candidates.filter((each) => !isEligible(each)).map((each) => [each.source_ref, each]))
  const candidateOf = ({ checkout, rule, content }: Choice): Candidate | undefined =>
    byContent.get(content) ?? (checkout.repository === repository ? gated.get(rule.name) : undefined)
  const claim = {
    admitted: choices.map((choice) => candidateOf(choice)?.candidate_id ?? nameOf(choice)),
    text: render(choices.flatMap((choice) => candidateOf(choice) ?? [])).text,
    tokens: 0,
  }
  // An arm claims no cost. The checker works it out itself, and holds that against the budget.
  return check(toInput(view), claim).filter(({ kind }) => kind !== "wrong_cost")
}
