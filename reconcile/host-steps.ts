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

/** V2 dates a step from its request, so a step can begin after its hook. This bounds that for a call with no answer. */
const LEAD = 5_000
const ROUNDING = 5

/** Receipts for the host's steps that no recorded call accounts for. Each step needs a call of its own. */
export function unrecordedSteps({ session, parent, steps }: HostSession, receipts: readonly Receipt[]): Receipt[] {
  return (["step", "compaction"] as const).flatMap((wanted) => {
    const isWanted = ({ purpose }: Pick<Receipt, "purpose">): boolean => purpose === wanted
    const unrecorded = withoutCall(steps.filter(isWanted), receipts.filter(isWanted))
    return unrecorded.map(({ start, end: _, ...step }) => ({ ...NO_EVIDENCE, ...step, session, parent, at: start }))
  })
}

function withoutCall(steps: readonly HostStep[], calls: readonly Receipt[]): HostStep[] {
  let next = 0
  return steps.filter(({ start, end }, index) => {
    let isRecorded = false
    const isWithin = ({ at, duration }: Receipt): boolean =>
      end === null
        ? at + (duration ?? 0) < (steps[index + 1]?.start ?? Number.POSITIVE_INFINITY)
        : at < end || (at === end && !isRecorded)
    // A step takes all calls up to its end, since retries belong to it too. The last of them must overlap it.
    for (let call = calls[next]; call && isWithin(call); call = calls[++next]) {
      isRecorded = call.at + (call.duration ?? LEAD) + ROUNDING >= start
    }
    return !isRecorded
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
