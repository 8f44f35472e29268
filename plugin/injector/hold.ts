import { quoteNames } from "../../candidates/contracts/briefs.ts"
import { isRequired } from "../../candidates/parse/rule.ts"
import { itemNamesIn } from "../../transport/plan.ts"
import { type PluginContext, Stop } from "../context.ts"
import type { ToolUse } from "../host.ts"
import type { Planner } from "./planner.ts"
import type { Session } from "./session.ts"
import { writtenBy } from "./signals/paths.ts"
import { writeRecords } from "./writes.ts"

/**
 * Throws `Stop` if a call would write a file whose rule the model has not had. A rule counts as sent only once a step
 * has carried it, so all the writes of one step are held. No later step is held for that rule.
 */
export async function holdWrite(
  { host, worktree }: PluginContext,
  planner: Planner,
  session: Session,
  use: ToolUse,
): Promise<void> {
  const { plan: sent, steps, heldAt } = session
  if (!sent || (use.writes.length === 0 && use.command === undefined)) return
  const written = writtenBy(use, host.directory, worktree)
  if (written.length === 0) return
  session.addPaths(written)
  session.hostFiles.open(written)
  const next = await planner.foresee(session)
  if (!next) return
  const { plan, view } = next
  session.pendingWrites.set(use.id, writeRecords(written, view))
  if (plan === sent || view.settings.hold === "off") return

  const required = new Set(view.rules.filter(isRequired).map(({ name }) => name))
  const [had, coming] = [itemNamesIn(sent), itemNamesIn(plan)]
  const isLacking = (rule: string): boolean =>
    !had.has(rule) &&
    // A rule that loses to the budget is not worth the wait. A required one stops the next call, and the write with it.
    (required.has(rule) || (view.settings.hold === "all" && coming.has(rule))) &&
    (heldAt.get(rule) ?? steps) === steps
  const lacking = written.map((file) => ({ file, rules: view.rulesFor(file).filter(isLacking) }))
  const files = lacking.filter(({ rules }) => rules.length > 0).map(({ file }) => file)
  const items = [...new Set(lacking.flatMap(({ rules }) => rules))]
  if (items.length === 0) return

  for (const rule of items) heldAt.set(rule, steps)
  session.journal.append({ type: "hold", at: Date.now(), tool: use.name, files, items })
  // Both terminals draw an error calmly if it holds the words "specified a rule".
  throw new Stop(
    `Not run yet: the team specified a rule for ${quoteNames(files)}, which you get now. Read it, then repeat this call, changed if the rule asks for that.`,
  )
}
