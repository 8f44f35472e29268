import type { Receipt, Verdict } from "../records/types.ts"
import type { Call } from "./calls.ts"
import { isSameModel } from "./formats.ts"
import type { SentRequest } from "./requests.ts"
import type { Copy, Due, Placed, Target } from "./targets.ts"

export interface Finding {
  verdict: Verdict
  /** Holds no text of the request, since receipts are shared. */
  reason: string
  broke?: Receipt["broke"]
  copies?: readonly Copy[]
  /** The turns of other threads were looked for in the request, and are not there. */
  isAbsent?: boolean
}

export interface Evidence {
  call: Call
  due: Due | string
  /** The request as sent, why it cannot be read, or nothing when it was not seen. */
  request: SentRequest | string | undefined
  target: Target
  sentElsewhere(block: string): boolean
}

const UNSENT: Finding = { verdict: "unsent", reason: "The connection failed or the call was aborted." }

/** The verdict on one call. `delivered` is what is left when every check has been made and has passed. */
export function judge(evidence: Evidence): Finding {
  const { call, due, request, target } = evidence
  const { dispatch, hook, outcome } = call
  if (dispatch?.refused) return { verdict: "refused", reason: `The call was stopped with ${dispatch.refused}.` }
  if (!hook && dispatch && outcome?.type === "unsent") return UNSENT
  if (!hook) {
    return unproven(
      dispatch ? "The observer left no record of this call." : "A request was sent that no hook had seen.",
    )
  }
  if (typeof due === "string") return unproven(due)
  if (outcome?.type === "unsent") return UNSENT
  if (typeof request === "string") return unproven(request)
  if (due.bundle && call.ambiguous)
    return unproven("Calls with different bundles overlapped, and cannot be told apart.")

  const hits = request ? hitsOnWire(request) : hitsAtHook(evidence)
  if (!hits) return unproven("The recorded context is lost or damaged.")
  const copies = target.copies(hits, call, due)
  const fault = findFault(copies, due, evidence)
  if (fault) return { ...fault, copies, broke: request ? whereItBroke(copies, due, evidence) : "before the hook" }
  return { ...judgeRoute(call, due, request), copies }
}

/** The text is as it should be. Did it go where it should, and was that seen? */
function judgeRoute({ dispatch, hook, request: sent, outcome }: Call, due: Due, request?: SentRequest): Finding {
  const intended = due.bundle ? dispatch : hook
  if (intended?.agent !== hook?.agent || intended?.model !== hook?.model) {
    const reason = `It was compiled for ${intended?.agent} on ${intended?.model}, but the call is ${hook?.agent}'s on ${hook?.model}.`
    return { verdict: due.text ? "misrouted" : "unproven", reason, broke: "before the hook" }
  }
  if (!due.text) return { verdict: "exempt", reason: "Nothing was due, and nothing was found." }
  if (!request)
    return { verdict: "assembled", reason: "It was right at the hook, but the request itself was not seen." }
  if (!intended?.wire || !request.model) return unproven("The model's name on the wire could not be established.")
  if (!isSameModel(intended.wire, request.model, request.route)) {
    const reason = `It was meant for the model ${intended.wire}, but the request names ${request.model}.`
    return { verdict: "misrouted", reason, broke: "between hook and wire" }
  }
  if (outcome?.type !== "answer")
    return unproven("No answer is recorded: the call is still running, or the host was killed.")
  if (sent?.wrapped) {
    const reason = "Another plugin wraps fetch beneath the observer, and could change the request. List Waybill first."
    return { verdict: "assembled", reason }
  }
  return { verdict: "delivered", reason: "It arrived unchanged, exactly once." }
}

function findFault(copies: readonly Copy[], due: Due, { sentElsewhere }: Evidence): Finding | undefined {
  const found = copies.filter(({ kind }) => kind !== "echo")
  const [only] = found
  if (!only) return due.text ? { verdict: "missing", reason: "It is not in the request." } : undefined
  if (!due.text) return { verdict: "misrouted", reason: `Nothing was due, but there is a copy in ${only.place}.` }
  if (found.length > 1) {
    const places = found.slice(0, 5).map(({ kind, place, offset }) => `${kind} in ${place} at ${offset}`)
    return { verdict: "duplicated", reason: `There are ${found.length} copies: ${places.join(", ")}.` }
  }
  if (only.kind === "rival" && only.shape === "intact" && sentElsewhere(only.text)) {
    return { verdict: "misrouted", reason: "The request holds another session's block instead." }
  }
  if (only.kind !== "exact")
    return { verdict: "altered", reason: `The copy in ${only.place} differs from what was due.` }
  return only.role === "system"
    ? undefined
    : { verdict: "misrouted", reason: `It is in ${only.place}, not in the system slot.` }
}

function whereItBroke(onWire: readonly Copy[], due: Due, evidence: Evidence): Receipt["broke"] {
  const { call, target } = evidence
  const hits = hitsAtHook(evidence)
  if (!hits) return null
  if (findFault(target.copies(hits, call, due), due, evidence)) return "before the hook"
  const strays = onWire.filter(({ kind, role }) => kind !== "echo" && role !== "system")
  if (strays.length === 0) return "between hook and wire"
  // The hook's messages are not stored. The injector only counts the blocks in their prose.
  const inProse = ({ role }: Copy): boolean => role === "user" || role === "assistant"
  if (!due.bundle || !strays.every(inProse)) return null
  return (call.dispatch?.quoted ?? 0) >= onWire.filter(inProse).length ? "before the hook" : "between hook and wire"
}

function hitsOnWire({ inherited, elements, format }: SentRequest): Placed[] {
  const hits: Placed[] = []
  for (const list of [inherited, elements]) {
    for (const { key, index, content } of list) {
      if (content.hits.length === 0) continue
      const field = [format.system, format.history, "tools"].includes(key) ? key : "another field"
      const place = `${list === inherited ? "an earlier frame's " : ""}${field}${index === null ? "" : `[${index}]`}`
      for (const hit of content.hits) hits.push({ ...hit, place })
    }
  }
  return hits
}

function hitsAtHook({ call: { hook }, target }: Evidence): Placed[] | undefined {
  return hook?.journal
    .system(hook.system)
    ?.flatMap((text, index) =>
      target.find(text).map((hit): Placed => ({ ...hit, role: "system", place: `system[${index}]` })),
    )
}

function unproven(reason: string): Finding {
  return { verdict: "unproven", reason }
}
