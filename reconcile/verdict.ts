import type { Receipt } from "../records/types.ts"
import { copiesAtHook, copiesOnWire, type Fault, findFaults, type Search } from "./copies.ts"
import type { LeakSearch } from "./leaks.ts"
import type { ReasonCode } from "./reasons.ts"
import type { Copy } from "./targets.ts"
import type { Cut } from "./truncation.ts"
import { isSameModel } from "./wire/formats.ts"
import type { SentRequest } from "./wire/requests.ts"

export interface CallVerdict extends Fault {
  broke?: Receipt["broke"]
  mismatch?: Receipt["mismatch"]
  copies?: readonly Copy[]
  /** One for each text that is at fault. */
  faults?: readonly Fault[]
}

export interface Evidence extends Search {
  /** Absent when it was not seen, or is `unreadable`. */
  request?: SentRequest
  unreadable?: ReasonCode
  leaks: LeakSearch
  cut?: Cut
}

/** The verdict on one call. This is the whole list of checks: `delivered` is what is left when all have passed. */
export function judge(evidence: Evidence): CallVerdict {
  const unfit = checkNotRefused(evidence) ?? checkAssembled(evidence) ?? checkRecords(evidence)
  if (unfit) return unfit
  const copies = evidence.request ? copiesOnWire(evidence, evidence.request) : copiesAtHook(evidence)
  if (!copies) return { code: "context_lost" }
  const faulty = checkTexts(evidence, copies)
  // A block that was only moved may be accepted, so every other check comes first.
  const moved = faulty && isMove(faulty) ? faulty : undefined
  const judgement =
    (moved ? undefined : faulty) ??
    checkAgent(evidence) ??
    checkModel(evidence) ??
    checkAnswered(evidence) ??
    checkThreadsAbsent(evidence) ??
    checkRead(evidence) ??
    checkSeenAsSent(evidence, moved) ??
    moved
  return { code: isDue(evidence) ? "delivered" : "nothing_due", ...judgement, copies }
}

const isMove = ({ code }: Fault): boolean => code === "moved" || code === "out_of_system"
const isDue = ({ due }: Evidence): boolean => due.texts.length > 0

function checkNotRefused({ call: { dispatch } }: Evidence): CallVerdict | undefined {
  return dispatch?.refused ? { code: "refused", facts: [dispatch.refused] } : undefined
}

function checkAssembled({ call: { dispatch, hook, outcome } }: Evidence): CallVerdict | undefined {
  if (hook) return undefined
  return { code: !dispatch ? "stray_request" : outcome?.type === "unsent" ? "unsent" : "no_hook" }
}

/** Is it known what was due, was it sent, and can the request be read? */
function checkRecords({ call, due, unreadable }: Evidence): CallVerdict | undefined {
  const isAmbiguous = due.bundle && call.ambiguous
  const code = due.unknown ?? (call.outcome?.type === "unsent" ? "unsent" : unreadable)
  return code ? { code } : isAmbiguous ? { code: "dispatch_ambiguous" } : undefined
}

function checkTexts(evidence: Evidence, copies: readonly Copy[]): CallVerdict | undefined {
  const faults = findFaults(copies, evidence)
  const worst = faults.find((fault) => !isMove(fault)) ?? faults[0]
  return worst && { ...worst, faults, broke: evidence.request ? whereItBroke(evidence, copies) : "before the hook" }
}

function checkAgent(evidence: Evidence): CallVerdict | undefined {
  const { dispatch, hook } = evidence.call
  if (!evidence.due.bundle || (dispatch?.agent === hook?.agent && dispatch?.model === hook?.model)) return undefined
  const mismatch: CallVerdict["mismatch"] = [
    `${dispatch?.agent} on ${dispatch?.model}`,
    `${hook?.agent}'s on ${hook?.model}`,
  ]
  return { code: isDue(evidence) ? "wrong_agent" : "dispatch_for_other", mismatch, broke: "before the hook" }
}

function checkModel(evidence: Evidence): CallVerdict | undefined {
  const { call, due, request } = evidence
  if (!request || !isDue(evidence)) return undefined
  const meant = (due.bundle ? call.dispatch : call.hook)?.wire
  if (!meant || !request.model) return { code: "unknown_model" }
  if (isSameModel(meant, request.model, request.route)) return undefined
  return { code: "wrong_model", mismatch: [meant, request.model], broke: "between hook and wire" }
}

function checkAnswered(evidence: Evidence): CallVerdict | undefined {
  const isWaiting = evidence.request && isDue(evidence) && evidence.call.outcome?.type !== "answer"
  return isWaiting ? { code: "no_answer" } : undefined
}

function checkThreadsAbsent(evidence: Evidence): CallVerdict | undefined {
  const { call, request, leaks } = evidence
  if (!call.dispatch?.threads?.absent) return undefined
  if (!request) return isDue(evidence) ? undefined : { code: "threads_unseen" }
  if (!leaks.read(call.dispatch)) return { code: "samples_lost" }
  const place = leaks.find(request, call.dispatch)
  return place ? { code: "thread_leak", facts: [place] } : undefined
}

/** Did a model read it, and all of it? */
function checkRead(evidence: Evidence): CallVerdict | undefined {
  const { outcome } = evidence.call
  if (!isDue(evidence)) return undefined
  if (outcome?.type === "answer" && outcome.status >= 300) return { code: "rejected", facts: [`${outcome.status}`] }
  if (evidence.call.isError) return { code: "error_event" }
  if (!evidence.cut) return undefined
  const { count, least, isWindow } = evidence.cut
  const facts = [count, least].map((tokens) => tokens.toLocaleString("en"))
  return { code: "truncated", facts: [...facts, isWindow ? "It cut" : "It may have cut"] }
}

function checkSeenAsSent(evidence: Evidence, moved: CallVerdict | undefined): CallVerdict | undefined {
  if (!isDue(evidence)) return undefined
  // A block that is moved and unseen gets its own code, or `--accept assembled` would accept the move too.
  if (moved && (!evidence.request || evidence.call.request?.wrapped)) return { ...moved, code: "moved_unseen" }
  if (!evidence.request) return { code: "request_unseen" }
  return evidence.call.request?.wrapped ? { code: "fetch_wrapped" } : undefined
}

function whereItBroke(evidence: Evidence, onWire: readonly Copy[]): Receipt["broke"] {
  const { call, due } = evidence
  const atHook = copiesAtHook(evidence)
  if (!atHook) return null
  if (findFaults(atHook, evidence).length > 0) return "before the hook"
  const strays = onWire.filter(({ kind, role }) => kind !== "echo" && role !== "system")
  if (strays.length === 0) return "between hook and wire"
  if (!due.bundle) return null
  const quoted = call.hook?.quoted
  // A stray can be cleared only where the hook looked: it quotes the user's text and tools' results, or counts the prose.
  const wasSeen = ({ role }: Copy): boolean => role === "user" || role === (quoted === undefined ? "tool" : "assistant")
  if (!strays.every(wasSeen)) return null
  return (quoted ?? 0) >= onWire.filter(wasSeen).length ? "before the hook" : "between hook and wire"
}
