// Runs the rules' checks on what a step has written, records the results, and tells the model of each new breach.

import { type Breach, type Change, judgeChange } from "../../../candidates/checks/judge-change.ts"
import { followMoves } from "../../../candidates/checks/moves.ts"
import { faultsOf, startClock } from "../../../candidates/checks/patterns.ts"
import { checksOfFile, isInForce, rulesWithChecks } from "../../../candidates/checks/scope.ts"
import { isRequired, type Rule } from "../../../candidates/parse/rule.ts"
import type { View } from "../../../candidates/types.ts"
import type { CheckResult } from "../../../records/types.ts"
import { GONE } from "../../../workspace/file-digest.ts"
import { describeProblem } from "../../../workspace/problem.ts"
import type { Core } from "../feature.ts"
import type { Session } from "../session.ts"
import { addReview, hasReview } from "../writes/reviews.ts"
import type { WrittenFile } from "../writes/watch.ts"
import { isHidden, readChanges } from "./changes.ts"
import { recordResults, toResult } from "./results.ts"
import { idOfBreach } from "./state.ts"
import { breachMessage, MOST_TOLD, mayQuote, type Told, wholeRule } from "./words.ts"

/** A check that cannot run would otherwise look like one that finds nothing. */
export function tellOfFaults(
  core: Core,
  { id, told }: Session,
  rules: readonly Rule[],
  isOutOfTime: () => boolean,
): void {
  const fresh = rules
    .flatMap((rule) => faultsOf(rule, isOutOfTime))
    .map(describeProblem)
    .filter((words) => !told.has(words))
  for (const words of fresh) told.add(words)
  if (fresh[0]) core.tell(`${fresh[0]}\nRun \`waybill check\`.`, id)
}

export async function checkFiles(core: Core, session: Session, view: View, all: readonly WrittenFile[]): Promise<void> {
  const rules = rulesWithChecks(view.ruleSet.rules).filter((rule) => isInForce(rule, view))
  const checksOf = (rule: Rule, { spellings }: WrittenFile) => [
    ...new Set(spellings.flatMap((path) => checksOfFile(rule, path))),
  ]
  const isChecked = (written: WrittenFile): boolean => rules.some((rule) => checksOf(rule, written).length > 0)
  if (!all.some(isChecked)) return
  // A file that was deleted may have been moved here.
  const changes = followMoves(await readChanges(all.filter((each) => each.digest === GONE || isChecked(each))))
  const moved = new Set(changes.flatMap(({ movedFrom }) => movedFrom ?? []))
  const isOutOfTime = startClock()

  const told: Told[] = []
  const outcomes = changes.map((change) => {
    const { file, before, after, movedFrom, written } = change
    const [backwards, whole] = [
      { file, before: after, after: before },
      { ...change, before: "absent" as const },
    ]
    const results = rules.flatMap((rule): CheckResult[] => {
      const judge = (each: Change) => judgeChange(checksOf(rule, written), each, isOutOfTime)
      const idOf = ({ key }: Breach, path = file): string => idOfBreach(rule.name, path, key)
      const judged = judge(change)
      const fresh = judged?.breaches.filter((breach) => !session.checks.old.has(idOf(breach))) ?? []
      const isCarried = (breach: Breach): boolean =>
        session.checks.isOpen(rule.name, movedFrom ?? "", idOf(breach, movedFrom))
      const carried =
        movedFrom && session.checks.files.has(movedFrom) ? (judge(whole)?.breaches.filter(isCarried) ?? []) : []
      // What the change would break if it were taken back is what it has mended.
      const ended = movedFrom ? [] : [...new Set(judge(backwards)?.breaches.map((breach) => idOf(breach)))]
      if (!judged && ended.length === 0) return []
      told.push(...fresh.slice(0, 10_000).map((breach) => ({ ...breach, rule, written })))
      const replaced = moved.has(file) ? ended.length : fresh.length + (judged?.allowed.length ?? 0)
      return [
        toResult(rule, {
          kind: !judged ? "revisited" : judged.isComplete ? undefined : "unchecked",
          allowed: judged?.allowed.length,
          breaches: [...fresh, ...carried].map((breach) => ({ id: idOf(breach), line: breach.line })),
          dropped: ended.slice(0, replaced),
          mended: ended.slice(replaced),
        }),
      ]
    })
    return { ...written, results }
  })
  recordResults(session, outcomes)
  tellOfFaults(core, session, rules, isOutOfTime)
  if (told.length > 0) await tell(session, told)
}

async function tell(session: Session, all: readonly Told[]): Promise<void> {
  const told = all.toSorted((a, b) => Number(isRequired(b.rule)) - Number(isRequired(a.rule)))
  const named = told.slice(0, MOST_TOLD)
  for (const rule of new Set(named.map((each) => each.rule))) {
    const isWanted = rule.activation === "on-request" && mayQuote(rule)
    if (isWanted && !hasReview(session, wholeRule(rule))) addReview(session, "rule", wholeRule(rule))
  }
  const hidden = new Set<WrittenFile>()
  for (const written of new Set(named.map((each) => each.written))) if (await isHidden(written)) hidden.add(written)
  addReview(session, "breach", breachMessage(told, hidden))
}
