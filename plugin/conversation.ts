import { namesIn, sessionFolder } from "../records/folders.ts"
import type { Echo } from "../records/types.ts"
import { JournalWriter } from "../records/writer.ts"
import { Echoes } from "./echoes.ts"
import type { Message, SessionFacts } from "./host.ts"
import { touchedBy } from "./paths.ts"
import type { Setting } from "./start.ts"

/** What the injector has learnt from one session's messages. */
export class Conversation {
  readonly journal: JournalWriter
  readonly paths = new Set<string>()
  /** The notices already shown, by what they were about. */
  readonly told = new Set<string>()
  readonly session: string
  readonly facts: SessionFacts
  readonly #setting: Setting
  readonly #seen = new Set<string>()
  readonly #echoes = new Echoes()
  #recordedEchoes: readonly Echo[] | undefined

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

  typed(message: string, prompt: string): void {
    const echoes = this.#echoes.typed(message, prompt)
    if (echoes.length > 0) this.#record([...(this.#recordedEchoes ?? []), ...echoes])
  }

  /** Takes in the history that the host is about to send. */
  async hear(history: readonly Message[]): Promise<void> {
    let stored: Promise<readonly Message[]> | undefined
    const ask = (): Promise<readonly Message[]> => (stored ??= this.#setting.host.stored(this.session))
    for (const message of history) {
      if (this.#seen.has(message.id)) continue
      this.#seen.add(message.id)
      this.touch([message])
      await this.#echoes.learn(message.id, message.read(), ask)
    }
    this.#record(this.#echoes.in(history))
  }

  touch(messages: readonly Message[]): void {
    const { host, worktree } = this.#setting
    this.#add(
      messages.flatMap((message) => message.read().flatMap((said) => touchedBy(said, host.directory, worktree))),
    )
  }

  /** Compaction takes paths out of the history, so a restarted host, and a fork, find them in the records. */
  async #recall(): Promise<void> {
    const { folder } = this.#setting
    const hasRecords = (id: string): boolean =>
      namesIn(sessionFolder(folder, id)).some((name) => name.startsWith("injector"))
    const source = [this.session, this.facts.origin].find((id) => id && hasRecords(id))
    if (!source) return
    const { readSession } = await import("../records/reader.ts")
    const records = readSession(folder, source, "injector").journals.flatMap((journal) => journal.records)
    const paths = records.flatMap((record) => (record.type === "paths" ? record.paths : []))
    if (source === this.session) for (const path of paths) this.paths.add(path)
    else this.#add(paths)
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
