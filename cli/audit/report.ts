import { type CacheBreak, openCostReader, type RequestCost } from "../../audit/cost/cache.ts"
import { costOfBreak, type Money, moneyOf } from "../../audit/cost/money.ts"
import type { Span } from "../../audit/cost/sources.ts"
import { type AuditOptions, auditWorktree, type WorktreeAudit } from "../../audit/worktree-audit.ts"
import type { Examined } from "../../reconcile/examine.ts"
import { describeReason, type ReasonCode } from "../../reconcile/reasons.ts"
import type { Receipt } from "../../records/types.ts"
import { withoutFolders } from "../../workspace/text.ts"
import { differenceOf } from "./difference.ts"

/** `advice` takes the place of what its verdict would have advised. */
export type ReportedCall = Receipt & { cacheBreak?: CacheBreak; advice?: string }

/** An audit, with each cache break beside its receipt. */
export interface AuditReport extends WorktreeAudit {
  calls: ReportedCall[]
  money?: Money
}

/** Audits a selection. `onCall` sees each call with its text, while that is in memory. */
export async function gatherReport(
  options: AuditOptions,
  countTokens: (text: string) => number,
  onCall: (examined: Examined, cost: RequestCost | undefined) => void,
): Promise<AuditReport> {
  const costOf = openCostReader(countTokens)
  const breaks = new Map<Receipt, CacheBreak>()
  const audit = await auditWorktree({
    ...options,
    onCall(examined) {
      const cost = costOf(examined)
      if (cost?.cacheBreak) breaks.set(examined.receipt, cost.cacheBreak)
      onCall(examined, cost)
    },
  })
  const numbered = new Map(audit.calls.map((call) => [`${call.session} ${call.number}`, call]))
  const calls = audit.calls.map((call): ReportedCall => {
    const found = breaks.get(call)
    const cost = found && costOfBreak(call, numbered.get(`${call.session} ${found.against}`))
    return found ? { ...call, cacheBreak: { ...found, ...(cost !== undefined && { cost }) } } : call
  })
  const money = moneyOf(calls)
  return { ...audit, calls, ...(money && { money }) }
}

/** What `--with-text` adds to a call. */
export interface CallText {
  /** What the request holds that the one before did not. */
  added: Pick<Span, "source" | "role" | "name" | "text">[]
  /** The diff of an altered block. */
  difference?: string
  /** The text around a cache break. */
  excerpt?: RequestCost["excerpt"]
}

export function textOfCall({ altered }: Examined, cost: RequestCost | undefined): CallText {
  return {
    added: cost?.added().map(({ source, role, name, text }) => ({ source, role, name, text })) ?? [],
    difference: altered && differenceOf(altered),
    excerpt: cost?.excerpt,
  }
}

const unnamed = (files: readonly string[]): string[] => files.map(() => "")

/** Only the fields that are fit for sharing, and those without local paths. The agent's files are counted, not named. */
export function forSharing(report: AuditReport): AuditReport {
  const { verdict, rules, money, calls, gaps, sessions, instruments, unseen } = report
  const contracts = report.contracts?.map((each) => ({
    ...each,
    breaches: unnamed(each.breaches),
  }))
  return {
    verdict,
    rules: rules.map((rule) => ({
      ...rule,
      late: unnamed(rule.late),
      broken: unnamed(rule.broken),
      breaches: rule.breaches.map((each) => ({ ...each, file: "" })),
    })),
    ...(money && { money }),
    ...(contracts && { contracts }),
    calls: calls.map(callForSharing),
    gaps: gaps.map(withoutFolders),
    sessions,
    instruments,
    unseen,
  }
}

function callForSharing(call: ReportedCall): ReportedCall {
  const mismatch = call.mismatch?.map(withoutFolders) as Receipt["mismatch"]
  // In the whole sentence, the words between two paths would go with their folders.
  const reason = mismatch ? describeReason(call.code as ReasonCode, ...mismatch).reason : withoutFolders(call.reason)
  const advice = call.advice && "`waybill audit --expect` gives the cause."
  return { ...call, model: withoutFolders(call.model), mismatch, reason, advice }
}
