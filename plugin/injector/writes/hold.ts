import { quoteNames } from "../../../candidates/contracts/briefs.ts"
import { isRequired } from "../../../candidates/parse/rule.ts"
import { itemNamesIn } from "../../../transport/plan.ts"
import { Stop } from "../../context.ts"
import type { ToolUse } from "../../host.ts"
import type { Core } from "../feature.ts"
import type { Session } from "../session.ts"
import { writtenBy } from "../signals/paths.ts"

/**
 * Throws `Stop` if a call would write a file whose rule the model has not had. A rule counts as sent only once a step
 * has carried it, so all the writes of one step are held. No later step is held for that rule. The step's later calls
 * may rest on the one that was held, as a removal does on a copy, so they wait too unless they only read.
 */
export async function holdWrite(core: Core, session: Session, use: ToolUse): Promise<void> {
  const { step, heldAt } = session.writes
  const { files, items } = await findLacking(core, session, use)
  const isBehindHold = step.isStopped && use.kind !== "read" && use.kind !== "script"
  if (items.length === 0 && !isBehindHold) return

  for (const rule of items) heldAt.set(rule, session.steps)
  if (items.length > 0) session.journal.append({ type: "hold", at: Date.now(), tool: use.name, files, items })
  step.isStopped = true
  // Both terminals draw an error calmly if it holds the words "specified a rule".
  const cause =
    items.length > 0
      ? `the team specified a rule for ${quoteNames(files)}, which you get now. Read it, then repeat this call, changed if the rule asks for that.`
      : "an earlier call of this step was not run, since the team specified a rule for it. If this one is still right, repeat this call."
  throw new Stop(`Not run yet: ${cause}${alreadyRun(step.finished.filter(({ id }) => id === use.id))}`)
}

/** The calls in a script all have its id. Repeating the whole script would do their work twice. */
function alreadyRun(calls: readonly ToolUse[]): string {
  const names = calls.map(({ name, writes }) => [name, ...writes].join(" "))
  return calls.length > 0 ? ` These calls of the script have run, so leave them out: ${quoteNames(names)}.` : ""
}

async function findLacking(core: Core, session: Session, use: ToolUse): Promise<Record<"files" | "items", string[]>> {
  const none = { files: [], items: [] }
  const { plan: sent, steps } = session
  if (!sent || (use.writes.length === 0 && use.command === undefined)) return none
  const written = writtenBy(use, core.host.directory, core.worktree)
  if (written.length === 0) return none
  session.addPaths(written)
  session.hostFiles.open(written)
  const next = await core.foresee(session)
  if (!next || next.plan === sent || next.view.settings.hold === "off") return none

  const { plan, view } = next
  const required = new Set(view.rules.filter(isRequired).map(({ name }) => name))
  const [had, coming] = [itemNamesIn(sent), itemNamesIn(plan)]
  const isLacking = (rule: string): boolean =>
    !had.has(rule) &&
    // A rule that loses to the budget is not worth the wait. A required one stops the next call, and the write with it.
    (required.has(rule) || (view.settings.hold === "all" && coming.has(rule))) &&
    (session.writes.heldAt.get(rule) ?? steps) === steps
  const lacking = written.map((file) => ({ file, rules: view.rulesFor(file).filter(isLacking) }))
  return {
    files: lacking.filter(({ rules }) => rules.length > 0).map(({ file }) => file),
    items: [...new Set(lacking.flatMap(({ rules }) => rules))],
  }
}
