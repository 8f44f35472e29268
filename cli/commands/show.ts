import type { Command } from "commander"
import colors from "picocolors"
import { openCostReader, type RequestCost } from "../../audit/cost/cache.ts"
import { totalOf } from "../../audit/cost/layout.ts"
import { auditWorktree } from "../../audit/worktree-audit.ts"
import type { Examined } from "../../reconcile/examine.ts"
import { COUNTS_AS } from "../../reconcile/reconcile.ts"
import { groupBy, sumOf } from "../../workspace/lists.ts"
import { UserError } from "../../workspace/problem.ts"
import { plain } from "../../workspace/text.ts"
import { loadTokenizer } from "../../workspace/tokenizer.ts"
import { breakDown, inheritedBytes, type SourceRow } from "../audit/breakdown.ts"
import { differenceOf } from "../audit/difference.ts"
import { PAINT } from "../audit/receipts.ts"
import { findCall, prunedNotice, type RecordedCall } from "../audit/recorded.ts"
import { cacheState, diagnosis, dollars, ESTIMATED, reported, SOURCE_NAMES, transportOf } from "../audit/words.ts"
import { cell } from "../rules/show.ts"
import { count, table, toJson } from "../terminal.ts"

export function define(command: Command): void {
  command
    .argument("<session>", "a session id, as `waybill audit` prints it")
    .argument("<call>", "the call's number in that session, from 1")
    .option("--raw", "print the request's body as it was sent, and nothing else")
    .addHelpText("after", "\nExamples:\n  waybill show ses_4f2a 3\n  waybill show ses_4f2a 3 --raw | jq .system")
    .action(async (session: string, number: string, flags: { raw?: boolean; json?: boolean }) => {
      const recorded = findCall(session, number)
      if (flags.raw) return printBody(recorded)
      const shown = await examineCall(recorded)
      console.log(flags.json ? toJson(summarise(shown), 2) : describe(recorded, shown))
    })
}

function printBody(recorded: RecordedCall): void {
  const { request } = recorded.call
  const text = request?.journal.text(request.body)
  if (!text)
    throw new UserError(whyNoBody(recorded) ?? `The recorded request of call ${recorded.number} is lost or damaged.`)
  process.stdout.write(process.stdout.isTTY ? plain(text.bytes.toString()) : text.bytes)
}

function whyNoBody(recorded: RecordedCall): string | undefined {
  if (recorded.pruned) return prunedNotice(recorded)
  if (recorded.call.request) return undefined
  return `No request was seen for call ${recorded.number}. \`waybill audit ${recorded.session}\` says why.`
}

type Shown = Examined & { cost: RequestCost | undefined }

async function examineCall({ worktree, session, number, pruned }: RecordedCall): Promise<Shown> {
  const costOf = pruned ? undefined : openCostReader(await loadTokenizer())
  let shown: Shown | undefined
  const onCall = (examined: Examined): void => {
    if (shown) return
    const cost = costOf?.(examined)
    if (examined.receipt.number === number) shown = { ...examined, cost }
  }
  await auditWorktree({ directory: worktree, session, recordsOnly: true, onCall })
  if (!shown) throw new UserError(`The records of ${session} were deleted while they were being read.`)
  return shown
}

function summarise({ receipt, request, cost }: Shown): object {
  if (!request || !cost) return { ...receipt, sources: null, estimated: null }
  const { layout, against, cacheBreak, excerpt } = cost
  const [sources, estimated] = [breakDown(layout, request), { tokens: totalOf(layout.tokens), tokenizer: "o200k" }]
  return { ...receipt, sources, estimated, inheritedBytes: inheritedBytes(request), against, cacheBreak, excerpt }
}

function describe(recorded: RecordedCall, { receipt, request, cost, altered }: Shown): string {
  const { session, purpose, agent, model, verdict, usage, notes } = receipt
  const difference = altered ? differenceOf(altered).split("\n") : []
  const top = [
    colors.bold(cell(`${session}, call ${recorded.number} of ${recorded.of}: ${purpose}, ${agent} on ${model}`)),
    `${PAINT[COUNTS_AS[verdict]](verdict)}  ${cell([...diagnosis(receipt), ...notes].join(" "))}`,
    ...difference.map((line) => `  ${plain(line)}`),
    ...transportOf(receipt).map(cell),
  ].join("\n")
  if (!request || !cost) {
    const why = whyNoBody(recorded) ?? "The request cannot be counted. --raw prints whatever was recorded of it."
    return [top, cell(why), reported(usage)].join("\n\n")
  }

  const { layout, against, cacheBreak, excerpt } = cost
  const counts = [
    `Tokens are ${ESTIMATED}, for text alone.`,
    ...(layout.continues
      ? [
          `It continues an earlier response. ${count(inheritedBytes(request), "byte")} of history from earlier frames are counted in.`,
          "The model's own replies stay with the provider, and are not.",
        ]
      : []),
    reported(usage) + (receipt.cost ? ` It cost ${dollars(receipt.cost)}.` : ""),
  ]
  const cache = [
    cell(cacheState(against, cacheBreak)),
    ...(excerpt ? [`  before: ${toJson(excerpt.before)}`, `  now:    ${toJson(excerpt.after)}`] : []),
  ]
  return [top, describeSources(breakDown(layout, request)), counts.join("\n"), cache.join("\n")].join("\n\n")
}

function describeSources(rows: readonly SourceRow[]): string {
  const sum = (some: readonly SourceRow[], key: "tokens" | "bytes"): number => sumOf(some, (row) => row[key] ?? 0)
  const line = (label: string, some: readonly SourceRow[]): (string | number)[] => {
    const share = `${((100 * sum(some, "tokens")) / (sum(rows, "tokens") || 1)).toFixed(1)}%`.padStart(6)
    return [label, ...(some[0]?.tokens === null ? ["-", ""] : [sum(some, "tokens"), share]), sum(some, "bytes")]
  }
  const lines = [...groupBy(rows, ({ source }) => source)].flatMap(([source, own]) => {
    const label = source === "structure" ? "JSON, ids and settings" : SOURCE_NAMES[source]
    return [line(label, own), ...own.flatMap((row) => (row.name === null ? [] : [line(`  ${cell(row.name)}`, [row])]))]
  })
  return table([["source", "tokens", " share", "bytes"].map(colors.dim), ...lines, line(colors.bold("total"), rows)])
}
