import { type CacheBreak, openCostReader, type RequestCost } from "../../audit/cost/cache.ts"
import type { Span } from "../../audit/cost/sources.ts"
import { type AuditOptions, auditWorktree, type WorktreeAudit } from "../../audit/worktree-audit.ts"
import type { Examined } from "../../reconcile/examine.ts"
import type { Receipt } from "../../records/types.ts"
import { withoutFolders } from "../../workspace/text.ts"
import { differenceOf } from "./difference.ts"

export type ReportedCall = Receipt & { cacheBreak?: CacheBreak }

/** An audit, with each cache break beside its receipt. */
export interface AuditReport extends WorktreeAudit {
  calls: ReportedCall[]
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
  const calls = audit.calls.map((call) => (breaks.has(call) ? { ...call, cacheBreak: breaks.get(call) } : call))
  return { ...audit, calls }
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

/** Only the fields that are fit for sharing, and those without local paths. */
export function forSharing({ verdict, calls, gaps, sessions, instruments, unseen }: AuditReport): AuditReport {
  return {
    verdict,
    calls: calls.map((call) => ({ ...call, model: withoutFolders(call.model), reason: reasonForSharing(call) })),
    gaps: gaps.map(withoutFolders),
    sessions,
    instruments,
    unseen,
  }
}

/** A reason may name two models, and the words between them stay. */
function reasonForSharing({ reason }: Receipt): string {
  return reason
    .split(/(?=, but the (?:request names|call is) )/)
    .map(withoutFolders)
    .join("")
}
