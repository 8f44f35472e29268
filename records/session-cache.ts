const SESSIONS = 24
const BYTES = 12 * 2 ** 20
/** However large their requests, so many sessions may work at once without losing their state. */
const AT_LEAST = 16
/** A session is kept for as long as its turn runs, unless so many seem to. */
const AT_MOST = 256

/** State for the sessions used last, so that a server's memory does not grow with the sessions it has served. */
export class SessionCache<State extends { journal: { held: number }; isBusy?: boolean }> {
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
    if (!known) this.#trim(session)
    return state
  }

  all(): State[] {
    return [...this.#states.values()]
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

  #trim(newest: string): void {
    let held = 0
    for (const state of this.#states.values()) held += state.journal.held
    for (const [session, state] of this.#states) {
      if (this.#states.size <= (held > BYTES ? AT_LEAST : SESSIONS)) return
      if (session === newest || (state.isBusy && this.#states.size <= AT_MOST)) continue
      held -= state.journal.held
      this.#states.delete(session)
    }
  }
}
