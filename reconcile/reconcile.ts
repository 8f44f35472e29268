import { recordsOf } from "../records/format.ts"
import type { Receipt, SessionRecords, Verdict } from "../records/types.ts"
import { leftBroken } from "./breaches.ts"
import { type ContractReport, reportContract } from "./contract-report.ts"
import { type Examined, type ExamineOptions, examine } from "./examine.ts"
import { findGaps } from "./gaps.ts"
import { type HostSession, unrecordedSteps } from "./host-steps.ts"
import { type RouterCall, reportThreads, routerCallsOf, type ThreadReport, withRouterCalls } from "./thread-report.ts"

export type Grade = "pass" | "neutral" | "fail" | "unproven"

export const COUNTS_AS: Record<Verdict, Grade> = {
  delivered: "pass",
  exempt: "neutral",
  unsent: "neutral",
  rejected: "neutral",
  missing: "fail",
  altered: "fail",
  duplicated: "fail",
  misrouted: "fail",
  refused: "fail",
  assembled: "unproven",
  truncated: "unproven",
  relocated: "unproven",
  unproven: "unproven",
}

export type Acceptable = "assembled" | "relocated"

export interface Audit {
  verdict: "pass" | "fail" | "unproven"
  calls: Receipt[]
  /** Evidence that is absent or torn. */
  gaps: string[]
  /** Present if a child ran under a contract. It names files in the worktree, and changes no verdict. */
  contracts?: ContractReport[]
  /** Present if threads were on. */
  threads?: ThreadReport
}

export interface ReconcileOptions extends ExamineOptions {
  /** What the host itself remembers of these sessions, or why it could not be asked. Leave out to judge records alone. */
  witness?: readonly HostSession[] | string
  /** Verdicts that count as a pass. */
  accept?: readonly Acceptable[]
  /** Sees each call with its text, while that is in memory. */
  onCall?(examined: Examined): void
}

/** Records in, receipts out. `sessions` is read once, in order, so it may load each session as it goes. */
export function reconcile(sessions: Iterable<SessionRecords>, options: ReconcileOptions = {}): Audit {
  const { witness = [], since = 0 } = options
  const receipts = new Map<string, Receipt[]>()
  const children: string[] = []
  const routers: RouterCall[] = []
  const contracts: ContractReport[] = []
  const gaps: string[] = typeof witness === "string" ? [witness] : []
  for (const records of sessions) {
    const own: Receipt[] = []
    for (const examined of examine(records, options)) {
      options.onCall?.(examined)
      own.push(examined.receipt)
    }
    if (records.journals.length > 0) receipts.set(records.session, own)
    gaps.push(...findGaps(records).map((gap) => `${records.session}: ${gap}`))
    children.push(...recordsOf(records.journals, "child").map(({ session }) => session))
    routers.push(...routerCallsOf(records).filter(({ at, duration }) => at + duration >= since))
    contracts.push(...reportContract(records, own))
  }
  for (const child of new Set(children)) {
    if (!receipts.has(child)) gaps.push(`${child}: The records of this sub-agent are gone.`)
  }
  const unrecorded = (typeof witness === "string" ? [] : witness).flatMap((known) => {
    const steps = known.steps.filter(({ start }) => start >= since)
    return unrecordedSteps({ ...known, steps }, receipts.get(known.session) ?? [])
  })
  const calls = withRouterCalls([...receipts.values(), unrecorded].flat(), routers).sort((a, b) => a.at - b.at)
  const threads = reportThreads(calls, routers)
  return {
    verdict: overall(calls, gaps, options),
    calls,
    gaps,
    ...(contracts.length > 0 && { contracts }),
    ...(threads && { threads }),
  }
}

/** What a call counts as, where the user accepts these verdicts. */
export function gradeOf({ verdict }: Receipt, accept: readonly Verdict[] = []): Grade {
  return accept.includes(verdict) ? "pass" : COUNTS_AS[verdict]
}

/** Whether a call changed a file while it lacked a required rule for it. That fails an audit. */
export const missedRequired = ({ late = [] }: Receipt): boolean => late.some(({ required }) => required)

/** Takes calls in the order of time. */
export function overall(
  calls: readonly Receipt[],
  gaps: readonly string[],
  { accept }: ReconcileOptions,
): Audit["verdict"] {
  const grades = new Set(calls.map((call) => gradeOf(call, accept)))
  const isBroken = leftBroken(calls.flatMap(({ checks = [] }) => checks)).some(({ required }) => required)
  if (grades.has("fail") || calls.some(missedRequired) || isBroken) return "fail"
  return grades.has("pass") && !grades.has("unproven") && gaps.length === 0 ? "pass" : "unproven"
}
