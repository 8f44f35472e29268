import { RecentSessions } from "../records/recent.ts"
import type { Identity, Usage } from "../records/types.ts"
import { type Author, JournalWriter } from "../records/writer.ts"
import { decode, routeOf } from "./wire.ts"

export interface Sent {
  /** Absent for a WebSocket frame. */
  url?: string
  body: string | Uint8Array
  encoding?: string | null
  /** Whether another plugin's code lies between the observer and the network. */
  wrapped: boolean
}

export interface Prompt {
  id: string
  read(): string
}

/** One request, until it is answered. */
export interface Attempt {
  answered(status: number, id?: string): void
  failed(): void
}

/** One assembled context, which the host may send more than once. */
export interface Assembly {
  session: string
  sent(request: Sent): Attempt
  /** The host gave up before it sent anything. */
  aborted(): void
}

/** Records what the host assembled and sent. It changes nothing, and knows nothing of what any plugin meant to send. */
export class Observer {
  readonly #sessions: RecentSessions<{ journal: JournalWriter; heard: Set<string> }>
  readonly #waiting = new Set<Attempt>()
  #lastSystem: { system: readonly string[]; bytes: Buffer } | undefined

  constructor(author: Author, parentOf: (session: string) => Promise<string | undefined>) {
    this.#sessions = new RecentSessions(async (session) => {
      const parent = await parentOf(session)
      // The parent's records name the child, so that losing all of the child's records shows.
      if (parent) (await this.#sessions.use(parent)).journal.append({ type: "child", session })
      return { journal: new JournalWriter(author, session, parent), heard: new Set() }
    })
  }

  /** Records what was said in the user's name, once for each `id`, so that `--expect` can tell echoes from copies. */
  async prompted(session: string, prompts: readonly Prompt[]): Promise<void> {
    const { journal, heard } = await this.#sessions.use(session)
    for (const { id, read } of prompts) {
      const prompt = heard.has(id) ? "" : read()
      heard.add(id)
      if (prompt) journal.append({ type: "prompt", text: journal.text("prompt", Buffer.from(prompt)) })
    }
  }

  async assembled(session: string, identity: Identity, system: readonly string[]): Promise<Assembly> {
    const { journal } = await this.#sessions.use(session)
    const lane = identity.purpose === "title" ? "title" : "agent"
    const text = journal.text(`${lane} system`, this.#encoded(system))
    const hook = journal.append({ type: "hook", at: Date.now(), ...identity, system: text })
    return {
      session,
      sent: (request) => this.#sent(journal, hook, lane, request),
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

  counted(session: string, at: number, usage: Usage): void {
    this.#sessions.peek(session)?.journal.append({ type: "usage", at, ...usage })
  }

  forget(session: string): void {
    this.#sessions.forget(session)
  }

  /** The host is going, and takes its open requests with it. */
  close(): void {
    for (const attempt of this.#waiting) attempt.failed()
  }

  /** Calls in a row mostly have one system text, and comparing it is cheaper than encoding it. */
  #encoded(system: readonly string[]): Buffer {
    const last = this.#lastSystem
    if (last?.system.length === system.length && last.system.every((text, at) => text === system[at])) return last.bytes
    this.#lastSystem = { system: [...system], bytes: Buffer.from(JSON.stringify(system)) }
    return this.#lastSystem.bytes
  }

  #sent(journal: JournalWriter, hook: number | null, lane: string, { url, body, encoding, wrapped }: Sent): Attempt {
    const of = journal.append({
      type: "request",
      hook,
      route: url === undefined ? "websocket" : routeOf(url),
      body: journal.text(`${lane} body`, decode(body, encoding)),
      ...(encoding ? { encoding } : {}),
      ...(wrapped ? { wrapped } : {}),
    })
    const attempt: Attempt = {
      answered: (status, id) => this.#waiting.delete(attempt) && journal.append({ type: "answer", of, status, id }),
      failed: () => this.#waiting.delete(attempt) && journal.append({ type: "unsent", of }),
    }
    this.#waiting.add(attempt)
    return attempt
  }
}
