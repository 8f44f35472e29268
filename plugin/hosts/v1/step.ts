// V1 calls a step's hooks in this order:
//   1. `messages.transform` has the history, where supplements go. It has neither the window nor the instruction files.
//   2. `system.transform` has those, and takes the opening. It names no agent, and the history is out of reach by then.
//   3. `chat.params`, and then the request.
// A retry repeats only the last two. So a step is planned in the first, on what the step before was told, and that plan
// is confirmed in the second.
import { isDeepStrictEqual } from "node:util"
import type { Supplement } from "../../../records/types.ts"
import { alreadyPlaced } from "../../../transport/anchors.ts"
import { findDropped, withoutDropped } from "../../../transport/dropped.ts"
import type { Planned } from "../../../transport/plan.ts"
import type { Message } from "../../host.ts"
import { describeHistory, type HistoryFacts, type Planner } from "../../injector/planner.ts"
import type { CallWorld, Session } from "../../injector/session.ts"

/** One step, from its messages hook on. */
export class Step {
  readonly agent: string
  /** What went wrong in the messages hook. The user is shown only the system hook's errors. */
  failure: unknown
  readonly #planner: Planner
  readonly #sentTexts: () => string[]
  #history: HistoryFacts = { summary: "", thread: "", anchors: alreadyPlaced([]) }
  #prepared: (Planned & { call: CallWorld }) | undefined

  /** `sentTexts` reads the host's own messages, which later plugins edit in place. */
  constructor(planner: Planner, agent: string, sentTexts: () => string[]) {
    this.#sentTexts = sentTexts
    this.#planner = planner
    this.agent = agent
  }

  /** Gives the supplements to put into the messages. */
  async prepare(session: Session, model: string, messages: readonly Message[]): Promise<readonly Supplement[]> {
    const before = session.plan?.bundle.basis
    const afterResult = before?.afterResult ?? "result"
    const history = describeHistory(session, messages, afterResult)
    this.#history = { ...history, anchors: alreadyPlaced([]) }
    if (before?.model !== model) return []
    const hostLoaded = session.call?.hostLoaded ?? before.hostLoaded.map((path) => ({ path }))
    const call = { agent: this.agent, model, window: before.window, afterResult, hostLoaded }
    this.#prepared = { ...(await this.#planner.plan(session, call, history)), call }
    const { supplements = [] } = this.#prepared.plan.bundle
    this.#history.anchors = alreadyPlaced(supplements)
    return supplements
  }

  /** The plan, now that all is known. What a later plugin has taken out of the messages goes into the opening. */
  async confirm(session: Session, call: CallWorld): Promise<Planned> {
    const prepared = this.#prepared
    this.#prepared = undefined
    const { placed = [] } = this.#history.anchors
    const dropped = findDropped(placed, this.#sentTexts)
    const isWhole = !session.hostFiles.forgetDropped(this.#sentTexts) && dropped.length === 0
    if (prepared && isWhole && isDeepStrictEqual(prepared.call, call)) return prepared
    this.#history.anchors = alreadyPlaced(placed.filter((each) => !dropped.includes(each)))
    const last = prepared && !prepared.plan.refusal ? prepared.plan : session.plan
    const { plan, fold } = await this.#planner.plan(session, call, this.#history, last && withoutDropped(last, dropped))
    return { plan, fold: fold ?? prepared?.fold }
  }
}
