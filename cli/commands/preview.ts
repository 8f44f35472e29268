import type { Command } from "commander"
import type { View } from "../../candidates/types.ts"
import type { RecordedBundle } from "../../records/types.ts"
import { type Explanation, explainAll, splitId } from "../../transport/explain.ts"
import { type Payload, toPayload } from "../../transport/payload.ts"
import { describeProblem } from "../../workspace/problem.ts"
import { cell, showProblems } from "../items/show.ts"
import { addWorldOptions, describeWorld, openPreview, showWorld, type WorldOptions } from "../items/world.ts"
import { count, EXIT, plain, printJson, table } from "../terminal.ts"

export function define(command: Command): void {
  addWorldOptions(command)
    .addHelpText("after", "\nExample:\n  waybill preview --path src/api/users.ts --agent plan")
    .action(async (options: WorldOptions) => {
      const preview = await openPreview(options, "view")
      const { view } = preview
      const { bundle, refusal } = toPayload(view)
      const items = explainAll(bundle.trace)
      const outcome = refusal ? stopped(view, refusal, bundle.blocking) : sent(bundle)
      process.exitCode = refusal ? EXIT.fail : EXIT.pass
      if (options.json) {
        const problems = view.problems.map(describeProblem)
        return printJson({ ...outcome, budget: view.budget, world: describeWorld(preview), items, problems })
      }
      const parts = outcome.ok ? showSent(outcome, items, view.budget) : [showStopped(outcome, items)]
      console.log([...parts, ...showProblems(view.problems), showWorld(preview)].filter(Boolean).join("\n\n"))
    })
}

interface WouldSend {
  ok: true
  block: string
  tokens: number
  token_source: "estimated"
}

interface WouldStop {
  ok: false
  reason: string
  blocking: string[]
  remedy: string
}

function sent({ block, tokens }: RecordedBundle): WouldSend {
  return { ok: true, block, tokens, token_source: "estimated" }
}

function stopped(view: View, { reason, enoughBudget }: NonNullable<Payload["refusal"]>, blocking: string[]): WouldStop {
  const known = new Set(view.items.map(({ name }) => name))
  const enough = enoughBudget === undefined ? "" : ` to ${enoughBudget}`
  const remedy =
    enoughBudget !== undefined || reason === "INSUFFICIENT_BUDGET" || reason === "SEARCH_LIMIT"
      ? `Raise \`budget\` in .waybill/config.json from ${view.budget}${enough}, shorten the required items, or give them a \`summary\` and \`floor: summary\`.`
      : "Mend what is named here, or make the item `preferred`."
  return { ok: false, reason, blocking: blocking.map((id) => (known.has(id) ? id : splitId(id).item)), remedy }
}

function showSent({ block, tokens }: WouldSend, items: Explanation[], budget: number): string[] {
  const notable = items.filter(({ outcome }) => outcome !== "out-of-scope")
  const rows = notable.map(({ item, outcome, reason }) => [cell(item), outcome, cell(reason)])
  const going = items.filter(({ form }) => form).length
  const summary = block
    ? `${count(going, "item")} in ${tokens.toLocaleString("en")} of ${count(budget, "token")} (estimated).`
    : "Nothing would be sent."
  const rest = items.length - notable.length
  const hint = rest > 0 ? ` ${count(rest, "item")} out of scope: ask \`waybill why ITEM\`.` : ""
  return [plain(block), rows.length > 0 ? table([["Item", "Outcome", "Why"], ...rows]) : "", summary + hint]
}

function showStopped({ reason, blocking, remedy }: WouldStop, items: Explanation[]): string {
  const reasons = new Map(items.flatMap(({ item, outcome, reason }) => (outcome === "refused" ? [] : [[item, reason]])))
  const culprits = blocking.map((item) => cell(`  ${item}${reasons.has(item) ? `: ${reasons.get(item)}` : ""}`))
  return [`The call would be stopped: ${reason}`, ...culprits, remedy].join("\n")
}
