import colors from "picocolors"
import { cell } from "../rules/show.ts"
import { count } from "../terminal.ts"
import { describeIsolation } from "./isolation.ts"
import { describeCalls, describeFaults, PAINT } from "./receipts.ts"
import type { AuditReport, ReportedCall } from "./report.ts"
import { describeBreaches, describeRules } from "./rules.ts"
import { dollars, groupBreaks, hints, smallPrint, spending, tally } from "./words.ts"

interface Extras {
  /** The diffs of altered blocks, by receipt id. */
  differences: ReadonlyMap<string, string>
  /** How the tokens after a cache break were counted. */
  estimate: string
  /** List every rule. */
  all: boolean
}

/** Rules, then faults, then calls. */
export function describeAudit(report: AuditReport, { differences, estimate, all }: Extras): string {
  const { calls, gaps, rules, money } = report
  return [
    headline(report),
    describeRules(rules, all),
    describeBreaches(rules),
    describeFaults(calls, differences),
    [...gaps, ...hints(report)].map(cell).join("\n"),
    describeCalls(calls),
    describeIsolation(report),
    describeBreaks(calls, estimate),
    money && spending(money),
    calls.length > 0 ? colors.dim(smallPrint(report).map(cell).join("\n")) : "",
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
  const rows = groups.slice(0, CAUSES).flatMap(({ cause, place, calls: own, tokens, cost }) => {
    const { session, number } = own[0] as ReportedCall
    const size = `${count(own.length, "call")}, in ${place}, with ${count(tokens, "token")} after it${cost ? `, about ${dollars(cost)}` : ""}`
    return [`  ${cell(cause)}`, colors.dim(cell(`    ${size}: waybill show ${session} ${number}`))]
  })
  return [
    `${colors.bold("Cache breaks")}, by first difference (tokens are ${estimate})`,
    ...rows,
    ...(groups.length > CAUSES ? [`  And ${count(groups.length - CAUSES, "more cause")}.`] : []),
  ].join("\n")
}
