import type { Receipt } from "../records/types.ts"
import { describeReason } from "./reasons.ts"

/** One model step that the host's own store remembers. Times are wall times. */
export interface HostStep {
  id: string
  purpose: "step" | "compaction"
  start: number
  /** Null while it runs, if the host was killed, and for V2's compactions. */
  end: number | null
  agent: string
  model: string
}

export interface HostSession {
  session: string
  parent: string | null
  steps: readonly HostStep[]
}

/** V2 dates a step from its request, which follows the hook. An unanswered call accounts for a step this much later. */
const LEAD = 5_000
const ROUNDING = 5

/** Receipts for the host's steps that no recorded call accounts for. Each step needs a call of its own. */
export function unrecordedSteps({ session, parent, steps }: HostSession, receipts: readonly Receipt[]): Receipt[] {
  const isStep = ({ purpose }: HostStep | Receipt): boolean => purpose === "step"
  const compactions = steps.filter((step) => !isStep(step))
  const unrecorded = [
    ...stepsWithoutCall(steps.filter(isStep), receipts.filter(isStep)),
    ...compactionsWithoutCall(compactions, receipts),
  ]
  return unrecorded.map(({ start, end: _, ...step }) => ({ ...NO_EVIDENCE, ...step, session, parent, at: start }))
}

function stepsWithoutCall(steps: readonly HostStep[], calls: readonly Receipt[]): HostStep[] {
  const spans = steps
    .map((step, at) => ({
      step,
      isOpen: step.end === null,
      end: step.end ?? steps[at + 1]?.start ?? Number.POSITIVE_INFINITY,
    }))
    .sort((a, b) => a.end - b.end)
  // Steps overlap where two hosts share a session, and where V2 closes a killed step only as the next one runs.
  const overlapping = new Set<HostStep>()
  let earliestLater: HostStep | undefined
  for (const { step, end } of spans.toReversed()) {
    if (earliestLater && earliestLater.start < end) overlapping.add(step).add(earliestLater)
    if (!earliestLater || step.start < earliestLater.start) earliestLater = step
  }
  const waiting = [...calls]
  return spans.flatMap(({ step, end, isOpen }) => {
    const reaches = ({ at, duration }: Receipt): boolean => at + (duration ?? LEAD) + ROUNDING >= step.start
    const isBefore = ({ at, duration }: Receipt): boolean => (isOpen ? at + (duration ?? 0) < end : at < end)
    const after = waiting.findIndex((call) => !isBefore(call))
    let count = after < 0 ? waiting.length : after
    if (waiting[count]?.at === end && !isOpen && !waiting.slice(0, count).some(reaches)) count++
    const own = waiting.slice(0, count).findIndex(reaches)
    // Alone, a step takes all calls up to its end, since retries belong to it too. Beside another, it takes one.
    if (!overlapping.has(step)) waiting.splice(0, count)
    else if (own >= 0) waiting.splice(own, 1)
    return own < 0 ? step : []
  })
}

/** V2 may make a summary long before it stores it. So each needs a run of calls of its own, before the next is stored. */
function compactionsWithoutCall(compactions: readonly HostStep[], receipts: readonly Receipt[]): HostStep[] {
  const turns = receipts.filter(({ purpose }) => purpose === "step" || purpose === "compaction")
  const calls = turns.flatMap((call, at) =>
    call.purpose === "compaction" ? { at: call.at, followsOne: turns[at - 1]?.purpose === "compaction" } : [],
  )
  let next = 0
  return compactions.filter(({ end }, index) => {
    const limit = (end ?? compactions[index + 1]?.start ?? Number.POSITIVE_INFINITY) + (end === null ? 0 : 1)
    if (!((calls[next]?.at ?? limit) < limit)) return true
    do next++
    while (calls[next]?.followsOne && (calls[next]?.at ?? limit) < limit)
    return false
  })
}

export const NO_EVIDENCE: Omit<Receipt, "id" | "session" | "parent" | "purpose" | "at" | "agent" | "model"> = {
  number: null,
  duration: null,
  ...describeReason("unrecorded"),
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
