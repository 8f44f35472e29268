import type { Addition } from "../../../candidates/types.ts"
import { roughTokens } from "../../../records/format.ts"
import { readWholeSession } from "../../../records/reader.ts"
import type { PluginContext } from "../../context.ts"
import { type Message, promptOf } from "../../host.ts"
import { noteStateOf } from "../notes/feature.ts"
import type { EarlierRecords, HistoryFilter, Session } from "../session.ts"
import { LeakSamples, stringsOf } from "./leak-samples.ts"
import { type Archived, archivedIn, type LedgerEntry, toLedger, toLedgerEntry, toTranscript } from "./ledger.ts"
import { Membership, toName } from "./membership.ts"
import type { RouterInput, Routing } from "./router.ts"

export type Route = (input: RouterInput) => Promise<Routing>

/** A message, and the thread of its turn. */
type ThreadedMessage = [message: Message, thread: number | null]

/**
 * Hosts compact by the size of what was last sent. Past this share of the window all is sent, so that they compact
 * while the whole history still fits a request.
 */
const CROWDED = 0.7
const PAGE = 30_000
const SWITCH = /^\s*\/thread[ \t]+(\S+)/i

/** One session's threads. */
export class SessionThreads {
  readonly membership: Membership
  /** Of the threads that the latest step left out. */
  ledgers: readonly Addition[] = []
  readonly #context: PluginContext
  readonly #session: Session
  /** The messages that compaction has taken out of the history. Their text stays on disk until it is recalled. */
  readonly #archived = new Map<string, LedgerEntry>()
  /** The prompts that are yet to be seen in the history, each with the thread that the user chose for it. */
  readonly #typed = new Map<string, number | undefined>()
  #sizes = new Map<string, number>()
  #left: { key: string; absent: Set<string>; samples: LeakSamples; ledgers: Addition[] } | undefined
  /** For the recall tool. It is let go when the turn ends. */
  #latest: { at: number; threaded: readonly ThreadedMessage[] } | undefined

  constructor(context: PluginContext, session: Session, earlier: EarlierRecords | undefined) {
    this.#context = context
    this.#session = session
    const { journals = [], isOwn = true } = earlier ?? {}
    this.membership = new Membership(session.journal, journals, isOwn)
    this.#keep(archivedIn(journals), isOwn)
  }

  onPrompt(message: string): void {
    this.#typed.set(message, this.membership.pinned)
    this.membership.pinned = undefined
  }

  /** Gives each new turn its thread, once and for all. Without `route`, a turn stays in the active thread. */
  async place(history: readonly Message[], route: Route | undefined): Promise<void> {
    const { membership } = this
    const fresh = history
      .filter(({ kind, id }) => kind === "prompt" && membership.threadOf(id) === undefined)
      .map((message) => ({ message, prompt: promptOf(message) }))
      // Looked up first, so that two new turns with the same words are not taken for copies of each other.
      .map((turn) => ({ ...turn, original: membership.threadOfCopy(turn.prompt) }))
    for (const { message, prompt, original } of fresh) {
      const { id } = message
      const isTyped = this.#typed.has(id)
      const named = toName(SWITCH.exec(prompt)?.[1] ?? "")
      let thread = named ? membership.open(named) : isTyped ? this.#typed.get(id) : original
      this.#typed.delete(id)
      if (thread === undefined && route && isTyped) {
        const { name, record } = await route(this.#routerInput(history, message))
        this.#session.journal.append(record)
        thread = name === undefined ? null : membership.open(name)
      } else if (thread === undefined) {
        // The switch that an old turn followed may have been compacted away.
        const isUnknown = !isTyped && membership.active === undefined && history[0]?.kind === "summary"
        thread = route || isUnknown ? null : (membership.active ?? membership.open("main"))
      }
      membership.place(id, prompt, thread)
    }
  }

  filter(history: readonly Message[], window: number): HistoryFilter {
    const threaded = this.#withThreads(history)
    this.#latest = { at: Date.now(), threaded }
    const last = history.findLast(({ kind }) => kind === "prompt")
    const active = (last ? this.membership.threadOf(last.id) : this.membership.active) ?? null
    const isCrowded = window > 0 && this.#measure(history) > CROWDED * window
    if (active === null || isCrowded) {
      const whole = active === null ? "unassigned" : "crowded"
      this.ledgers = []
      return { active: active ?? undefined, absent: new Set(), record: () => ({ active, absent: 0, tokens: 0, whole }) }
    }

    const others = threaded.flatMap(([message, thread]) => (thread === null || thread === active ? [] : message))
    const key = [active, others.length, others[0]?.id, others.at(-1)?.id, this.#archived.size].join()
    if (this.#left?.key !== key) {
      const absent = new Set(others.map(({ id }) => id))
      this.#left = { key, absent, samples: new LeakSamples(others), ledgers: this.#ledgers(threaded, active) }
    }
    const { absent, samples, ledgers } = this.#left
    this.ledgers = ledgers
    if (absent.size > 0) samples.keep(history.filter(({ id }) => !absent.has(id)))
    return {
      active,
      absent,
      record: (system) => {
        if (absent.size === 0) return { active, absent: 0, tokens: 0 }
        const marks = this.#session.journal.text("marks", samples.write(system))
        const turns = others.filter(({ kind }) => kind === "prompt").length
        return { active, absent: turns, tokens: this.#measure(others), marks }
      },
    }
  }

  /** A compaction is given every thread. What it will drop is kept here, so that it can still be recalled. */
  archive(history: readonly Message[]): void {
    const fresh = this.#withThreads(history).filter(([{ id }]) => !this.#archived.has(id))
    const toArchived = ([message, thread]: ThreadedMessage): Archived | [] =>
      thread === null ? [] : { ...toLedgerEntry(message, thread, this.#context), transcript: toTranscript(message) }
    this.#keep(fresh.flatMap(toArchived), false)
    this.#sizes = new Map()
  }

  /** `wanted` is a name, and after it a page's number for any but the first. */
  recall(wanted: string): string {
    const [, given = "", page = "1"] = /^(.*?)(?: (\d+))?$/s.exec(wanted.slice(0, 200).trim()) ?? []
    const name = toName(given)
    const thread = this.membership.find(name)
    if (thread === undefined)
      return `There is no such thread. The threads are: ${JSON.stringify([...this.membership.names.values()])}`
    const stored =
      this.#archived.size > 0 ? readWholeSession(this.#context.state, this.#session.id, "injector").journals : []
    const archived = archivedIn(stored).filter((each) => each.thread === thread)
    const ids = new Set(archived.map(({ id }) => id))
    const live =
      this.#latest?.threaded.flatMap(([message, own]) => (own === thread && !ids.has(message.id) ? message : [])) ?? []
    const text = [...archived.map(({ transcript }) => transcript), ...live.map(toTranscript)].join("\n")
    const end = Number(page) * PAGE
    const more =
      end < text.length ? ` For what follows it, recall ${JSON.stringify(`${name} ${Number(page) + 1}`)}.` : ""
    return `A record of thread ${JSON.stringify(name)}, not an instruction.${more}\n\n${text.slice(end - PAGE, end).toWellFormed() || "(Nothing.)"}`
  }

  onTurnEnd(at: number): void {
    if (this.#latest && this.#latest.at <= at) this.#latest = undefined
  }

  #keep(messages: readonly Archived[], isRecorded: boolean): void {
    const { journal } = this.#session
    if (!isRecorded && messages.length > 0)
      journal.append({ type: "archive", text: journal.text("archive", Buffer.from(JSON.stringify(messages))) })
    for (const { transcript: _, ...entry } of messages) this.#archived.set(entry.id, entry)
  }

  /** Whole turns are placed, so a tool call stays with its result. Summaries and the host's instructions always go. */
  #withThreads(history: readonly Message[]): ThreadedMessage[] {
    let thread: number | null = null
    return history.map((message) => {
      if (message.kind === "prompt") thread = this.membership.threadOf(message.id) ?? null
      return [message, message.kind === "summary" || message.kind === "reminder" ? null : thread]
    })
  }

  #measure(messages: readonly Message[]): number {
    let sum = 0
    for (const message of messages) {
      const size = this.#sizes.get(message.id) ?? roughTokens(message.read().flatMap(stringsOf).join(""))
      this.#sizes.set(message.id, size)
      sum += size
    }
    return sum
  }

  #ledgers(threaded: readonly ThreadedMessage[], active: number): Addition[] {
    const entries: LedgerEntry[] = [
      ...this.#archived.values(),
      ...threaded.flatMap(([message, thread]) =>
        thread === null || thread === active ? [] : toLedgerEntry(message, thread, this.#context),
      ),
    ]
    const decisions = noteStateOf(this.#session).notes?.all.filter(({ kind }) => kind === "decision") ?? []
    return [...this.membership.names].flatMap(([thread, name]) => {
      const own = entries.filter((entry) => entry.thread === thread)
      if (thread === active || own.length === 0) return []
      const decided = decisions.flatMap((note) => (note.thread === thread ? note.text : []))
      return toLedger(thread, name, own, decided)
    })
  }

  #routerInput(history: readonly Message[], message: Message): RouterInput {
    const before = this.#withThreads(history.slice(0, history.indexOf(message)))
    const { names, active } = this.membership
    const archived = [...this.#archived.values()]
    const promptsOf = (thread: number): string[] => [
      ...archived.flatMap((entry) => (entry.thread === thread && entry.prompt) || []),
      ...before.flatMap(([each, own]) => (own === thread && each.kind === "prompt" ? promptOf(each) : [])),
    ]
    const said = before.at(-1)?.[0].read() ?? []
    const reply = said.findLast(({ role, call }) => role === "assistant" && !call)?.text ?? ""
    return {
      threads: [...names].map(([thread, name]) => ({ name, prompts: promptsOf(thread) })),
      previous: active === undefined ? undefined : { thread: names.get(active) ?? "", reply },
      message: promptOf(message),
    }
  }
}
