import { openCostReader, type RequestCost } from "../../audit/cost/cache.ts"
import { costOfBreak } from "../../audit/cost/money.ts"
import type { Span } from "../../audit/cost/sources.ts"
import { type AuditOptions, auditWorktree } from "../../audit/worktree-audit.ts"
import type { Examined } from "../../reconcile/examine.ts"
import { describeReason, type ReasonCode } from "../../reconcile/reasons.ts"
import type { Receipt } from "../../records/types.ts"
import { groupBy } from "../../workspace/lists.ts"
import { modelWithoutFolders, withoutFolders } from "../../workspace/text.ts"
import { differenceOf } from "./difference.ts"
import type { AuditReport, ReportedCall } from "./types.ts"

/** Audits a selection. `onCall` sees each call with its text, while that is in memory. */
export async function gatherReport(
  options: AuditOptions,
  countTokens: (text: string) => number,
  onCall: (examined: Examined, cost: RequestCost | undefined) => void,
): Promise<AuditReport> {
  const costOf = openCostReader(countTokens)
  const numbered = new Map<string, Receipt>()
  const audit = await auditWorktree({
    ...options,
    onCall(examined) {
      const [{ receipt }, found] = [examined, costOf(examined)]
      const { cacheBreak } = found ?? {}
      const cost = cacheBreak && costOfBreak(receipt, numbered.get(`${receipt.session} ${cacheBreak.against}`))
      if (cacheBreak) Object.assign(receipt, { cacheBreak: { ...cacheBreak, ...(cost !== undefined && { cost }) } })
      numbered.set(`${receipt.session} ${receipt.number}`, receipt)
      onCall(examined, found)
    },
  })
  const byVerdict = groupBy(audit.calls, ({ verdict }) => verdict)
  const verdicts = Object.fromEntries(Array.from(byVerdict, ([verdict, { length }]) => [verdict, length]))
  return { ...audit, verdicts, writing: audit.calls.filter(({ wroteUnder }) => wroteUnder).length }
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

/** Only the fields that are fit for sharing, and those without local paths. The agent's files are named only if asked for. */
export function forSharing(report: AuditReport, withFiles = false): AuditReport {
  const { verdict, verdicts, writing, repositories, rules, money, calls, gaps, sessions, instruments, unseen } = report
  const name = (file: string): string => (withFiles ? file : "")
  const contracts = report.contracts?.map((each) => ({ ...each, breaches: each.breaches.map(name) }))
  return {
    verdict,
    verdicts,
    writing,
    repositories,
    rules: rules.map((rule) => ({
      ...rule,
      late: rule.late.map(name),
      broken: rule.broken.map(name),
      breaches: rule.breaches.map((each) => ({ ...each, file: name(each.file) })),
      dueBy: rule.dueBy.map((each) => ({ ...each, file: name(each.file) })),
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
  const mismatch = call.mismatch?.map(modelWithoutFolders) as Receipt["mismatch"]
  // In the whole sentence, the words between two paths would go with their folders.
  const reason = mismatch ? describeReason(call.code as ReasonCode, ...mismatch).reason : withoutFolders(call.reason)
  const advice = call.advice && "`waybill audit --expect` gives the cause."
  return { ...call, model: modelWithoutFolders(call.model), mismatch, reason, advice }
}
