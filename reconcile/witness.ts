import type { Receipt } from "../records/types.ts"

/** One model step that the host's own store remembers. Times are wall times. */
export interface HostStep {
  id: string
  start: number
  /** Null while it runs, or if the host was killed. */
  end: number | null
  agent: string
  model: string
}

export interface HostSession {
  session: string
  parent: string | null
  steps: readonly HostStep[]
}

/** V2 dates a step from its request, so a step can begin after its hook. This bounds that for a call with no answer. */
const LEAD = 5_000
const ROUNDING = 5

/** Receipts for the host's steps that no recorded call accounts for. Each step needs a call of its own. */
export function unrecordedSteps({ session, parent, steps }: HostSession, receipts: readonly Receipt[]): Receipt[] {
  const calls = receipts.filter(({ purpose }) => purpose === "step" || purpose === "compaction" || purpose === "router")
  const unrecorded: Receipt[] = []
  let next = 0
  for (const [index, { id, start, agent, model, ...step }] of steps.entries()) {
    const end = step.end ?? steps[index + 1]?.start ?? Number.POSITIVE_INFINITY
    let isRecorded = false
    // A step takes all calls up to its end, since retries belong to it too. The last of them must overlap it.
    for (let call = calls[next]; call && (call.at < end || (call.at === end && !isRecorded)); call = calls[++next]) {
      isRecorded = call.at + (call.duration ?? LEAD) + ROUNDING >= start
    }
    if (!isRecorded) unrecorded.push({ ...NO_EVIDENCE, id, session, parent, at: start, agent, model })
  }
  return unrecorded
}

export const NO_EVIDENCE: Omit<Receipt, "id" | "session" | "parent" | "at" | "agent" | "model"> = {
  number: null,
  duration: null,
  purpose: "step",
  verdict: "unproven",
  reason: "OpenCode made this call, but Waybill has no record of it: the plugin was not loaded, or could not write.",
  broke: null,
  digest: null,
  tokens: 0,
  items: [],
  lost: [],
  copies: [],
  difference: null,
  notes: [],
  format: null,
  status: null,
  bytes: null,
  usage: null,
  pruned: false,
}
