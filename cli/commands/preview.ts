import type { Command } from "commander"
import { type Explanation, explainAll, splitId } from "../../candidates/explain.ts"
import { describeProblem } from "../../candidates/fault.ts"
import type { View } from "../../candidates/types.ts"
import type { Bundle, Refusal } from "../../compiler/types.ts"
import { DELIMITER_TOKENS, toBlock } from "../../plugin/block.ts"
import { compileView } from "../../plugin/bundle.ts"
import { cell, showProblems } from "../items/show.ts"
import { addWorldOptions, describeWorld, look, showWorld, type WorldOptions } from "../items/world.ts"
import { count, EXIT, plain, printJson, table } from "../terminal.ts"

export function define(command: Command): void {
  addWorldOptions(command)
    .addHelpText("after", "\nExample:\n  waybill preview --path src/api/users.ts --agent plan")
    .action(async (options: WorldOptions) => {
      const sight = await look(options, "view")
      const { view } = sight
      const result = compileView(view)
      const items = explainAll(result.trace)
      const outcome = result.ok ? sent(result) : stopped(view, result)
      process.exitCode = result.ok ? EXIT.pass : EXIT.fail
      if (options.json) {
        const problems = view.problems.map(describeProblem)
        return printJson({ ...outcome, budget: view.budget, world: describeWorld(sight), items, problems })
      }
      const parts = outcome.ok ? showSent(outcome, items, view.budget) : [showStopped(outcome, items)]
      console.log([...parts, ...showProblems(view.problems), showWorld(sight)].filter(Boolean).join("\n\n"))
    })
}

interface Sent {
  ok: true
  block: string
  tokens: number
  token_source: "estimated"
}

interface Stopped {
  ok: false
  reason: Refusal["reason"]
  blocking: string[]
  remedy: string
}

function sent({ text, tokens }: Bundle): Sent {
  return {
    ok: true,
    block: text && toBlock(text),
    tokens: text ? tokens + DELIMITER_TOKENS : 0,
    token_source: "estimated",
  }
}

function stopped(view: View, { reason, blocking, minimum_budget }: Refusal): Stopped {
  const known = new Set(view.items.map(({ name }) => name))
  const enough = minimum_budget === undefined ? "" : ` to ${minimum_budget + DELIMITER_TOKENS}`
  const remedy =
    minimum_budget !== undefined || reason === "INSUFFICIENT_BUDGET" || reason === "SEARCH_LIMIT"
      ? `Raise \`budget\` in .waybill/config.json from ${view.budget}${enough}, shorten the required items, or give them a \`summary\` and \`floor: summary\`.`
      : "Mend what is named here, or make the item `preferred`."
  return { ok: false, reason, blocking: blocking.map((id) => (known.has(id) ? id : splitId(id).item)), remedy }
}

function showSent({ block, tokens }: Sent, items: Explanation[], budget: number): string[] {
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

function showStopped({ reason, blocking, remedy }: Stopped, items: Explanation[]): string {
  const reasons = new Map(items.flatMap(({ item, outcome, reason }) => (outcome === "refused" ? [] : [[item, reason]])))
  const culprits = blocking.map((item) => cell(`  ${item}${reasons.has(item) ? `: ${reasons.get(item)}` : ""}`))
  return [`The call would be stopped: ${reason}`, ...culprits, remedy].join("\n")
}
