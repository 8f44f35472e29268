import colors from "picocolors"
import { cell } from "../items/show.ts"
import { count } from "../terminal.ts"
import { describeIsolation } from "./isolation.ts"
import { describeReceipts, PAINT } from "./receipts.ts"
import type { AuditReport, ReportedCall } from "./report.ts"
import { groupBreaks, hints, instrumentState, tally } from "./words.ts"

/** `estimate` says how the tokens after a cache break were counted. */
export function describeAudit(report: AuditReport, differences: ReadonlyMap<string, string>, estimate: string): string {
  const { calls, gaps, instruments, unseen } = report
  const footer = [...unseen.map((what) => `Not seen: ${what}`), ...instruments.map(instrumentState)]
  return [
    headline(report),
    describeReceipts(calls, differences),
    describeIsolation(report),
    describeBreaks(calls, estimate),
    [...gaps, ...hints(report)].map(cell).join("\n"),
    calls.length > 0 ? colors.dim(footer.map(cell).join("\n")) : "",
  ]
    .filter(Boolean)
    .join("\n\n")
}

export function headline(report: AuditReport): string {
  return `${colors.bold(PAINT[report.verdict](report.verdict.toUpperCase()))}  ${tally(report)}`
}

const CAUSES = 8

function describeBreaks(calls: readonly ReportedCall[], estimate: string): string {
  const groups = groupBreaks(calls)
  if (groups.length === 0) return ""
  const rows = groups.slice(0, CAUSES).flatMap(({ cause, place, calls: own, tokens }) => {
    const { session, number } = own[0] as ReportedCall
    const cost = `${count(own.length, "call")}, in ${place}, with ${count(tokens, "token")} after it`
    return [`  ${cell(cause)}`, colors.dim(cell(`    ${cost}: waybill show ${session} ${number}`))]
  })
  return [
    `${colors.bold("Cache breaks")}, by first difference (tokens are ${estimate})`,
    ...rows,
    ...(groups.length > CAUSES ? [`  And ${count(groups.length - CAUSES, "more cause")}.`] : []),
  ].join("\n")
}
