import { SessionCache } from "../records/session-cache.ts"
import type { Echo, Identity, Price, Purpose, Quote, Usage } from "../records/types.ts"
import { type Author, JournalWriter } from "../records/writer.ts"
import { Echoes, echoesInFiles, echoesOf, quoteIn, type SeenMessage } from "./echoes.ts"
import { decode, routeOf, unwrap } from "./wire.ts"

export interface Sent {
  /** Absent for a WebSocket frame. */
  url?: string
  body: string | Uint8Array
  /** Only those that tell the encoding and the model are read. */
  headers?: Headers
  /** Whether another plugin's code lies between the observer and the network. */
  wrapped: boolean
}

/** What the observer asks of a host. Its own adapters answer, so that no mistake of the injector's can mislead it. */
export interface ObservedHost {
  parentOf(session: string): Promise<string | undefined>
  /** The text of each message in the host's own store, by its id. */
  stored(session: string): Promise<ReadonlyMap<string, string>>
}

/** A call's messages after every plugin's edits. */
export interface FinalHistory {
  ids(): string[]
  /**
   * Visits their prose and results. A tool's arguments are left out, since they would have to be encoded again on every
   * call. `id` is absent, or not a stored one, for a result and for what a plugin has added.
   */
  forEachText(visit: (text: string, role: Quote["role"], id: string | undefined) => void): void
  /** A side question, which is typed but never stored. */
  question?: string
}

interface ObservedSession {
  journal: JournalWriter
  echoes: Echoes
  /** The messages that have been in a history, and the prompts that have been recorded. */
  seen: Set<string>
  typed: Set<string>
  /** The latest `price` record, as JSON. */
  price?: string
  /** A turn is running, whose counts and aborts are yet to be recorded. */
  isBusy?: boolean
}

/** One request, until it is answered. */
export interface Attempt {
  answered(status: number, id?: string): void
  /** The answer turned out to hold only an error. */
  erred(): void
  failed(): void
}

/** One assembled context, which the host may send more than once. */
export interface Assembly {
  session: string
  /** Nothing, for a request that is not this call's to the model. */
  sent(request: Sent): Attempt | undefined
  /** The host gave up before it sent anything. */
  aborted(): void
}

/** Records what the host assembled and sent. It changes nothing, and knows nothing of what any plugin meant to send. */
export class Observer {
  readonly #sessions: SessionCache<ObservedSession>
  readonly #host: ObservedHost
  readonly #waiting = new Set<Attempt>()
  /** The latest system text as JSON, and the echoes that its instruction files held when it was new. */
  #lastSystem: { json: string; echoes: Echo[] } | undefined

  constructor(author: Author, host: ObservedHost) {
    this.#host = host
    this.#sessions = new SessionCache(async (session) => {
      const parent = await host.parentOf(session)
      // The parent's records name the child, so that losing all of the child's records shows.
      if (parent) (await this.#sessions.use(parent)).journal.append({ type: "child", session })
      return {
        journal: new JournalWriter(author, session, parent),
        echoes: new Echoes(),
        seen: new Set(),
        typed: new Set(),
      }
    })
  }

  /** A prompt as it was typed. `isWhole` is false if attachments will be added, for which the store must vouch. */
  async onPrompt(session: string, id: string, text: string, isWhole = true): Promise<void> {
    const { journal, echoes, typed } = await this.#sessions.use(session)
    typed.add(id)
    if (isWhole) echoes.onPrompt(id, text)
    recordPrompt(journal, text)
  }

  /** The stored messages of a call, before later plugins edit them. */
  async onHistory(session: string, history: readonly SeenMessage[]): Promise<void> {
    const { journal, echoes, seen, typed } = await this.#sessions.use(session)
    let stored: ReturnType<ObservedHost["stored"]> | undefined
    const recorded = journal.recorded()
    for (const { id, read } of history) {
      if (seen.has(id) && recorded.has(id)) continue
      const said = read()
      const unrecorded = recorded.has(id) ? [] : said.slice(typed.delete(id) ? 1 : 0)
      for (const { role, text } of unrecorded) if (role === "user") recordPrompt(journal, text)
      recorded.add(id)
      if (seen.has(id)) continue
      await echoes.learn(id, said, async () => {
        stored ??= this.#host.stored(session)
        return (await stored).get(id) ?? ""
      })
      seen.add(id)
    }
  }

  /** A title call has no `history` of its own: it retells the conversation. */
  async assembled(
    session: string,
    identity: Identity,
    system: readonly string[],
    history?: FinalHistory,
    price?: Price,
  ): Promise<Assembly> {
    const observed = await this.#sessions.use(session)
    const { journal, echoes: known, seen: stored } = observed
    observed.isBusy ||= identity.purpose === "step"
    const priced = price?.input ? { type: "price" as const, model: identity.model, ...price } : undefined
    if (priced && identity.purpose !== "title" && observed.price !== JSON.stringify(priced)) {
      journal.append(priced)
      observed.price = JSON.stringify(priced)
    }
    const lane = identity.purpose === "title" ? "title" : "agent"
    const json = JSON.stringify(system)
    const bytes = Buffer.from(json)
    if (this.#lastSystem?.json !== json) this.#lastSystem = { json, echoes: echoesInFiles(system) }
    const echoes = [...this.#lastSystem.echoes, ...known.in(history?.ids), ...echoesOf("user", history?.question ?? "")]
    const quotes = history ? quotesIn(history, stored) : []
    const seen = {
      system: journal.text(`${lane} system`, bytes),
      echoes: echoes.length > 0 ? echoes : undefined,
      quotes: quotes.length > 0 ? journal.text("quotes", Buffer.from(JSON.stringify(quotes))) : undefined,
    }
    const hook = journal.append({ type: "hook", at: Date.now(), ...identity, ...seen })
    return {
      session,
      // Some providers first trade a token, in a request that is far too small to hold the system text.
      sent: (request) =>
        request.url !== undefined &&
        !routeOf(request.url) &&
        !request.headers?.has("content-encoding") &&
        request.body.length < bytes.length / 4
          ? undefined
          : this.#sent(journal, hook, lane, request),
      aborted: () => void journal.append({ type: "unsent", of: hook }),
    }
  }

  knows(session: string): boolean {
    return this.#sessions.peek(session) !== undefined
  }

  /** A request in a known session's name that came through no hook of ours. Only one to a model is recorded. */
  stray(session: string, request: Sent): Attempt | undefined {
    const journal = this.#sessions.peek(session)?.journal
    return journal && routeOf(request.url ?? "") ? this.#sent(journal, null, "agent", request) : undefined
  }

  /** The turn was aborted, perhaps while plugins were still assembling a call. */
  interrupted(session: string): void {
    this.#sessions.peek(session)?.journal.append({ type: "unsent", of: null })
  }

  counted(session: string, at: number, usage: Usage, cost?: number, of?: Purpose): void {
    this.#sessions.peek(session)?.journal.append({ type: "usage", at, ...usage, cost: cost || undefined, of })
  }

  onTurnEnd(session: string): void {
    const observed = this.#sessions.peek(session)
    if (observed) observed.isBusy = false
  }

  forget(session: string): void {
    this.#sessions.forget(session)
  }

  /** The host is going, and takes its open requests with it. */
  close(): void {
    for (const attempt of this.#waiting) attempt.failed()
    for (const { journal } of this.#sessions.all()) journal.close()
  }

  #sent(
    journal: JournalWriter,
    hook: number | null,
    lane: string,
    { url, body: sent, headers, wrapped }: Sent,
  ): Attempt {
    const encoding = headers?.get("content-encoding") ?? undefined
    const { body, ...where } = unwrap(
      url === undefined ? "websocket" : routeOf(url),
      decode(sent, encoding),
      headers?.get("ai-language-model-id"),
    )
    const of = journal.append({
      type: "request",
      hook,
      ...where,
      body: journal.text(`${lane} body`, body),
      encoding,
      wrapped: wrapped || undefined,
    })
    const attempt: Attempt = {
      answered: (status, id) => this.#waiting.delete(attempt) && journal.append({ type: "answer", of, status, id }),
      erred: () => void journal.append({ type: "error", of }),
      failed: () => this.#waiting.delete(attempt) && journal.append({ type: "unsent", of }),
    }
    this.#waiting.add(attempt)
    return attempt
  }
}

/** What was said in the user's name lets `--expect` tell echoes from copies. */
function recordPrompt(journal: JournalWriter, text: string): void {
  if (text) journal.append({ type: "prompt", text: journal.text("prompt", Buffer.from(text)) })
}

/** Each with the stored message that holds it, or that it follows. */
function quotesIn({ forEachText }: FinalHistory, stored: ReadonlySet<string>): Quote[] {
  const quotes: Quote[] = []
  let message = ""
  forEachText((whole, role, id) => {
    if (id && stored.has(id)) message = id
    const text = quoteIn(whole)
    if (text) quotes.push({ role, message, text })
  })
  return quotes
}
