import colors from "picocolors"
import { groupBy } from "../../workspace/lists.ts"
import { cell } from "../rules/show.ts"
import { count, table } from "../terminal.ts"
import { rulesToMend, toneOfConcern } from "./concerns.ts"
import { describeIsolation } from "./isolation.ts"
import { describeCalls, describeFaults, PAINT } from "./receipts.ts"
import { describeBreaches, describeRules } from "./rules.ts"
import type { AuditReport, ReportedCall, RepositoryAccount } from "./types.ts"
import { countEach, dollars, groupBreaks, hints, smallPrint, spending, tally } from "./words.ts"

interface Extras {
  /** The diffs of altered blocks, by receipt id. */
  differences: ReadonlyMap<string, string>
  /** How the tokens after a cache break were counted. */
  estimate: string
  /** It is of many sessions, so it opens with the rules to mend and lists every rule. */
  isWide: boolean
  listsCalls: boolean
}

/** Rules, then faults, then calls. */
export function describeAudit(report: AuditReport, { differences, estimate, isWide, listsCalls }: Extras): string {
  const { calls, gaps, rules, money, repositories } = report
  return [
    headline(report),
    isWide && describeToMend(report),
    repositories && describeRepositories(repositories),
    ...Array.from(groupBy(rules, ({ repository }) => repository).values(), (own) => describeRules(own, isWide)),
    describeBreaches(rules),
    describeFaults(calls, differences),
    [...gaps, ...hints(report)].map(cell).join("\n"),
    listsCalls ? describeCalls(calls) : calls.length > 0 && colors.dim("Add --calls to list every call."),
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

const MOST_TO_MEND = 10

function describeToMend(report: AuditReport): string {
  const all = rulesToMend(report)
  const entries = all.slice(0, MOST_TO_MEND).map(({ item, repository, kind, reason, due, advice }, at) => {
    const lines = [[reason, due].filter(Boolean).join(" "), advice].map((line) => `     ${cell(line)}`)
    const name = cell([item, (report.repositories?.length ?? 0) > 1 && `in ${repository}`].filter(Boolean).join(" "))
    return [`${`${at + 1}`.padStart(3)}. ${colors.bold(name)}: ${PAINT[toneOfConcern(kind)](kind)}`, ...lines].join(
      "\n",
    )
  })
  const rest = all.slice(MOST_TO_MEND).map(({ kind }) => kind)
  const more = rest.length > 0 ? [`  And more: ${countEach(rest)}. --html and --json give them all.`] : []
  return all.length > 0 ? [colors.bold("Rules to mend"), ...entries, ...more].join("\n") : ""
}

function describeRepositories(repositories: readonly RepositoryAccount[]): string {
  const rows = repositories.map(({ repository, verdict, sessions, calls, money }) => [
    `  ${cell(repository)}`,
    PAINT[verdict](verdict),
    sessions,
    calls,
    money ? dollars(money.total) : "",
  ])
  return `${colors.bold("Repositories")}\n${table([["  repository", "verdict", "sessions", "calls", "cost"].map(colors.dim), ...rows])}`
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
