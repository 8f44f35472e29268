import { foldersOf, namesIn, sessionFolder } from "../records/folders.ts"
import type { Echo } from "../records/types.ts"
import { JournalWriter } from "../records/writer.ts"
import { Echoes } from "./echoes.ts"
import type { Message, SessionFacts } from "./host.ts"
import type { Notebook, Notes } from "./notes.ts"
import { touchedBy } from "./paths.ts"
import type { Setting } from "./start.ts"
import { NOTE } from "./tools.ts"

/** The contract that a session works under, and the session that it was delegated to: this one, or one above. */
export interface Binding {
  name: string
  session: string
}

/** What the injector has learnt from one session's messages. */
export class Conversation {
  readonly journal: JournalWriter
  readonly paths = new Set<string>()
  /** The notices already shown, by what they were about. */
  readonly told = new Set<string>()
  readonly session: string
  readonly facts: SessionFacts
  binding: Binding | undefined
  /** Present once the task that this session began has a note. */
  notebook: Notebook | undefined
  /** The task's notes as they stood when this turn began, so that a tool loop keeps its cache. */
  notes: Notes | undefined
  /** The thread of the latest step, if it has one. */
  thread: number | undefined
  readonly #setting: Setting
  readonly #seen = new Set<string>()
  readonly #echoes = new Echoes()
  #recordedEchoes: readonly Echo[] | undefined
  /** A V1 fork names no origin, so its notes are taken from the history that it starts with. */
  #inherited: Record<string, unknown>[] | undefined

  private constructor(setting: Setting, session: string, facts: SessionFacts) {
    this.#setting = setting
    this.session = session
    this.facts = facts
    this.journal = new JournalWriter(setting.author("injector"), session, facts.parent)
  }

  static async open(setting: Setting, session: string): Promise<Conversation> {
    const conversation = new Conversation(setting, session, await setting.host.session(session))
    await conversation.#recall().catch(setting.log)
    return conversation
  }

  get isHeard(): boolean {
    return this.#seen.size > 0
  }

  bind(name: string, session = this.session): void {
    this.binding = { name, session }
    this.journal.append({ type: "contract", name, child: session })
  }

  async openNotebook(): Promise<Notebook> {
    const { Notebook } = await import("./notes.ts")
    this.notebook ??= new Notebook(this.#setting, this)
    return this.notebook
  }

  typed(message: string, prompt: string): void {
    const echoes = this.#echoes.typed(message, prompt)
    if (echoes.length > 0) this.#record([...(this.#recordedEchoes ?? []), ...echoes])
  }

  /** Takes in the history that the host is about to send. Says whether a turn has begun, or a compaction ended. */
  async hear(history: readonly Message[]): Promise<boolean> {
    let isFresh = false
    let stored: Promise<readonly Message[]> | undefined
    const ask = (): Promise<readonly Message[]> => (stored ??= this.#setting.host.stored(this.session))
    for (const message of history) {
      if (!message.id || this.#seen.has(message.id)) continue
      this.#seen.add(message.id)
      isFresh ||= message.kind === "prompt" || message.kind === "summary"
      this.touch([message])
      await this.#echoes.learn(message.id, message.read(), ask)
    }
    for (const note of this.#inherited ?? []) (await this.openNotebook()).write(note, undefined)
    this.#inherited = undefined
    return isFresh
  }

  /** The part of that history which goes into the call. */
  sending(history: readonly Message[]): void {
    this.#record(this.#echoes.in(history))
  }

  touch(messages: readonly Message[]): void {
    const { host, worktree } = this.#setting
    const utterances = messages.flatMap((message) => message.read())
    this.#add(utterances.flatMap((said) => touchedBy(said, host.directory, worktree)))
    this.#inherited?.push(...utterances.flatMap(({ tool, call }) => (tool === NOTE.name && call ? [call] : [])))
  }

  /** Compaction takes things out of the history, so a restarted host, and a fork, find them in the records. */
  async #recall(): Promise<void> {
    const { state, folder } = this.#setting
    const has = (id: string, writer: string, where = folder): boolean =>
      namesIn(sessionFolder(where, id)).some((name) => name.startsWith(writer))
    const source = [this.session, this.facts.origin].find(
      (id) => id && foldersOf(state, id).some((where) => has(id, "injector", where)),
    )
    if (!source) {
      this.#inherited = []
      return
    }
    const { readWholeSession } = await import("../records/reader.ts")
    const records = readWholeSession(state, source, "injector").journals.flatMap((journal) => journal.records)
    const paths = records.flatMap((record) => (record.type === "paths" ? record.paths : []))
    const bound = records.findLast((record) => record.type === "contract")
    if (source === this.session) {
      for (const path of paths) this.paths.add(path)
      this.binding = bound && { name: bound.name, session: bound.child }
      if (has(source, "notes")) await this.openNotebook()
    } else {
      this.#add(paths)
      if (bound) this.bind(bound.name)
      if (has(source, "notes")) (await this.openNotebook()).copy(source)
    }
  }

  #add(touched: readonly string[]): void {
    const paths = [...new Set(touched)].filter((path) => !this.paths.has(path))
    for (const path of paths) this.paths.add(path)
    if (paths.length > 0) this.journal.append({ type: "paths", paths })
  }

  #record(echoes: readonly Echo[]): void {
    if (JSON.stringify(echoes) !== JSON.stringify(this.#recordedEchoes))
      this.journal.append({ type: "echoes", echoes: [...echoes] })
    this.#recordedEchoes = echoes
  }
}
