import { type AuditOptions, auditWorktree, type WorktreeAudit } from "../../qualification/audit.ts"
import { type Account, type CacheBreak, openAccounts } from "../../reconcile/cache.ts"
import type { Examined } from "../../reconcile/examine.ts"
import type { Span } from "../../reconcile/sources.ts"
import type { Receipt } from "../../records/types.ts"
import { differenceOf } from "./difference.ts"

export type ReportedCall = Receipt & { cacheBreak?: CacheBreak }

/** An audit, with each cache break beside its receipt. */
export interface Report extends WorktreeAudit {
  calls: ReportedCall[]
}

/** Audits a selection. `onCall` sees each call with its text, while that is in memory. */
export async function gatherReport(
  options: AuditOptions,
  countTokens: (text: string) => number,
  onCall: (examined: Examined, account: Account | undefined) => void,
): Promise<Report> {
  const accountFor = openAccounts(countTokens)
  const breaks = new Map<Receipt, CacheBreak>()
  const audit = await auditWorktree({
    ...options,
    onCall(examined) {
      const account = accountFor(examined)
      if (account?.cacheBreak) breaks.set(examined.receipt, account.cacheBreak)
      onCall(examined, account)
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
  excerpt?: Account["excerpt"]
}

export function textOfCall({ due, found }: Examined, account: Account | undefined): CallText {
  return {
    added: account?.added().map(({ source, role, name, text }) => ({ source, role, name, text })) ?? [],
    difference: due && found !== undefined ? differenceOf(due.text, found) : undefined,
    excerpt: account?.excerpt,
  }
}

/** The folders of an absolute path that begins a word, or follows the slash of `provider/`. */
const FOLDERS = /(?<=^|[\s"'(/])(?:\/|[a-z]:[\\/])(?:[^\s\\/]+[\\/])+/gi

/**
 * Only the fields that are fit for sharing, and those without absolute paths: a local model may be named by its file,
 * and a host's error may name a folder.
 */
export function forSharing({ verdict, calls, gaps, sessions, instruments, unseen }: Report): Report {
  const hide = (text: string): string => text.replace(FOLDERS, "…/")
  return {
    verdict,
    calls: calls.map((call) => ({ ...call, model: hide(call.model), reason: hide(call.reason) })),
    gaps: gaps.map(hide),
    sessions,
    instruments,
    unseen,
  }
}
