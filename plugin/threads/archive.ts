import { readSession } from "../../records/reader.ts"
import type { Journal } from "../../records/types.ts"
import type { Conversation } from "../conversation.ts"
import type { Entry } from "./ledger.ts"

export type Archived = Entry & { transcript: string }

function archivedIn(journals: readonly Journal[]): Archived[] {
  return journals.flatMap((journal) =>
    journal.records.flatMap((record) =>
      record.type === "archive" ? JSON.parse(journal.text(record.text)?.bytes.toString() ?? "[]") : [],
    ),
  )
}

/** The threads' messages that compaction has taken out of the history. Their text stays on disk until it is recalled. */
export class Archive {
  readonly entries = new Map<string, Entry>()
  readonly #folder: string
  readonly #conversation: Conversation

  /** `isOwn` is false for a fork, which copies its origin's records. */
  constructor(folder: string, conversation: Conversation, earlier: readonly Journal[], isOwn: boolean) {
    this.#folder = folder
    this.#conversation = conversation
    if (isOwn) this.#index(archivedIn(earlier))
    else this.add(archivedIn(earlier))
  }

  add(messages: readonly Archived[]): void {
    if (messages.length === 0) return
    const { journal } = this.#conversation
    journal.append({ type: "archive", text: journal.text("archive", Buffer.from(JSON.stringify(messages))) })
    this.#index(messages)
  }

  read(thread: number): Archived[] {
    if (this.entries.size === 0) return []
    const { journals } = readSession(this.#folder, this.#conversation.session, "injector")
    return archivedIn(journals).filter((each) => each.thread === thread)
  }

  #index(messages: readonly Archived[]): void {
    for (const { transcript: _, ...entry } of messages) this.entries.set(entry.id, entry)
  }
}
