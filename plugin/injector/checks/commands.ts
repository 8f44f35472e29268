import { patternOf, startClock } from "../../../candidates/checks/patterns.ts"
import { isInForce, rulesWithChecks } from "../../../candidates/checks/scope.ts"
import type { Check } from "../../../candidates/parse/checks.ts"
import type { Rule } from "../../../candidates/parse/rule.ts"
import { Stop } from "../../context.ts"
import type { ToolUse } from "../../host.ts"
import type { Core } from "../feature.ts"
import type { Session } from "../session.ts"
import { readShell } from "../signals/shell.ts"
import { tellOfFaults } from "./files.ts"
import { refusal } from "./words.ts"

const checksOf = ({ checks = [] }: Rule) => checks.filter(({ key }) => key === "forbid_command")

/** Throws `Stop` for a command that a rule forbids. A command need not name the rule's files for that. */
export async function refuseCommand(core: Core, session: Session, { command }: ToolUse): Promise<void> {
  const rules = rulesWithChecks(session.lastGood?.rules ?? []).filter((rule) => checksOf(rule).length > 0)
  if (command === undefined || rules.length === 0) return
  const { commands } = readShell(command, core.host.directory, core.worktree)
  const isOutOfTime = startClock()
  const isMet = (check: Check): boolean => {
    const pattern = isOutOfTime() ? undefined : patternOf(check)
    if (!pattern || pattern.fault !== undefined) return false
    return commands.some((each) => !isOutOfTime() && pattern.test(each.slice(0, pattern.longest)))
  }
  const forbidding = rules.filter((rule) => checksOf(rule).some(isMet))
  if (isOutOfTime()) core.tell("A command was not checked, since the rules' patterns took over a second.", session.id)
  tellOfFaults(core, session, rules, isOutOfTime)
  if (forbidding.length === 0) return
  // Only once a rule's paths count as touched can it be told whether something else keeps it out.
  session.touches.addRules(forbidding.map(({ name }) => name))
  const view = (await core.foresee(session))?.view
  const rule = view && forbidding.find((each) => isInForce(each, view))
  if (!rule) return
  session.journal.append({ type: "check", at: Date.now(), files: [], results: [{ item: rule.name, kind: "refused" }] })
  session.writes.step.isStopped = true
  throw new Stop(refusal(rule))
}
