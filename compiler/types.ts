export type Requirement = "MANDATORY" | "REQUIRED" | "PREFERRED" | "DISCRETIONARY"

/** Where a token count comes from. */
export type TokenSource = "declared" | "estimated" | "reported"

/** One form of one content, with the judgements already made about it. */
export interface Candidate {
  candidate_id: string
  /** Shared by all forms of one content. */
  content_identity: string
  /** The form's name, such as `full`, `summary` or `reference`. */
  representation_id: string
  content: string
  token_count: number
  token_source: TokenSource
  /** The item's label in the render, such as its path. */
  source_ref: string
  /** Set when the item comes from another scope. It is shown in the label. */
  origin: string | null
  /** The files that it is for, if not all. They are shown in the label. */
  applies_to?: string | null
  requirement: Requirement
  relevance: number
  order_role: string
  /** Higher is richer: reference 0, anchor 1, summary 2, full 3. */
  form_rank: number
  /** The poorest rank that may stand for this content. */
  min_rank: number
  scope_eligible: boolean
  scope_reason: string
  freshness_eligible: boolean
  freshness_reason: string
  authority_eligible: boolean
  authority_reason: string
  /** Candidate ids. */
  depends_on: readonly string[]
  group_id: string | null
  group_required: boolean
  coverage_keys: readonly string[]
}

export interface Request {
  usable_token_budget: number
  required_ids: readonly string[]
  /** Candidates that the model has from an earlier render. They stay, and count against the budget, but are not rendered. */
  sent_ids?: readonly string[]
}

export interface Policy {
  min_discretionary_relevance: number
  order_roles: readonly string[]
  /** Who wins when optional content does not all fit. `most_value` counts relevance per token; `most_relevant` ignores size. */
  when_tight: "most_value" | "most_relevant"
}

export interface Input {
  request: Request
  candidates: readonly Candidate[]
  /** What is left out takes its default. */
  policy?: Partial<Policy>
}

export type RefusalReason =
  | "REQUIRED_SOURCE_UNAVAILABLE"
  | "NO_LEGAL_REPRESENTATION"
  | "REQUIRED_INELIGIBLE"
  | "UNSATISFIED_DEPENDENCY"
  | "UNRESOLVED_REQUIRED_GROUP"
  | "INSUFFICIENT_BUDGET"
  | "SEARCH_LIMIT"

export type TraceReason =
  // Admitted
  | "required"
  | "earned"
  | "pulled_in"
  | "sent"
  // Rejected
  | "scope_ineligible"
  | "freshness_ineligible"
  | "authority_ineligible"
  | "illegal_representation"
  | "dependency_blocked"
  | "alternative_selected"
  | "below_threshold"
  | "budget"
  | "refused"

export interface TraceEntry {
  id: string
  decision: "admitted" | "rejected"
  reason: TraceReason
  /** The gate's own words, or the id of what stood in the way. */
  detail: string | null
  /** Content and label. When rejected for budget, also the dependencies that it would have brought. */
  cost: number
  /** Where the count of its content comes from. */
  token_source: TokenSource
  pulled_in_by: string | null
  budget_before: number
  budget_after: number
}

export interface Bundle {
  ok: true
  /** Candidate ids in bundle order. Like all that follows, except the trace, it leaves out `sent_ids`. */
  admitted: string[]
  tokens: number
  /** The least certain source among the counts of the admitted contents. */
  token_source: TokenSource
  /** The part of `tokens` that pays for labels and boundaries. Always an estimate, on the high side. */
  label_tokens: number
  /** The render. Empty when nothing is admitted. */
  text: string
  /** Where each admitted item, label included, starts in `text`. */
  offsets: number[]
  trace: TraceEntry[]
}

export interface Refusal {
  ok: false
  reason: RefusalReason
  /** Content identities; candidate ids for entries of `required_ids` and for the members of a group. */
  blocking: string[]
  /** The smallest budget that would do, when only the budget stands in the way. */
  minimum_budget?: number
  trace: TraceEntry[]
}

export type Result = Bundle | Refusal

/** One way in which a bundle is illegal. */
export interface Violation {
  kind:
    | "unknown_id"
    | "repeated_id"
    | "gated"
    | "two_forms"
    | "missing_dependency"
    | "split_group"
    | "missing_content"
    | "missing_required_id"
    | "wrong_text"
    | "wrong_cost"
    | "over_budget"
  /** The candidate or content at fault; null when it is the bundle as a whole. */
  id: string | null
}
