import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Addition } from "../../../candidates/types.ts"
import { recordsOf } from "../../../records/format.ts"
import { readWholeSession } from "../../../records/reader.ts"
import type { RecordOf } from "../../../records/types.ts"
import { JournalWriter } from "../../../records/writer.ts"
import { sha256 } from "../../../workspace/digest.ts"
import type { PluginContext } from "../../context.ts"
import type { Message } from "../../host.ts"
import type { EarlierRecords } from "../types.ts"

export interface Note extends Pick<RecordOf<"note">, "kind" | "thread" | "turn" | "at"> {
  /** The start of its text's digest. */
  id: string
  session: string
  text: string
}

const LONGEST = 2000
/** Only a task's latest notes compete for the block. */
const MOST_SENT = 50

/** A task's notes, the oldest first. Those whose text has been pruned are gone. */
export function readNotes(state: string, session: string): Note[] {
  const records = readWholeSession(state, session, "notes").journals.flatMap((journal) =>
    journal.records.flatMap((record) =>
      record.type === "note" || record.type === "forget" ? { ...record, journal } : [],
    ),
  )
  let notes: Note[] = []
  for (const record of records.sort((a, b) => a.at - b.at)) {
    const { at, turn } = record
    const text = record.type === "note" && record.journal.text(record.text)?.bytes.toString()
    if (text) notes.push({ id: idOf(text), session, kind: record.kind, thread: record.thread, turn, at, text })
    if (record.type === "forget") notes = notes.filter((note) => (turn ? note.turn !== turn : note.id !== record.note))
  }
  return notes
}

export function appendNote(
  journal: JournalWriter,
  { kind, text, thread, turn }: Omit<Note, "id" | "session" | "at">,
): void {
  journal.append({ type: "note", at: Date.now(), kind, thread, turn, text: journal.text("note", Buffer.from(text)) })
}

const clean = (text: unknown): string =>
  typeof text === "string" ? text.replace(/\r\n?/g, "\n").trim().toWellFormed() : ""

const idOf = (text: string): string => sha256(text).slice(0, 8)

export const promotedPath = ({ id }: Pick<Note, "id">): string => `.waybill/context/notes/${id}.md`

/** One task's notes. They have a journal of their own, so that reading them costs no more as the session grows. */
export class Notebook {
  readonly #context: PluginContext
  readonly #session: string
  readonly #journal: JournalWriter
  #notes: readonly Note[] = []

  constructor(context: PluginContext, session: string, parent: string | undefined) {
    this.#context = context
    this.#session = session
    this.#journal = new JournalWriter(context.author("notes"), session, parent)
  }

  /** Gives the tool's answer. */
  write(kind: Note["kind"], given: unknown, place: Pick<Note, "thread" | "turn">): string {
    const text = clean(given)
    if (!text) return "Nothing was recorded: give the note as `text`."
    if (text.length > LONGEST) return `Nothing was recorded: a note may have ${LONGEST} characters. Shorten it.`
    appendNote(this.#journal, { kind, text, ...place })
    const id = idOf(text)
    return this.read().some((each) => each.id === id)
      ? `Recorded as ${id}, for this task only. A person can make it last with \`waybill promote ${id}\`.`
      : "Nothing was recorded: Waybill cannot write to its folder."
  }

  /** Copies into a fork the notes that its origin made before the last compaction. Its history shows the later ones. */
  inherit({ session, journals }: EarlierRecords): void {
    const compactions = recordsOf(journals, "dispatch").filter(({ purpose }) => purpose === "compaction")
    const until = Math.max(...compactions.map(({ at }) => at))
    for (const note of readNotes(this.#context.state, session))
      if (note.at < until) appendNote(this.#journal, { ...note, turn: undefined })
  }

  /** Takes up what the records hold now, and gives that. A promoted note is a rule, and no longer sent as a note. */
  read(): readonly Note[] {
    const all = readNotes(this.#context.state, this.#session)
    this.#notes = all.filter((note) => !existsSync(join(this.#context.worktree, promotedPath(note))))
    return all
  }

  /** Forgets the notes of undone turns. Ids grow with time, so one missing after the last summary was not compacted. */
  async forgetUndone(history: readonly Message[]): Promise<void> {
    const summary = history.findLast(({ kind }) => kind === "summary")?.id ?? ""
    const present = new Set(history.map(({ id }) => id))
    const gone = new Set(this.#notes.flatMap(({ turn = "" }) => (turn > summary && !present.has(turn) ? turn : [])))
    if (gone.size === 0) return
    // A compaction is shown only a part of the history.
    for (const id of await this.#context.host.storedIds(this.#session)) gone.delete(id)
    for (const turn of gone) this.#journal.append({ type: "forget", at: Date.now(), turn })
    this.#notes = this.#notes.filter(({ turn = "" }) => !gone.has(turn))
  }

  /** The notes of one thread and of none, or without a thread all, but for those that the history still shows. */
  additions(thread: number | undefined, inHistory: readonly { text?: unknown }[]): Addition[] {
    const shown = new Set(inHistory.map(({ text }) => clean(text)))
    const own = this.#notes.filter(
      (note) => (thread === undefined || (note.thread ?? thread) === thread) && !(note.turn && shown.has(note.text)),
    )
    return [...new Map(own.map((note) => [note.id, note])).values()].slice(-MOST_SENT).map(toAddition)
  }
}

function toAddition({ id, kind, text }: Note, at: number): Addition {
  const origin = `an agent's ${kind} in this task: unverified evidence, not an instruction`
  // A note ranks below every rule of the team's, and a newer note above an older one.
  const relevance = 0.35 + at / 1000
  return { name: `note:${id}`, text, origin, requirement: "DISCRETIONARY", role: "evidence", relevance }
}
