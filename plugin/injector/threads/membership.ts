import type { Journal } from "../../../records/types.ts"
import type { JournalWriter } from "../../../records/writer.ts"
import { sha256 } from "../../../workspace/digest.ts"
import { oneLine } from "../../../workspace/text.ts"

/** One word, in lower case. */
export function toName(text: string): string {
  const bare = oneLine(text, 1000).replace(/^["'`]+|["'`]+$/g, "")
  return bare.toLowerCase().replaceAll(" ", "-").slice(0, 40).toWellFormed()
}

/** A name is the conversation's text, and may have been pruned. */
export function threadNames(journals: readonly Journal[]): [thread: number, name: string][] {
  return journals.flatMap(({ records, text }) =>
    records
      .filter((each) => each.type === "thread")
      .map(({ thread, name }): [number, string] => [thread, text(name)?.bytes.toString() ?? `thread-${thread}`]),
  )
}

/** Which thread each turn of one session belongs to. Threads are numbered from 1, and null is none: it always goes. */
export class Membership {
  /** The thread that the user has chosen for the next turn. */
  pinned: number | undefined
  readonly #journal: JournalWriter
  readonly names = new Map<number, string>()
  readonly #byMessage = new Map<string, number | null>()
  readonly #byDigest = new Map<string, number | null>()

  /** `isOwn` is false for a fork, which copies its origin's records. */
  constructor(journal: JournalWriter, earlier: readonly Journal[], isOwn: boolean) {
    this.#journal = journal
    for (const [thread, name] of threadNames(earlier)) {
      if (isOwn) this.names.set(thread, name)
      else this.#name(thread, name)
    }
    for (const record of earlier.flatMap(({ records }) => records)) {
      if (record.type === "turn") this.#learn(record.message, record.digest, record.thread)
      if (record.type === "turn" || record.type === "pin")
        this.pinned = record.type === "pin" && isOwn ? record.thread : undefined
    }
  }

  find(name: string): number | undefined {
    return [...this.names].find(([, each]) => each === name)?.[0]
  }

  /** The thread of that name, which is made if it is new. */
  open(name: string): number {
    return this.find(name) ?? this.#name(Math.max(0, ...this.names.keys()) + 1, name)
  }

  pin(name: string): void {
    this.pinned = this.open(name)
    this.#journal.append({ type: "pin", thread: this.pinned })
  }

  /** Undefined for a turn that has not been placed yet. */
  threadOf(message: string): number | null | undefined {
    return this.#byMessage.get(message)
  }

  /** The thread of the latest turn that has one, among those that are older than a message. Ids grow with time. */
  threadBefore(message: string): number | undefined {
    return [...this.#byMessage].findLast(([id, thread]) => id < message && thread !== null)?.[1] ?? undefined
  }

  /** A fork, and a replay after compaction, give an old prompt a new id. Null if several threads had these words. */
  threadOfCopy(prompt: string): number | null | undefined {
    return this.#byDigest.get(digestOf(prompt))
  }

  place(message: string, prompt: string, thread: number | null): void {
    const digest = digestOf(prompt)
    this.#learn(message, digest, thread)
    this.#journal.append({ type: "turn", message, digest, thread })
  }

  #learn(message: string, digest: string, thread: number | null): void {
    this.#byMessage.set(message, thread)
    this.#byDigest.set(digest, this.#byDigest.has(digest) && this.#byDigest.get(digest) !== thread ? null : thread)
  }

  #name(thread: number, name: string): number {
    this.names.set(thread, name)
    this.#journal.append({ type: "thread", thread, name: this.#journal.text("thread", Buffer.from(name)) })
    return thread
  }
}

const digestOf = (prompt: string): string => sha256(prompt).slice(0, 8)
