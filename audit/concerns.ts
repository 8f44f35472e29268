// Which rules most need a person.
import { groupBy, sumOf } from "../workspace/lists.ts"
import { type RuleAccount, wasDue } from "./rules.ts"

/** The most pressing first. `unused`: it was sent, but never for a file that was written. */
export const CONCERNS = ["broken", "late", "costly", "unused", "reduced", "never due"] as const

export interface Concern {
  rule: RuleAccount
  kind: (typeof CONCERNS)[number]
  /** Its part of the tokens of all its repository's rules. */
  share: number
}

/** These keep a rule out by mistake. Any other gate does so because someone meant it to. */
const FAULTY = /^(?:broken|unreadable|damaged|missing_dependency)$/
const MEANT =
  /^(?:disabled|own_off|excluded|claude_off|masked|older_file|review_only|no_paths|other_machine|retired|superseded|decision_)/

export const isFaulty = ({ gate = "" }: RuleAccount): boolean => FAULTY.test(gate)

export const callsOf = ({ full, reduced, unproven }: RuleAccount): number => full + reduced + unproven

/** A large part of little is no concern, and neither is a small part of much. */
function isCostly(rule: RuleAccount, share: number): boolean {
  const each = rule.tokens / (callsOf(rule) || 1)
  return (share >= 0.5 && each >= 300) || (share >= 0.15 && each >= 2000)
}

/** Each rule once, under the most pressing concern that it gives. */
export function findConcerns(rules: readonly RuleAccount[], hasWrites: boolean): Concern[] {
  const byRepository = groupBy(rules, ({ repository }) => repository)
  const totals = new Map(Array.from(byRepository, ([name, own]) => [name, sumOf(own, ({ tokens }) => tokens)]))
  const weighed = rules.flatMap((rule) => {
    const share = rule.tokens / (totals.get(rule.repository) || 1)
    const weights = [
      rule.stopped + rule.broken.length + Number(isFaulty(rule)),
      rule.late.length,
      isCostly(rule, share) ? rule.tokens : 0,
      hasWrites && rule.dueBy.length > 0 && rule.wroteUnder === 0 ? rule.tokens : 0,
      rule.reduced + rule.absent,
      wasDue(rule) || MEANT.test(rule.gate ?? "") ? 0 : rule.gate === "dead_glob" ? 2 : 1,
    ]
    const at = weights.findIndex((weight) => weight > 0)
    const kind = CONCERNS[at]
    return kind ? { concern: { rule, kind, share }, at, weight: weights[at] ?? 0 } : []
  })
  return weighed.sort((a, b) => a.at - b.at || b.weight - a.weight).map(({ concern }) => concern)
}
