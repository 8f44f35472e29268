import type { Addition } from "../../../candidates/types.ts"
import type { ToolUse } from "../../host.ts"
import type { WriteWatch } from "./watch.ts"

/** What holds and the record of writes know of one session. */
export class WriteState {
  watch: WriteWatch | undefined
  /** For each rule that a write was held for, the step that made the write. */
  readonly heldAt = new Map<string, number>()
  /** Of the current step: the rules that it was held for, and the calls that could write and have run. */
  step: { heldFor: string[]; finished: ToolUse[] } = { heldFor: [], finished: [] }
  /** What the model is told of files that it changed without their rules. Taking one back would cost the cache. */
  reviews: Addition[] = []
}
