import type { Addition } from "../../../candidates/types.ts"
import { roughTokens } from "../../../records/format.ts"
import { readWholeSession } from "../../../records/reader.ts"
import type { JournalWriter } from "../../../records/writer.ts"
import { groupBy } from "../../../workspace/lists.ts"
import type { PluginContext } from "../../context.ts"
import { type Message, promptOf } from "../../host.ts"
import type { EarlierRecords, HistoryFilter } from "../types.ts"
import { LeakSamples, stringsOf } from "./leak-samples.ts"
import { type Archived, archivedIn, type LedgerEntry, toLedger, toLedgerEntry, toTranscript } from "./ledger.ts"
import { Membership, toName } from "./membership.ts"
import type { RouterInput, Routing } from "./router.ts"

/** What threads use of their `Session`. */
interface ThreadedSession {
  id: string
  journal: JournalWriter
  isBusy: boolean
  count: number | undefined
}

/** A message, and the thread of its turn. */
type ThreadedMessage = [message: Message, thread: number | null]

/**
 * Hosts compact by the size of what was last sent. Past this share of the input limit all is sent, so that they compact
 * while the whole history still fits a request.
 */
const CROWDED = 0.7
/** Past this share it may not fit, and the other threads stay out even of a compaction. */
const FULL = 0.95
const PAGE = 30_000
const SWITCH = /^\s*\/thread[ \t]+(\S+)/i

/** One session's threads. */
export class SessionThreads {
  readonly membership: Membership
  /** The ledgers of the threads that the latest step left out. */
  ledgers: readonly Addition[] = []
  readonly #context: PluginContext
  readonly #session: ThreadedSession
  /** The messages that compaction has taken out of the history. Their text stays on disk until it is recalled. */
  readonly #archived = new Map<string, LedgerEntry>()
  /** The prompts that are yet to be seen in the history, each with the thread that the user chose for it. */
  readonly #typed = new Map<string, { thread: number | undefined; isSteering: boolean }>()
  #sizes = new Map<string, number>()
  /** The tokens of the history that the last step sent, of its system text, and all that the provider counted beyond that history. */
  readonly #taken = { history: 0, system: 0, beyond: 0 }
  #left: { key: string; absent: Set<string>; samples: LeakSamples; ledgers: Addition[] } | undefined
  /** The latest history, which the recall tool reads. It is let go when the turn ends. */
  #latest: { at: number; threaded: readonly ThreadedMessage[] } | undefined

  constructor(context: PluginContext, session: ThreadedSession, earlier: EarlierRecords | undefined) {
    this.#context = context
    this.#session = session
    const { journals = [], isOwn = true } = earlier ?? {}
    this.membership = new Membership(session.journal, journals, isOwn)
    this.#keep(archivedIn(journals), isOwn)
  }

  onPrompt(message: string): void {
    this.#typed.set(message, { thread: this.membership.pinned, isSteering: this.#session.isBusy })
    this.membership.pinned = undefined
  }

  /** Gives each new turn its thread, once and for all. Without `route`, it stays in the thread of the turn before. */
  async place(history: readonly Message[], route?: (input: RouterInput) => Promise<Routing>): Promise<void> {
    const { membership } = this
    const fresh = history
      .filter(({ kind, id }) => kind === "prompt" && membership.threadOf(id) === undefined)
      .map((message) => ({ message, prompt: promptOf(message) }))
      // Looked up first, so that two new turns with the same words are not taken for copies of each other.
      .map((turn) => ({ ...turn, original: membership.threadOfCopy(turn.prompt) }))
    for (const { message, prompt, original } of fresh) {
      const { id } = message
      const isTyped = this.#typed.has(id)
      const before = history.slice(0, history.indexOf(message))
      const named = toName(SWITCH.exec(prompt)?.[1] ?? "")
      if (named && isTyped && membership.find(named) === undefined)
        this.#context.tell(this.describeSwitch(named), this.#session.id)
      let thread = named ? membership.open(named) : isTyped ? this.#typed.get(id)?.thread : original
      const active = this.#activeIn(before)
      // A message that steers a tool loop belongs to that loop's task.
      if (this.#typed.get(id)?.isSteering && before.at(-1)?.ending()?.role === "tool") thread ??= active
      this.#typed.delete(id)
      if (thread === undefined && route && isTyped) {
        const { name, record } = await route(this.#routerInput(before, prompt))
        this.#session.journal.append(record)
        thread = name === undefined ? null : membership.open(name)
      } else if (thread === undefined) {
        // The switch that an old turn followed may have been compacted away.
        const isUnknown = !isTyped && active === undefined && history[0]?.kind === "summary"
        thread = route || isUnknown ? null : (active ?? membership.open("main"))
      }
      membership.place(id, prompt, thread)
    }
  }

  describeSwitch(name: string): string {
    const others = [...this.membership.names.values()].join(", ") || "none yet"
    if (!name) return `Threads: ${others}. Switch with /thread NAME.`
    return this.membership.find(name)
      ? `Switched to thread ${name}.`
      : `Started a new thread, ${name}, with an empty history. The others: ${others}.`
  }

  /** `limit` is on a request's tokens, and 0 if it is not known. A compaction gets every thread, unless that cannot fit. */
  filter(history: readonly Message[], limit: number, isCompaction: boolean): HistoryFilter {
    const threaded = this.#withThreads(history)
    this.#latest = { at: Date.now(), threaded }
    const last = history.findLast(({ kind }) => kind === "prompt")
    const active = (last ? this.membership.threadOf(last.id) : this.#activeIn(history)) ?? null
    const others = threaded.flatMap(([message, thread]) => (thread === null || thread === active ? [] : message))
    const [taken, { count }] = [this.#taken, this.#session]
    if (count) taken.beyond = count - taken.history
    this.#session.count = undefined
    const tokens = this.#measure(history)
    const share = limit && (tokens + Math.max(taken.system, taken.beyond)) / limit
    const whole =
      active === null
        ? "unassigned"
        : others.length > 0 && share <= FULL && (isCompaction || share > CROWDED)
          ? "crowded"
          : undefined
    const left = whole ? [] : others
    const leftOut = this.#measure(left)
    taken.history = tokens - leftOut

    const summary = history.findLast(({ kind }) => kind === "summary")?.id ?? ""
    const key = [active, whole, last?.id, summary, left.length].join()
    if (this.#left?.key !== key) {
      const ledgers = whole ? [] : this.#ledgers(threaded, active, summary)
      this.#left = { key, absent: new Set(left.map(({ id }) => id)), samples: new LeakSamples(left), ledgers }
    }
    const { absent, samples, ledgers } = this.#left
    this.ledgers = ledgers
    if (absent.size > 0) samples.keep(history.filter(({ id }) => !absent.has(id)))
    return {
      active: active ?? undefined,
      key: whole ? "" : `${active}`,
      absent,
      record: (system) => {
        taken.system = roughTokens(system.join())
        const written = absent.size > 0 ? this.#session.journal.text("samples", samples.write(system)) : undefined
        return {
          active,
          absent: left.filter(({ kind }) => kind === "prompt").length,
          tokens: leftOut,
          samples: written,
          whole,
        }
      },
    }
  }

  /** What a compaction will drop is kept here, so that it can still be recalled. */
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

  /** The thread of the last prompt that this history holds, or that its summary stands for. */
  #activeIn(history: readonly Message[]): number | undefined {
    const own = this.#withThreads(history).findLast(([, thread]) => thread !== null)?.[1]
    return own ?? this.membership.threadBefore(history.findLast(({ kind }) => kind === "summary")?.id ?? "")
  }

  #ledgers(threaded: readonly ThreadedMessage[], active: number | null, summary: string): Addition[] {
    const gaps = [[...this.#archived.values()].filter(({ id, thread }) => id < summary && thread !== active)]
    for (const [message, thread] of threaded) {
      if (thread === active && message.kind === "prompt") gaps.push([])
      else if (thread !== null && thread !== active) gaps.at(-1)?.push(toLedgerEntry(message, thread, this.#context))
    }
    return gaps.flatMap((entries, gap) =>
      Array.from(
        groupBy(entries, ({ thread }) => thread),
        ([thread, own]) => toLedger(this.membership.names.get(thread) ?? "", gap, own),
      ),
    )
  }

  #routerInput(history: readonly Message[], message: string): RouterInput {
    const [before, active, { names }] = [this.#withThreads(history), this.#activeIn(history), this.membership]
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
      message,
    }
  }
}
