import type { View } from "../candidates/types.ts"
import { check } from "../compiler/check.ts"
import { compile } from "../compiler/compile.ts"
import { labelTokens } from "../compiler/label.ts"
import type { Bundle, Candidate, Input, RefusalReason, Result } from "../compiler/types.ts"
import type { Block, RecordedBundle } from "../records/types.ts"
import { DELIMITER_TOKENS, type Lead, NO_LEAD, openingLead, RULES_LEAD, toBlock } from "./block.ts"
import { splitId } from "./explain.ts"
import { overBudget } from "./over-budget.ts"

/** All that follows from one view. It serves every call that has that view. */
export interface Payload {
  /** What is sent, and recorded. */
  bundle: RecordedBundle
  refusal?: { reason: RefusalReason | "CONTRACT_NOT_APPLIED"; message: string; remedy?: string; enoughBudget?: number }
  /** What the budget cost, which the user should hear once in a session. */
  notices: string[]
}

const REMEDIES: Record<RefusalReason, string> = {
  REQUIRED_SOURCE_UNAVAILABLE:
    "A file that may hold a required rule cannot be read or understood. Mend it, and send your prompt again",
  NO_LEGAL_REPRESENTATION: "A required rule has no form that its floor allows. Lower the floor",
  REQUIRED_INELIGIBLE: "A required rule is stale or not authorised here. Bring it up to date, or make it preferred",
  UNSATISFIED_DEPENDENCY: "A required rule depends on one that cannot be sent. Mend or remove the dependency",
  UNRESOLVED_REQUIRED_GROUP: "A required group cannot be sent whole. Raise the budget, or mend its members",
  INSUFFICIENT_BUDGET: "The required rules do not fit the budget. Raise `budget` in Waybill's config, or shorten them",
  SEARCH_LIMIT: "The required rules are too entangled to fit. Give them fewer dependencies",
}

const MOST_NAMED = 3

/** Set aside in every block, beside its lead. */
export const FRAME_TOKENS = DELIMITER_TOKENS + RULES_LEAD.tokens

const NO_BUNDLE: RecordedBundle = { block: "", tokens: 0, budget: 0, items: [], blocking: [], trace: [] }

/** A contract's child does not run without its contract. `cause` names the file, and what is wrong with it. */
export function refuseContract(cause: string): Required<Payload> {
  const message = `Waybill stopped this call: CONTRACT_NOT_APPLIED.\n${cause}\nThis session cannot run without its contract. Mend that, and delegate again.`
  return { bundle: NO_BUNDLE, refusal: { reason: "CONTRACT_NOT_APPLIED", message }, notices: [] }
}

/** The same view with room for everything, to learn what its rules would take. A required one that cannot go is passed over. */
export function unbounded(view: View): View {
  const candidates = view.candidates.map((each): Candidate => ({ ...each, requirement: "PREFERRED" }))
  return { ...view, candidates, requiredIds: [], budget: 1e9 }
}

/** The compiler's input for one block of a view. `sent` are the other blocks of the call. */
export function toInput({ budget, requiredIds, candidates }: View, lead = NO_LEAD, sent: readonly Block[] = []): Input {
  const ids = new Set(sent.flatMap(idsIn))
  const left = sent.reduce((rest, { tokens }) => rest - tokens, budget - FRAME_TOKENS - lead.tokens)
  const spent = candidates
    .filter(({ candidate_id }) => ids.has(candidate_id))
    .reduce((sum, candidate) => sum + candidate.token_count + labelTokens(candidate), 0)
  return {
    request: { usable_token_budget: spent + Math.max(0, left), required_ids: requiredIds, sent_ids: [...ids] },
    candidates,
    policy: { when_tight: "most_relevant" },
  }
}

function idsIn({ items }: Block): string[] {
  return items.map(({ name, form }) => `${name}#${form}`)
}

/** Compiles one block of a view, and has the checker confirm it together with the others. */
export function compileView(view: View, lead?: Lead, sent?: readonly Block[]): Result {
  const input = toInput(view, lead, sent)
  const result = compile(input)
  const violations = result.ok ? check(input, result) : []
  if (violations.length > 0) throw new RangeError(`The compiler made an illegal bundle: ${JSON.stringify(violations)}`)
  return result
}

/**
 * The one way from a view to an opening, for the plugin, the commands and experiments alike. Without a tag it announces
 * no supplements. `kept` are those that stay beside it.
 */
export function toOpening(view: View, tag?: string, kept: readonly Block[] = []): Payload {
  if (tag !== undefined && view.settings.late_rules === "append") {
    const announced = toPayload(view, openingLead(tag), kept)
    const { bundle, refusal } = announced
    const isOfUse = bundle.items.length > 0 || view.mayGrow
    // The announcement never costs a call its required rules.
    if (!refusal && isOfUse && bundle.tokens <= view.budget) return announced
  }
  return toPayload(view, NO_LEAD, kept)
}

/** One block, of all that is due and not in `sent`. */
export function toPayload(view: View, lead: Lead, sent: readonly Block[]): Payload {
  const result = compileView(view, lead, sent)
  const trace = result.trace.map(({ id, decision, reason, detail, cost }) => {
    return { id, decision, reason, detail, gate: view.gates.get(splitId(id).item), cost }
  })
  const byPath = view.rules.flatMap(({ name, activation }) =>
    activation === "paths" && !view.gates.has(name) ? name : [],
  )
  const hinted = view.hinted.filter((name) =>
    trace.some(({ id, decision }) => id === `${name}#full` && decision === "admitted"),
  )
  const empty = { ...NO_BUNDLE, budget: view.budget, trace, byPath, hinted, additions: view.additions }
  if (!result.ok) {
    const { reason, blocking, minimum_budget: least } = result
    const causes = blocking.map((id) => view.describeStop(id.replace(/#(?:full|summary|reference)$/, "")))
    const more = causes.length > MOST_NAMED ? "`waybill preview --session` names the other files." : ""
    const lines = [
      `Waybill stopped this call: ${reason}.`,
      ...causes.slice(0, MOST_NAMED),
      `${REMEDIES[reason]}.`,
      more,
    ]
    const message = lines.filter(Boolean).join("\n")
    const enoughBudget = least === undefined ? undefined : least + FRAME_TOKENS
    return {
      bundle: { ...empty, blocking, stops: causes },
      refusal: { reason, message, remedy: REMEDIES[reason], enoughBudget },
      notices: causes.map((cause) => `A call was stopped by ${cause}`),
    }
  }
  const notices = overBudget(view, result)
  const hasRules = result.admitted.some((id) => !view.additions.includes(splitId(id).item))
  const leads = hasRules ? [lead, RULES_LEAD] : [lead]
  const render = [...leads.map(({ text }) => text), result.text].filter(Boolean).join("\n")
  if (render === "") return { bundle: empty, notices }
  const block = toBlock(render)
  const items = itemsOf(view, result, block.lastIndexOf("\n") - result.text.length)
  const tokens = leads.reduce((sum, each) => sum + each.tokens, result.tokens + DELIMITER_TOKENS)
  return { bundle: { ...empty, block, tokens, items }, notices }
}

function itemsOf({ candidates }: View, { admitted, offsets, text, trace }: Bundle, start: number): Block["items"] {
  const byId = new Map(candidates.map((candidate) => [candidate.candidate_id, candidate]))
  const costs = new Map(trace.map(({ id, cost }) => [id, cost]))
  return admitted.map((id, at) => ({
    name: byId.get(id)?.source_ref ?? id,
    form: byId.get(id)?.representation_id ?? "",
    start: start + (offsets[at] ?? 0),
    end: start + (offsets[at + 1] ?? text.length),
    tokens: costs.get(id),
  }))
}
