import { createReadStream } from "node:fs"
import type { Command } from "commander"
import { compile } from "../../compiler/compile.ts"
import { InvalidInput, parseInput } from "../../compiler/parse.ts"
import type { Bundle, Input, Refusal, RefusalReason, TraceEntry } from "../../compiler/types.ts"
import { UserError } from "../../workspace/problem.ts"
import { plain } from "../../workspace/text.ts"
import { cell } from "../rules/show.ts"
import { count, EXIT, printJson, table } from "../terminal.ts"

const MAX_MEGABYTES = 128

const REMEDIES: Record<RefusalReason, string> = {
  REQUIRED_SOURCE_UNAVAILABLE: "An entry of required_ids has no candidate. Add the candidate, or remove the entry.",
  NO_LEGAL_REPRESENTATION: "Required content has no form that may stand for it. Check min_rank and required_ids.",
  REQUIRED_INELIGIBLE: "Required content failed a gate. Supply an eligible form, or lower its requirement.",
  UNSATISFIED_DEPENDENCY: "Required content needs something that is gated or clashes with it. Check depends_on.",
  UNRESOLVED_REQUIRED_GROUP: "A required group cannot come whole. Check its members and the budget.",
  INSUFFICIENT_BUDGET: "Required content does not fit. Raise the budget, or supply smaller forms.",
  SEARCH_LIMIT: "The search ended without an answer. Raise the budget, or settle some forms in required_ids.",
}

export function define(command: Command): void {
  command
    .argument("<file>", `a JSON document of at most ${MAX_MEGABYTES} MB, or - for standard input`)
    .addHelpText(
      "after",
      `
Example:
  echo '{"request": {"usable_token_budget": 100},
         "candidates": [{"candidate_id": "style", "content": "Use tabs."}]}' | waybill compile -`,
    )
    .action(async (file: string, options: { json?: boolean }) => {
      const input = parse(await read(file))
      const result = compile(input)
      if (options.json) printJson(result)
      else console.log(result.ok ? showBundle(result, input.request.usable_token_budget) : showRefusal(result))
      process.exitCode = result.ok ? EXIT.pass : EXIT.fail
    })
}

function parse(json: string): Input {
  try {
    return parseInput(json)
  } catch (error) {
    throw error instanceof InvalidInput ? new UserError(error.message) : error
  }
}

async function read(file: string): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
      size += chunk.length
      if (size > MAX_MEGABYTES * 2 ** 20) throw new Error("it is too large")
      chunks.push(chunk)
    }
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks))
  } catch (error) {
    const name = file === "-" ? "standard input" : file
    const { message } = error as Error
    throw new UserError(`Cannot read ${name}: ${message}. Give UTF-8 JSON of at most ${MAX_MEGABYTES} MB.`)
  }
}

function showTrace(trace: readonly TraceEntry[]): string[] {
  const rows = trace.map((entry) => [
    cell(entry.id),
    entry.decision,
    entry.reason,
    entry.cost,
    entry.budget_after,
    cell(entry.pulled_in_by === null ? (entry.detail ?? "") : `needed by ${entry.pulled_in_by}`),
  ])
  return rows.length > 0 ? [table([["Candidate", "Decision", "Reason", "Cost", "Left", "Detail"], ...rows])] : []
}

function showBundle({ admitted, tokens, token_source, label_tokens, text, trace }: Bundle, budget: number): string {
  const summary =
    `Admitted ${admitted.length.toLocaleString("en")} of ${count(trace.length, "candidate")}: ` +
    `${tokens.toLocaleString("en")} of ${count(budget, "token")} ` +
    `(contents ${token_source}; ${label_tokens.toLocaleString("en")} estimated for labels).`
  return [plain(text.replaceAll("\r\n", "\n")), ...showTrace(trace), summary].filter(Boolean).join("\n\n")
}

function showRefusal({ reason, blocking, minimum_budget, trace }: Refusal): string {
  const lines = [`Refused: ${reason}`, `Blocked by: ${blocking.map(cell).join(", ")}`, REMEDIES[reason]]
  if (minimum_budget !== undefined)
    lines.push(`The smallest budget that would do is ${count(minimum_budget, "token")}.`)
  return [...showTrace(trace), lines.join("\n")].join("\n\n")
}
