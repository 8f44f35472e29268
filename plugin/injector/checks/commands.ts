import { patternOf } from "../../../candidates/checks/patterns.ts"
import { isInForce, rulesWithChecks } from "../../../candidates/checks/scope.ts"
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
  tellOfFaults(core, session, rules)
  const { commands } = readShell(command, core.host.directory, core.worktree)
  const forbidding = rules.filter((rule) =>
    checksOf(rule)
      .map(patternOf)
      .some(
        (pattern) =>
          pattern.fault === undefined && commands.some((each) => pattern.test(each.slice(0, pattern.longest))),
      ),
  )
  if (forbidding.length === 0) return
  // Only once a rule's paths count as touched can it be told whether something else keeps it out.
  for (const { name } of forbidding) session.touchedRules.add(name)
  const view = (await core.foresee(session))?.view
  const rule = view && forbidding.find((each) => isInForce(each, view))
  if (!rule) return
  session.journal.append({ type: "check", at: Date.now(), files: [], results: [{ item: rule.name, kind: "refused" }] })
  session.writes.step.isStopped = true
  throw new Stop(refusal(rule))
}
