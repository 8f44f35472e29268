import { once } from "../candidates/recent.ts"
import type { View } from "../candidates/types.ts"
import { estimateTokens } from "../compiler/tokens.ts"
import type { Candidate, Requirement } from "../compiler/types.ts"

/** Something that the session itself adds to its block. */
export interface Addition {
  /** It goes into receipts, so it holds none of the conversation's words. */
  name: string
  text: string
  /** Stands in for the text when the budget is tight. */
  summary?: string
  origin?: string
  requirement: Requirement
  role: "task" | "state" | "evidence" | "tool"
  /** A team's items have from a half to one. */
  relevance: number
}

/** The same view and the same list give the same view again, so that its block is compiled once. */
export function withAdditions(view: View, additions: readonly Addition[]): View {
  return additions.length === 0 ? view : extensionsOf(view)(additions)
}

const extensionsOf = once((view: View) =>
  once(
    (additions: readonly Addition[]): View => ({
      ...view,
      candidates: [...view.candidates, ...additions.flatMap(toCandidates)],
    }),
  ),
)

// Each text is new, and loading the tokenizer for it would hold up the call. The estimate errs on the high side.
function toCandidates({ name, text, summary, origin, requirement, role, relevance }: Addition): Candidate[] {
  const form = (id: string, rank: number, content: string): Candidate => ({
    candidate_id: `${name}#${id}`,
    content_identity: name,
    representation_id: id,
    content,
    token_count: estimateTokens(content),
    token_source: "estimated",
    source_ref: name,
    origin: origin ?? null,
    requirement,
    relevance,
    order_role: role,
    form_rank: rank,
    min_rank: 0,
    scope_eligible: true,
    scope_reason: "",
    freshness_eligible: true,
    freshness_reason: "",
    authority_eligible: true,
    authority_reason: "",
    depends_on: [],
    group_id: null,
    group_required: false,
    coverage_keys: [],
  })
  return [form("full", 3, text), ...(summary ? [form("summary", 2, summary)] : [])]
}
