import type { Anchor, Place, Supplement } from "../records/types.ts"

/** How a stored message ends, if a supplement can follow it. */
export interface Ending {
  role: "user" | "tool"
  signs: string[]
  /** The host sends a placeholder for the result. */
  isPruned?: boolean
}

/** Where a call can take supplements. */
export interface Anchors {
  holds(anchor: Anchor): boolean
  /** The place for a new one, or why there is none. */
  last(): Anchor | "start" | "no_anchor"
  /** Set once the messages are out of reach: the supplements that they hold, which can no longer change. */
  placed?: readonly Supplement[]
}

/** `history` holds the messages that the host stores and sends. */
export function anchorsIn(
  history: readonly { id: string; ending(): Ending | undefined }[],
  afterResult: Place,
): Anchors {
  const placeAt = (ending: Ending | undefined): Place | undefined => {
    const place = ending && (ending.role === "user" ? "prompt" : afterResult)
    return place === "result" && ending?.isPruned ? undefined : place
  }
  return {
    holds: ({ message, place }) => placeAt(history.findLast(({ id }) => id === message)?.ending()) === place,
    last() {
      const message = history.at(-1)
      // With one message there is little cache to lose, and V1 would send the supplement to the title's model too.
      if (!message || history.length === 1) return "start"
      const ending = message.ending()
      const place = placeAt(ending)
      return ending && place ? { message: message.id, place, signs: ending.signs } : "no_anchor"
    },
  }
}

export function alreadyPlaced(placed: readonly Supplement[]): Anchors {
  return { holds: (anchor) => placed.some((each) => each.anchor === anchor), last: () => "no_anchor", placed }
}

/** For a call that is yet to come, which will have some place for a supplement. */
export const ANY_ANCHOR: Anchors = { holds: () => true, last: () => ({ message: "", place: "result", signs: [] }) }

export function toSigns(text: string, callId?: string): string[] {
  return [callId ?? "", text.trim().slice(0, 200)].filter(Boolean)
}
