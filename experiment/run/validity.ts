import type { Examined } from "../../reconcile/examine.ts"
import { COUNTS_AS } from "../../reconcile/reconcile.ts"
import { isAgentCall } from "../../reconcile/targets.ts"
import type { Receipt } from "../../records/types.ts"
import type { Cell } from "../plan/plan.ts"
import type { Trajectory } from "./trajectory.ts"

/** What the records show of one call. */
export interface SeenCall {
  receipt: Receipt
  /** Whether a bundle can be due to it at all. */
  isAgents: boolean
  /** The observer saw the request as it left, with nobody's code beneath. */
  wasSeen: boolean
  /** The texts of the request's system slot, and of all of it. */
  system: string[]
  texts: string[]
}

export function toSeenCall({ receipt, call, request }: Examined): SeenCall {
  const elements = request ? [...request.inherited, ...request.elements] : []
  const parts = elements.flatMap(({ content }) => content.parts).filter(({ role }) => role !== "other")
  return {
    receipt,
    isAgents: isAgentCall(call),
    wasSeen: request !== undefined && !call.request?.wrapped && receipt.status !== null,
    system: parts.filter(({ role }) => role === "system").map(({ text }) => text),
    texts: parts.map(({ text }) => text),
  }
}

export interface RunEvidence {
  calls: readonly SeenCall[]
  gaps: readonly string[]
  sessions: readonly Trajectory[]
  model: string
  intended: Cell["intended"]
}

/** Why a run is not proven to have got what its arm intended. The words hold no text of the conversation. */
export async function objection({ calls, gaps, sessions, model, intended }: RunEvidence): Promise<string | undefined> {
  const sent = calls.filter(({ receipt }) => receipt.verdict !== "unsent" && receipt.verdict !== "rejected")
  for (const { receipt, isAgents, wasSeen, system } of sent) {
    if (COUNTS_AS[receipt.verdict] !== "pass" && receipt.verdict !== "exempt")
      return `A call was ${receipt.verdict}. ${receipt.reason}`
    if (!isAgents) continue
    if (!wasSeen) return "A request was not seen as it was sent, so nothing shows that it held no block."
    if (receipt.model !== model) return `A call went to ${receipt.model}.`
    const session = sessions.find(({ session }) => session === receipt.session)
    if (!session) return "A call belongs to a session that the host does not link to this run."
    const block = await intended(receipt.agent, session === sessions[0] ? undefined : session.prompt)
    const isRight = block
      ? receipt.verdict === "delivered" && system.some((text) => text.includes(block))
      : receipt.verdict === "exempt"
    if (!isRight) return "The wire did not hold the bundle that the arm intended."
  }
  const answered = sent.filter(
    ({ receipt: { purpose, status } }) => purpose === "step" && status !== null && status < 400,
  )
  if (answered.length === 0)
    return calls.length === 0 ? "No call was recorded." : "The provider answered no call without an error."
  // Retries can use up a cap. That tells of the provider, and nothing of the arm.
  if ((sent.findLast(({ receipt }) => receipt.parent === null)?.receipt.status ?? 0) >= 400)
    return "The provider ended the run with an error."
  const recorded = (id: string): number => answered.filter(({ receipt }) => receipt.session === id).length
  if (sessions.some(({ session, steps }) => steps > recorded(session)))
    return "The host took a step that has no record."
  return gaps[0] && `Records are missing. ${gaps[0]}`
}
