import type { ToolUse } from "../../host.ts"
import type { WriteWatch } from "./watch.ts"

/** What holds and the record of writes know of one session. */
export class WriteState {
  watch: WriteWatch | undefined
  /** For each rule that a write was held for, the step that made the write. */
  readonly heldAt = new Map<string, number>()
  /** Of the current step: whether a call was held or refused, and the calls that could write and have run. */
  step: { isStopped: boolean; finished: ToolUse[] } = { isStopped: false, finished: [] }
  /** The id of the message that began the current turn. */
  turn = ""
  /** `step` is the number of the step that gave rise to one, in this process. */
  reviews: { item: string; text: string; turn: string; step?: number }[] = []
  reviewsMade = 0
}
