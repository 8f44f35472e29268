import { outbid } from "../candidates/outbid.ts"
import type { View } from "../candidates/types.ts"
import type { Bundle, RefusalReason } from "../compiler/types.ts"
import type { RecordedBundle } from "../records/types.ts"
import { DELIMITER_TOKENS, toBlock } from "./block.ts"
import { compileView } from "./bundle.ts"

/** All that follows from one view. It is made once, and serves every call that has that view. */
export interface Load {
  /** Empty when nothing is due. */
  block: string
  /** The dispatch's `bundle` text. */
  record: Buffer
  refusal?: { reason: RefusalReason | "CONTRACT_NOT_APPLIED"; message: string }
  /** What the user should hear once in a session. */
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
export const CONTRACT_REFUSED: Load = {
  block: "",
  record: Buffer.from(JSON.stringify(NO_BUNDLE)),
  refusal: {
    reason: "CONTRACT_NOT_APPLIED",
    message:
      "Waybill stopped this call: CONTRACT_NOT_APPLIED. This session's contract is gone, broken or meant for another agent. Mend it, and delegate again.",
  },
  notices: [],
}

export function toLoad(view: View): Load {
  const result = compileView(view)
  const trace = result.trace.map(({ id, decision, reason, detail, cost }) => ({ id, decision, reason, detail, cost }))
  const record = (bundle: Partial<RecordedBundle>): Buffer =>
    Buffer.from(JSON.stringify({ ...NO_BUNDLE, budget: view.budget, trace, ...bundle }))
  if (!result.ok) {
    const { reason, blocking } = result
    const message = `Waybill stopped this call: ${reason}. ${REMEDIES[reason]}. Run \`waybill preview\` to see which.`
    return { block: "", record: record({ blocking }), refusal: { reason, message }, notices: [] }
  }
  const notices = [
    ...view.problems.map(({ path, line, message }) => `${path}${line ? `:${line}` : ""}: ${message}`),
    ...outbid(view, result),
  ]
  if (result.text === "") return { block: "", record: record({}), notices }
  const block = toBlock(result.text)
  const items = itemsOf(view, result, block.indexOf("\n") + 1)
  return { block, record: record({ block, tokens: result.tokens + DELIMITER_TOKENS, items }), notices }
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
