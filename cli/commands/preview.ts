import type { Command } from "commander"
import { budgetFor } from "../../candidates/select/budget.ts"
import type { RecordedBundle } from "../../records/types.ts"
import { type Explanation, explainAll, splitId } from "../../transport/explain.ts"
import { type Payload, toOpening } from "../../transport/payload.ts"
import { plain } from "../../workspace/text.ts"
import { cell, inWords, outcomeInWords, showProblems } from "../rules/show.ts"
import {
  addWorldOptions,
  describeWorld,
  openPreview,
  type Preview,
  showWorld,
  type WorldOptions,
} from "../rules/world.ts"
import { count, EXIT, printJson, table } from "../terminal.ts"

export function define(command: Command): void {
  addWorldOptions(command)
    .option(
      "--session [id]",
      "start from the files, prompts, agent and model of a recorded session (default: the latest)",
    )
    .addHelpText(
      "after",
      "\nExamples:\n  waybill preview --path src/api/users.ts --agent plan\n  waybill preview --session",
    )
    .action(async ({ session, ...given }: WorldOptions & { session?: string | true }) => {
      const options = session ? await inSession(session, given) : given
      const preview = await openPreview(options, "view")
      const { view } = preview
      const { bundle, refusal } = toOpening(view, preview.tag)
      const items = explainAll(bundle.trace)
      const outcome = refusal ? stopped(preview, refusal, bundle.blocking) : sent(bundle)
      process.exitCode = refusal ? EXIT.fail : EXIT.pass
      if (options.json) {
        return printJson({
          ...outcome,
          budget: view.budget,
          world: describeWorld(preview),
          items,
          ...inWords(view.problems),
        })
      }
      const parts = outcome.ok ? showSent(outcome, items, view.budget) : [showStopped(outcome, items)]
      console.log([...parts, ...showProblems(view.problems), showWorld(preview)].filter(Boolean).join("\n\n"))
    })
}

async function inSession(session: string | true, given: WorldOptions): Promise<WorldOptions> {
  const recorded = (await import("../audit/recorded.ts")).recordedWorld(session === true ? undefined : session)
  const both = (key: "path" | "prompt"): string[] => [...(recorded[key] ?? []), ...(given[key] ?? [])]
  return { ...recorded, ...given, path: both("path"), prompt: both("prompt") }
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

function stopped(
  { view, world }: Preview,
  { reason, enoughBudget }: NonNullable<Payload["refusal"]>,
  blocking: string[],
): WouldStop {
  const known = new Set(view.rules.map(({ name }) => name))
  const enough = enoughBudget === undefined ? "" : ` to ${enoughBudget}`
  const needed = enoughBudget ?? view.budget + 1
  const isCapped =
    view.settings.budgetFromUser || budgetFor({ budget: needed, budgetFromUser: false }, world.window) < needed
  const file = isCapped ? "your own waybill/config.json, and the project's if that sets one," : ".waybill/config.json"
  const remedy =
    enoughBudget !== undefined || reason === "INSUFFICIENT_BUDGET" || reason === "SEARCH_LIMIT"
      ? `Raise \`budget\` in ${file} from ${view.budget}${enough}, shorten the required rules, or give them a \`summary\` and \`floor: summary\`.`
      : "Mend what is named here, or make the rule `preferred`."
  return { ok: false, reason, blocking: blocking.map((id) => (known.has(id) ? id : splitId(id).item)), remedy }
}

function showSent({ block, tokens }: WouldSend, items: Explanation[], budget: number): string[] {
  const notable = items.filter(({ outcome }) => outcome !== "out-of-scope")
  const rows = notable.map(({ item, outcome, reason }) => [cell(item), outcomeInWords(outcome), cell(reason)])
  const going = items.filter(({ form }) => form).length
  const summary = block
    ? `${count(going, "rule")} in ${tokens.toLocaleString("en")} of ${count(budget, "token")} (estimated).`
    : "Nothing would be sent."
  const rest = items.length - notable.length
  const hint = rest > 0 ? ` ${count(rest, "rule")} out of scope: ask \`waybill why RULE\`.` : ""
  return [plain(block), rows.length > 0 ? table([["Rule", "Outcome", "Why"], ...rows]) : "", summary + hint]
}

function showStopped({ reason, blocking, remedy }: WouldStop, items: Explanation[]): string {
  const reasons = new Map(items.flatMap(({ item, outcome, reason }) => (outcome === "refused" ? [] : [[item, reason]])))
  const culprits = blocking.map((item) => cell(`  ${item}${reasons.has(item) ? `: ${reasons.get(item)}` : ""}`))
  return [`The call would be stopped: ${reason}`, ...culprits, remedy].join("\n")
}
