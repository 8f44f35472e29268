import type { Examined } from "../../reconcile/examine.ts"
import { COUNTS_AS } from "../../reconcile/reconcile.ts"
import { isAgentCall } from "../../reconcile/targets.ts"
import type { Receipt } from "../../records/types.ts"
import type { Cell } from "../plan/cell.ts"
import type { Trajectory } from "./trajectory.ts"

/** What the records show of one call. */
export interface SeenCall {
  receipt: Receipt
  /** Whether a bundle can be due to it at all. */
  isAgents: boolean
  /** The observer saw the request as it left, with nobody's code beneath. */
  wasSeen: boolean
  /** `texts` are all the texts of the request, and `heard` those that the model did not write itself. */
  heard: string[]
  texts: string[]
}

export function toSeenCall({ receipt, call, request }: Examined): SeenCall {
  const elements = request ? [...request.inherited, ...request.elements] : []
  const parts = elements.flatMap(({ content }) => content.parts).filter(({ role }) => role !== "other")
  return {
    receipt,
    isAgents: isAgentCall(call),
    wasSeen: request !== undefined && !call.request?.wrapped && receipt.status !== null,
    heard: parts.filter(({ role }) => role !== "assistant").map(({ text }) => text),
    texts: parts.map(({ text }) => text),
  }
}

export interface RunEvidence {
  calls: readonly SeenCall[]
  gaps: readonly string[]
  sessions: readonly Trajectory[]
  model: string
  cell: Pick<Cell, "chosen" | "isFixed" | "masked">
}

/** Why a run is not proven to have got what its arm intended. The words hold no text of the conversation. */
export function objection({ calls, gaps, sessions, model, cell }: RunEvidence): string | undefined {
  const sent = calls.filter(({ receipt }) => receipt.verdict !== "unsent" && receipt.verdict !== "rejected")
  for (const { receipt, isAgents, wasSeen, heard } of sent) {
    if (COUNTS_AS[receipt.verdict] !== "pass" && receipt.verdict !== "exempt")
      return `A call was ${receipt.verdict}. ${receipt.reason}`
    if (!isAgents) continue
    if (!wasSeen) return "A request was not seen as it was sent, so nothing shows that it held no masked text."
    if (receipt.model !== model) return `A call went to ${receipt.model}.`
    const session = sessions.find(({ session }) => session === receipt.session)
    if (!session) return "A call belongs to a session that the host does not link to this run."
    const holds = (text: string): boolean => heard.some((each) => each.includes(text.toWellFormed()))
    if (cell.masked.names.some((name) => receipt.items.includes(name)) || cell.masked.lines.some(holds))
      return "A request held text of a rule that the arm leaves out. Some other file may quote it."
    if (cell.isFixed && session === sessions[0] && !cell.chosen.every(({ content }) => holds(content)))
      return "The wire did not hold the bundle that the arm intended."
  }
  // A live arm may rightly send nothing, but not where a rule is always on.
  const always = cell.isFixed ? [] : cell.chosen.filter(({ rule }) => rule.activation === "always")
  const isSent = ({ receipt }: SeenCall): boolean => always.some(({ rule }) => receipt.items.includes(rule.name))
  if (always.length > 0 && sent.length > 0 && !sent.some(isSent))
    return "The plugin sent none of the rules that are always on."
  const answered = sent.filter(
    ({ receipt: { purpose, status } }) => purpose === "step" && status !== null && status < 400,
  )
  if (answered.length === 0)
    return calls.length === 0 ? "No call was recorded." : "The provider answered no call without an error."
  // Retries after the provider's errors can use up the cap on calls, which says nothing about the arm.
  const last = calls.findLast(({ receipt }) => receipt.parent === null && receipt.verdict !== "unsent")
  if ((last?.receipt.status ?? 0) >= 400) return "The provider ended the run with an error."
  const recorded = (id: string): number => answered.filter(({ receipt }) => receipt.session === id).length
  if (sessions.some(({ session, steps }) => steps > recorded(session)))
    return "The host took a step that has no record."
  return gaps[0] && `Records are missing. ${gaps[0]}`
}
