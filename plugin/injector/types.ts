import type { Journal, RecordOf } from "../../records/types.ts"

/** The injector's records of a session. `isOwn` is false for a fork, which starts from its origin's. */
export interface EarlierRecords {
  session: string
  journals: readonly Journal[]
  isOwn: boolean
}

/** What threads make of one step's history. */
export interface HistoryFilter {
  /** The thread that goes, if the turn has one. */
  active: number | undefined
  /** Steps with the same key share a prefix. It is empty where several threads go together. */
  key: string
  /** The ids of the messages to leave out. */
  absent: ReadonlySet<string>
  /** For the dispatch. `system` is the system text without the block. */
  record(system: readonly string[]): RecordOf<"dispatch">["threads"]
}
