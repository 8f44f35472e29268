const SESSIONS = 32
const BYTES = 12 * 2 ** 20
/** However large their requests, so many sessions may work at once without losing their state. */
const AT_LEAST = 16

/** State for the sessions used last, so that a server's memory does not grow with the sessions it has served. */
export class RecentSessions<State extends { journal: { held: number } }> {
  readonly #states = new Map<string, State>()
  readonly #opening = new Map<string, Promise<State>>()
  readonly #open: (session: string) => Promise<State>

  constructor(open: (session: string) => Promise<State>) {
    this.#open = open
  }

  peek(session: string): State | undefined {
    return this.#states.get(session)
  }

  async use(session: string): Promise<State> {
    const known = this.#states.get(session)
    const state = known ?? (await this.#opened(session))
    this.#states.delete(session)
    this.#states.set(session, state)
    if (!known) this.#trim()
    return state
  }

  forget(session: string): void {
    this.#states.delete(session)
  }

  /** A title call and a first step ask at once, and must get one state. */
  #opened(session: string): Promise<State> {
    const opening = this.#opening.get(session) ?? this.#open(session).finally(() => this.#opening.delete(session))
    this.#opening.set(session, opening)
    return opening
  }

  #trim(): void {
    let held = 0
    for (const state of this.#states.values()) held += state.journal.held
    for (const [session, state] of this.#states) {
      if (this.#states.size <= (held > BYTES ? AT_LEAST : SESSIONS)) return
      held -= state.journal.held
      this.#states.delete(session)
    }
  }
}
