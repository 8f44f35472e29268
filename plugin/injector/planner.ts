import { isDeepStrictEqual } from "node:util"
import { firstWorld } from "../../candidates/catalog.ts"
import { ContractError } from "../../candidates/contracts/files.ts"
import type { View, World } from "../../candidates/types.ts"
import { worktreeTag } from "../../records/tag.ts"
import type { Basis, Supplement } from "../../records/types.ts"
import { withAdditions } from "../../transport/additions.ts"
import { ANY_ANCHOR, type Anchors, alreadyPlaced, anchorsIn } from "../../transport/anchors.ts"
import { CONTRACT_REFUSED } from "../../transport/payload.ts"
import { type Plan, type Planned, planCall } from "../../transport/plan.ts"
import { once } from "../../workspace/memo.ts"
import type { Message } from "../host.ts"
import { explainContractError } from "./contracts/feature.ts"
import type { Core, Feature } from "./feature.ts"
import type { Session } from "./session.ts"

/** What the host says of a call. */
export type CallWorld = Pick<World, "agent" | "model" | "window" | "hostLoaded">

type HistoryBasis = Pick<Basis, "summary" | "thread">

interface PlannerState {
  /** Of the latest step. */
  call?: CallWorld
  /** V1's step, from its messages hook on. `ahead` is the plan that was made there, until it is confirmed. */
  prepared?: { history: HistoryBasis; placed: readonly Supplement[]; ahead?: Planned & { call: CallWorld } }
  /** The provider's counts of input for the last two steps of this turn. */
  counts: number[]
  /** A count can come late. One from before this time is of a request that the next need not extend. */
  countsFrom?: number
}

/** No window is smaller, and a provider that counts less may not be counting at all. */
const SMALLEST_WINDOW = 2048

const stateOf = once((_: Session): PlannerState => ({ counts: [] }))

/** Gathers what the plan of a call depends on. The planning itself is `planCall`. */
export class Planner {
  readonly #core: Core
  readonly #features: readonly Feature[]
  #tag: string | undefined

  constructor(core: Core, features: readonly Feature[]) {
    this.#core = core
    this.#features = features
  }

  /** `history` is what will be sent. */
  plan(session: Session, call: CallWorld, history: readonly Message[]): Promise<Planned> {
    const stored = history.filter(({ id, kind }) => id && kind !== "reminder")
    return this.#plan(session, session.plan, call, basisOf(session, history), anchorsIn(stored, call.model))
  }

  /**
   * V1 shows the messages before it tells the window and the instruction files, so the supplements are planned with
   * those of the step before.
   */
  async prepare(
    session: Session,
    agent: string,
    model: string,
    history: readonly Message[],
  ): Promise<readonly Supplement[]> {
    const prepared: PlannerState["prepared"] = { history: basisOf(session, history), placed: [] }
    stateOf(session).prepared = prepared
    const before = session.plan?.bundle.basis
    if (before?.model !== model) return []
    const hostLoaded = stateOf(session).call?.hostLoaded ?? before.hostLoaded.map((path) => ({ path }))
    const call = { agent, model, window: before.window, hostLoaded }
    prepared.ahead = { ...(await this.plan(session, call, history)), call }
    prepared.placed = prepared.ahead.plan.bundle.supplements ?? []
    return prepared.placed
  }

  /** The plan of a prepared step, now that all is known. V1 comes here again for a retry, with the same messages. */
  async confirm(session: Session, call: CallWorld): Promise<Planned> {
    const state = stateOf(session)
    const { history = { summary: "", thread: "" }, placed = [], ahead } = state.prepared ?? {}
    state.prepared = { history, placed }
    if (ahead && isDeepStrictEqual(ahead.call, call)) return ahead
    const last = ahead && !ahead.plan.refusal ? ahead.plan : session.plan
    const { plan, fold } = await this.#plan(session, last, call, history, alreadyPlaced(placed))
    return { plan, fold: fold ?? ahead?.fold }
  }

  /** The plan that the next step would have, if nothing else happened before it. */
  async foresee(session: Session): Promise<{ plan: Plan; view: View } | undefined> {
    const [{ call }, basis] = [stateOf(session), session.plan?.bundle.basis]
    if (!call || !basis) return undefined
    session.isQuiet = false
    const view = await this.#view(session, call)
    return { view, plan: planCall(session.plan, { view, tag: this.#readTag(), basis, anchors: ANY_ANCHOR }).plan }
  }

  onStep(session: Session, call: CallWorld, { plan, fold }: Planned): void {
    session.plan = plan
    session.steps++
    stateOf(session).call = call
    if (fold) this.forgetCounts(session)
  }

  /** If the next step is not prepared, its messages hold no supplement. */
  forgetStep(session: Session): void {
    stateOf(session).prepared = undefined
  }

  onCount(session: Session, input: number, at: number): void {
    const state = stateOf(session)
    if (at >= (state.countsFrom ?? 0)) state.counts = [...state.counts.slice(-1), input]
  }

  /** The next request may be smaller for reasons of its own. */
  forgetCounts(session: Session): void {
    Object.assign(stateOf(session), { counts: [], countsFrom: Date.now() })
  }

  async #plan(
    session: Session,
    last: Plan | undefined,
    call: CallWorld,
    history: HistoryBasis,
    anchors: Anchors,
  ): Promise<Planned> {
    const view = await this.#view(session, call).catch((error) => {
      if (!session.binding && !(error instanceof ContractError)) throw error
      this.#core.tell(explainContractError(error, this.#core), session.id)
    })
    if (!view) return { plan: CONTRACT_REFUSED }
    const { model, window, hostLoaded } = call
    // Within a turn each request is longer than the last. If the provider counts no more, it has dropped something.
    const [before = 0, latest = 0] = stateOf(session).counts
    const isCut = latest >= SMALLEST_WINDOW && latest <= before
    const basis = { model, ...history, window, hostLoaded: hostLoaded.map(({ path }) => path) }
    return planCall(last, { view, tag: this.#readTag(), basis, anchors, isCut })
  }

  #readTag(): string {
    this.#tag ??= this.#core.rules.tag ?? worktreeTag(this.#core.folder)
    return this.#tag
  }

  async #view(session: Session, call: CallWorld): Promise<View> {
    const { catalog } = this.#core
    const { paths, prompts, hostFiles, facts } = session
    const hostLoaded = [...call.hostLoaded, ...hostFiles.inHistory]
    const world = firstWorld({
      ...call,
      paths,
      prompts,
      earlier: session.earlier,
      hostLoaded,
      opened: hostFiles.opened,
      isQuiet: session.isQuiet,
      isChild: facts.parent !== undefined,
    })
    const contributions = await Promise.all(this.#features.map((feature) => feature.contribute?.(session, world)))
    world.bound = contributions.find((each) => each?.bound)?.bound
    let view = await catalog.view(world)
    // Asking the host takes time, so it is asked only when the answer matters. Then it is asked on every call.
    world.shared = view.sharingMatters && (await this.#isShared(session.id))
    world.tools = view.toolsMatter ? await this.#core.host.tools() : undefined
    if (world.shared || world.tools) view = await catalog.view(world)
    return withAdditions(view, catalog, world, ...contributions.map((each) => each?.additions ?? []))
  }

  async #isShared(id: string): Promise<boolean> {
    const { shared, parent } = await this.#core.host.session(id)
    return shared || (parent !== undefined && this.#isShared(parent))
  }
}

function basisOf({ filter }: Session, history: readonly Message[]): HistoryBasis {
  const summary = history.findLast(({ kind }) => kind === "summary")?.id ?? ""
  return { summary, thread: filter?.key ?? "" }
}
