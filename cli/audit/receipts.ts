import colors from "picocolors"
import { COUNTS_AS, type Grade, missedRequired } from "../../reconcile/reconcile.ts"
import type { Receipt } from "../../records/types.ts"
import { groupBy, listFew } from "../../workspace/lists.ts"
import { plain } from "../../workspace/text.ts"
import { cell } from "../rules/show.ts"
import { count, table } from "../terminal.ts"
import { describeItems } from "./rules.ts"
import type { ReportedCall } from "./types.ts"
import { diagnosis, isTroubled, kindOfFault, lateness } from "./words.ts"

export const PAINT: Record<Grade, (text: string) => string> = {
  pass: colors.green,
  neutral: colors.dim,
  fail: colors.red,
  unproven: colors.yellow,
}

/** A longer session shows each run of like calls as one row. */
const ROWS = 30

/** A table for each session. */
export function describeCalls(calls: readonly Receipt[]): string {
  return [...groupBy(calls, ({ session }) => session).values()].map(describeSession).join("\n\n")
}

function describeSession(calls: readonly Receipt[]): string {
  const pruned = calls.some((call) => call.pruned) ? ", text pruned and receipts kept" : ""
  const rows = (calls.length > ROWS ? runsOf(calls, rowOf) : calls.map((call) => [call])).map((run) => [
    `  ${numbers(run)}`,
    ...rowOf(run[0] as Receipt),
  ])
  const header = ["  call", "purpose", "agent", "model", "verdict", "block"].map(colors.dim)
  const notes = [...new Set(calls.flatMap((call) => call.notes))].map((note) => `\n  Note: ${cell(note)}`)
  return [headingOf(calls[0] as Receipt) + pruned, table([header, ...rows]), ...notes].join("\n")
}

export function headingOf({ session, parent, at }: Receipt): string {
  return `${colors.bold(cell(session))}${parent ? `, sub-agent of ${cell(parent)}` : ""}, ${localTime(at)}`
}

/** What went wrong, and what to do. `differences` holds a diff by receipt id. */
export function describeFaults(
  calls: readonly ReportedCall[],
  differences: ReadonlyMap<string, string> = new Map(),
): string {
  const sessions = groupBy(calls, ({ session }) => session)
  const parts = [...sessions.values()].flatMap((own) => {
    const faults = runsOf(own.filter(isTroubled), kindOfFault).map((run) => {
      const first = run[0] as Receipt
      const difference = differences.get(first.id)?.split("\n") ?? []
      const lines = [...diagnosis(first).map(cell), ...difference.map(plain)].map((line) => `    ${line}`)
      return [`  ${nameOf(run)}: ${PAINT[COUNTS_AS[first.verdict]](first.verdict)}`, ...lines].join("\n")
    })
    const late = runsOf(
      own.filter((call) => call.late),
      lateness,
    ).map((run) => {
      const first = run[0] as Receipt
      const paint = PAINT[missedRequired(first) ? "fail" : "unproven"]
      return [`  ${nameOf(run)}: ${paint("late")}`, ...lateness(first).map((line) => `    ${cell(line)}`)].join("\n")
    })
    const all = [...faults, ...late]
    return all.length > 0 && sessions.size > 1 ? [`  In ${headingOf(own[0] as Receipt)}`, ...all] : all
  })
  return parts.length > 0 ? [colors.bold("Faults"), ...parts].join("\n") : ""
}

function nameOf(run: readonly Receipt[]): string {
  return run[0]?.number === null ? count(run.length, "call") : `${run.length > 1 ? "Calls" : "Call"} ${numbers(run)}`
}

function rowOf(call: Receipt): string[] {
  const { purpose, agent, model, verdict, digest, items, tokens, copies, status, supplements, fold, held } = call
  const echoes = copies.filter(({ kind }) => kind === "echo").length
  const block = [
    ...(digest ? [digest.slice(0, 8)] : []),
    ...(items.length > 0 ? [describeItems(call), `~${count(tokens, "token")}`] : []),
    ...(supplements ? [count(supplements.length, "supplement")] : []),
    ...(fold && fold !== "start" ? [`folded (${fold.replace("_", " ")})`] : []),
    ...(held ? [`write held for ${cell(listFew(held, 2))}`] : []),
    ...(call.wrote ? [`changed ${count(call.wrote, "file")}`] : []),
    ...(call.unseen ? ["some writes not seen"] : []),
    ...(echoes > 0 ? [`${echoes} echoed in the conversation`] : []),
    ...(status !== null && status >= 400 ? [`answered ${status}`] : []),
  ]
  return [purpose, cell(agent), cell(model), PAINT[COUNTS_AS[verdict]](verdict), block.join(", ")]
}

/** Neighbours that would be described in the same words. */
function runsOf(calls: readonly Receipt[], describe: (call: Receipt) => string[]): Receipt[][] {
  const runs: Receipt[][] = []
  let last: { words: string; number: number | null } | undefined
  for (const call of calls) {
    const words = describe(call).join("\n")
    const follows = call.number === null ? last?.number === null : last?.number === call.number - 1
    if (follows && words === last?.words) runs.at(-1)?.push(call)
    else runs.push([call])
    last = { words, number: call.number }
  }
  return runs
}

function numbers(run: readonly Receipt[]): string {
  const [first, last] = [run[0]?.number, run.at(-1)?.number]
  if (first === null) return run.length > 1 ? `- (${run.length})` : "-"
  return first === last ? `${first}` : `${first}-${last}`
}

export function localTime(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ")
}
