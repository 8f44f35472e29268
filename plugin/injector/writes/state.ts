import type { ToolUse } from "../../host.ts"
import type { WriteWatch } from "./watch.ts"

/** The tool calls of the current step. */
export class StepState {
  /** A call was refused, or held for a required rule, so all that could rest on it wait. */
  isStopped = false
  /** Those that the model is to repeat. */
  readonly held: ToolUse[] = []
  /** By id, which the calls in a script share. */
  readonly scripts = new Map<string, ToolUse>()
  /** Those that could write, and have run. */
  readonly finished: ToolUse[] = []
}

/** What holds and the record of writes know of one session. */
export class WriteState {
  watch: WriteWatch | undefined
  /** For each rule that a write was held for, the step that made the write. */
  readonly heldAt = new Map<string, number>()
  step = new StepState()
  /** By absolute path, what the session's own tools left of each file that they changed. */
  readonly digests = new Map<string, string>()
  /** The id of the message that began the current turn. */
  turn = ""
  /** `step` is the number of the step that gave rise to one, in this process. */
  reviews: { item: string; text: string; turn: string; step?: number }[] = []
  reviewsMade = 0
}
