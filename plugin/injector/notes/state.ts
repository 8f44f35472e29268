import type { Addition } from "../../../candidates/types.ts"
import type { ToolCall } from "../../host.ts"
import type { EarlierRecords } from "../types.ts"
import type { Notebook } from "./notebook.ts"

export const NOTE_TOOL = "waybill_note"

/** What notes know of one session. */
export class NoteState {
  /** Only of a session that began a task, once that has a note. */
  notebook: Notebook | undefined
  /** The message that began the latest turn. */
  turn: string | undefined
  /** The notes that each message of the history wrote. */
  readonly written = new Map<string, ToolCall["input"][]>()
  additions: readonly Addition[] = []
  /** Until the first call of a session that has no records of its own: its origin's, if it is known to be a fork. */
  inherits: Partial<EarlierRecords> | undefined
}
