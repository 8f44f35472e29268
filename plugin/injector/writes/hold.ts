import { quoteNames } from "../../../candidates/contracts/briefs.ts"
import { isRequired } from "../../../candidates/parse/rule.ts"
import { roughTokens } from "../../../records/format.ts"
import { gainedBy, itemNamesIn } from "../../../transport/plan.ts"
import { beneath } from "../../../workspace/disk.ts"
import { listFew, sumOf } from "../../../workspace/lists.ts"
import { Stop } from "../../context.ts"
import type { ToolUse } from "../../host.ts"
import type { Core } from "../feature.ts"
import type { Session } from "../session.ts"
import { placesOf, writtenBy } from "../signals/paths.ts"

/** In tokens: the most that the model is made to repeat for the sake of optional rules. */
const MOST_REPEATED = 1000

/**
 * Throws `Stop` if a call would write a file whose rule the model has not had. A rule counts as sent only once a step
 * has carried it, so all the writes of one step are held. No later step is held for that rule. The step's later calls
 * may rest on the one that was held, as a removal does on a copy, so they wait too unless they only read.
 */
export async function holdWrite(core: Core, session: Session, use: ToolUse): Promise<void> {
  const { step, heldAt } = session.writes
  if (use.kind === "read" || use.kind === "script") return
  const repeated = new Set([...step.held, use].map((each) => step.scripts.get(each.id) ?? each))
  const isCheap = sumOf([...repeated], sizeOf) <= MOST_REPEATED
  const { files, items, isForRequired } = await findLacking(core, session, use, isCheap)
  const isBehindHold = step.isStopped || step.held.some((held) => isCheap || mayRestOn(use, held, core))
  if (items.length === 0 && !isBehindHold) return

  for (const rule of items) heldAt.set(rule, session.steps)
  if (items.length > 0) session.journal.append({ type: "hold", at: Date.now(), tool: use.name, files, items })
  // The terminals draw the call without its error.
  if (items.length > 0 && step.held.length === 0)
    core.tell(
      `A write to ${listFew(files, 3)} waits one step, so that the model first gets ${listFew(items, 3)}.`,
      session.id,
    )
  step.isStopped ||= isForRequired
  step.held.push(use)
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

const sizeOf = ({ input }: ToolUse): number => roughTokens(JSON.stringify(input))

/** A command may rest on any call, unless it is a long one that writes a file out after an edit. An edit rests on what names its files. */
function mayRestOn(use: ToolUse, held: ToolUse, { host, worktree }: Core): boolean {
  if (use.kind !== "edit" && (held.kind !== "edit" || sizeOf(use) <= MOST_REPEATED)) return true
  const pathsOf = (call: ToolUse): string[] => placesOf(call, host.directory, worktree).map(({ path }) => path)
  const overlaps = (a: string, b: string): boolean => (beneath(a, b) ?? beneath(b, a)) !== undefined
  const named = pathsOf(held)
  return pathsOf(use).some((path) => named.some((other) => overlaps(path, other)))
}

async function findLacking(core: Core, session: Session, use: ToolUse, isCheap: boolean) {
  const none = { files: [], items: [], isForRequired: false }
  const { plan: sent, steps, touches } = session
  if (!sent || (use.writes.length === 0 && use.command === undefined)) return none
  const written = writtenBy(use, core.host.directory, core.worktree)
  if (written.length === 0) return none
  const isFew = touches.write(written, steps)
  session.hostFiles.open(written)
  const next = await core.foresee(session, written)
  if (!next || next.plan === sent || next.view.settings.hold === "off") return none

  const { plan, view } = next
  const required = new Set(view.rules.filter(isRequired).map(({ name }) => name))
  const [had, isGained] = [itemNamesIn(sent), gainedBy(plan, sent)]
  const mayBeOptional = view.settings.hold === "all" && isCheap && isFew
  const isLacking = (rule: string): boolean =>
    // A rule that loses to the budget is not worth the wait. A required one stops the next call, and the write with it.
    (required.has(rule) ? !had.has(rule) : mayBeOptional && isGained(rule)) &&
    (session.writes.heldAt.get(rule) ?? steps) === steps
  const lacking = written.map((file) => ({ file, rules: view.rulesFor(file).filter(isLacking) }))
  const items = [...new Set(lacking.flatMap(({ rules }) => rules))]
  if (!isFew) touches.addRules(items)
  const files = lacking.filter(({ rules }) => rules.length > 0).map(({ file }) => file)
  return { files, items, isForRequired: items.some((rule) => required.has(rule)) }
}
