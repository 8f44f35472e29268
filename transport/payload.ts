import type { View } from "../candidates/types.ts"
import { check } from "../compiler/check.ts"
import { compile } from "../compiler/compile.ts"
import type { Bundle, Input, RefusalReason, Result } from "../compiler/types.ts"
import type { RecordedBundle } from "../records/types.ts"
import { DELIMITER_TOKENS, toBlock } from "./block.ts"
import { splitId } from "./explain.ts"
import { overBudget } from "./over-budget.ts"

/** All that follows from one view. It serves every call that has that view. */
export interface Payload {
  /** What is sent, and recorded. Its block is empty when nothing is due. */
  bundle: RecordedBundle
  refusal?: { reason: RefusalReason | "CONTRACT_NOT_APPLIED"; message: string; enoughBudget?: number }
  /** What the budget cost, which the user should hear once in a session. */
  notices: string[]
}

// V1 retries a call whose error looks like a passing fault, so these hold no digit, path or word of that kind.
const REMEDIES: Record<RefusalReason, string> = {
  REQUIRED_SOURCE_UNAVAILABLE: "A required item cannot be read. Mend its file",
  NO_LEGAL_REPRESENTATION: "A required item has no form that its floor allows. Lower the floor",
  REQUIRED_INELIGIBLE: "A required item is stale or not authorised here. Bring it up to date, or make it preferred",
  UNSATISFIED_DEPENDENCY: "A required item depends on one that cannot be sent. Mend or remove the dependency",
  UNRESOLVED_REQUIRED_GROUP: "A required group cannot be sent whole. Raise the budget, or mend its members",
  INSUFFICIENT_BUDGET: "The required items do not fit the budget. Raise `budget` in Waybill's config, or shorten them",
  SEARCH_LIMIT: "The required items are too entangled to fit. Give them fewer dependencies",
}

const NO_BUNDLE: RecordedBundle = { block: "", tokens: 0, budget: 0, items: [], blocking: [], trace: [] }

/** A contract's child does not run without its contract. */
export const CONTRACT_REFUSED: Payload = {
  bundle: NO_BUNDLE,
  refusal: {
    reason: "CONTRACT_NOT_APPLIED",
    message:
      "Waybill stopped this call: CONTRACT_NOT_APPLIED. This session's contract is gone, broken or meant for another agent. Mend it, and delegate again.",
  },
  notices: [],
}

/** The compiler's input for a view: its budget, less the room that the delimiters take. */
export function toInput({ budget, requiredIds, candidates }: View): Input {
  return {
    request: { usable_token_budget: Math.max(0, budget - DELIMITER_TOKENS), required_ids: requiredIds },
    candidates,
  }
}

/** Compiles a view, and has the checker confirm the result. */
export function compileView(view: View): Result {
  const input = toInput(view)
  const result = compile(input)
  const violations = result.ok ? check(input, result) : []
  if (violations.length > 0) throw new Error(`The compiler made an illegal bundle: ${JSON.stringify(violations)}`)
  return result
}

/** The one way from a view to a block, for the plugin, the commands and experiments alike. */
export function toPayload(view: View): Payload {
  const result = compileView(view)
  const trace = result.trace.map(({ id, decision, reason, detail, cost }) => {
    return { id, decision, reason, detail, gate: view.gates.get(splitId(id).item), cost }
  })
  const empty = { ...NO_BUNDLE, budget: view.budget, trace }
  if (!result.ok) {
    const { reason, blocking, minimum_budget: least } = result
    const message = `Waybill stopped this call: ${reason}. ${REMEDIES[reason]}. Run \`waybill preview\` to see which.`
    const enoughBudget = least === undefined ? undefined : least + DELIMITER_TOKENS
    return { bundle: { ...empty, blocking }, refusal: { reason, message, enoughBudget }, notices: [] }
  }
  const notices = overBudget(view, result)
  if (result.text === "") return { bundle: empty, notices }
  const block = toBlock(result.text)
  const items = itemsOf(view, result, block.indexOf("\n") + 1)
  return { bundle: { ...empty, block, tokens: result.tokens + DELIMITER_TOKENS, items }, notices }
}

function itemsOf({ candidates }: View, { admitted, offsets, text }: Bundle, lead: number): RecordedBundle["items"] {
  const byId = new Map(candidates.map((candidate) => [candidate.candidate_id, candidate]))
  return admitted.map((id, at) => ({
    name: byId.get(id)?.source_ref ?? id,
    form: byId.get(id)?.representation_id ?? "",
    start: lead + (offsets[at] ?? 0),
    end: lead + (offsets[at + 1] ?? text.length),
  }))
}
