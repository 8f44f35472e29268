import type { Concern } from "../../audit/concerns.ts"
import type { ComparedCall, Money } from "../../audit/cost/money.ts"
import type { RuleAccount } from "../../audit/rules.ts"
import type { WorktreeAudit } from "../../audit/worktree-audit.ts"
import type { Verdict } from "../../records/types.ts"

/** `advice` takes the place of what its verdict would have advised. Only an export's calls name their repository. */
export type ReportedCall = ComparedCall & { advice?: string; repository?: string }

/** An audit, with each cache break beside its receipt. */
export interface AuditReport extends WorktreeAudit {
  /** Of a large audit of exports, only the latest and those with faults. */
  calls: ReportedCall[]
  /** How many of all the calls had each verdict, and how many changed a file. */
  verdicts: Partial<Record<Verdict, number>>
  writing: number
  /** Only in an audit of exports. */
  repositories?: RepositoryAccount[]
}

export interface RepositoryAccount extends Pick<WorktreeAudit, "verdict"> {
  repository: string
  commits: string[]
  calls: number
  sessions: number
  money?: Money
}

export interface ToMend extends Pick<RuleAccount, "item" | "repository">, Pick<Concern, "kind"> {
  reason: string
  /** Null for a rule that never was. */
  due: string | null
  advice: string
}
