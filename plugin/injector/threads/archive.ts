import { readWholeSession } from "../../../records/reader.ts"
import type { Journal } from "../../../records/types.ts"
import type { Session } from "../session.ts"
import type { LedgerEntry } from "./ledger.ts"

export type Archived = LedgerEntry & { transcript: string }

function archivedIn(journals: readonly Journal[]): Archived[] {
  return journals.flatMap((journal) =>
    journal.records.flatMap((record) =>
      record.type === "archive" ? JSON.parse(journal.text(record.text)?.bytes.toString() ?? "[]") : [],
    ),
  )
}

/** The threads' messages that compaction has taken out of the history. Their text stays on disk until it is recalled. */
export class Archive {
  readonly entries = new Map<string, LedgerEntry>()
  readonly #state: string
  readonly #session: Session

  /** `isOwn` is false for a fork, which copies its origin's records. */
  constructor(state: string, session: Session, earlier: readonly Journal[], isOwn: boolean) {
    this.#state = state
    this.#session = session
    if (isOwn) this.#index(archivedIn(earlier))
    else this.add(archivedIn(earlier))
  }

  add(messages: readonly Archived[]): void {
    if (messages.length === 0) return
    const { journal } = this.#session
    journal.append({ type: "archive", text: journal.text("archive", Buffer.from(JSON.stringify(messages))) })
    this.#index(messages)
  }

  read(thread: number): Archived[] {
    if (this.entries.size === 0) return []
    const { journals } = readWholeSession(this.#state, this.#session.id, "injector")
    return archivedIn(journals).filter((each) => each.thread === thread)
  }

  #index(messages: readonly Archived[]): void {
    for (const { transcript: _, ...entry } of messages) this.entries.set(entry.id, entry)
  }
}
