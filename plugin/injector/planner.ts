import { firstWorld } from "../../candidates/catalog.ts"
import { ContractError } from "../../candidates/contracts/files.ts"
import type { View } from "../../candidates/types.ts"
import { worktreeTag } from "../../records/tag.ts"
import type { Basis, Place } from "../../records/types.ts"
import { ANY_ANCHOR, type Anchors, anchorsIn } from "../../transport/anchors.ts"
import { refuseContract } from "../../transport/payload.ts"
import { itemNamesIn, type Plan, type Planned, planCall } from "../../transport/plan.ts"
import type { Message } from "../host.ts"
import { explainContractError } from "./contracts/feature.ts"
import type { Core, Feature } from "./feature.ts"
import type { CallWorld, Session } from "./session.ts"
import { ownEditsOf } from "./writes/own-edits.ts"

/** What a plan needs to know of the messages that will be sent. */
export interface HistoryFacts extends Pick<Basis, "summary" | "thread"> {
  anchors: Anchors
}

/** No window is smaller, and a provider that counts less may not be counting at all. */
const SMALLEST_WINDOW = 2048

export function describeHistory({ filter }: Session, history: readonly Message[], afterResult: Place): HistoryFacts {
  const stored = history.filter(({ id, kind }) => id && kind !== "reminder")
  const summary = history.findLast(({ kind }) => kind === "summary")?.id ?? ""
  return { summary, thread: filter?.key ?? "", anchors: anchorsIn(stored, afterResult) }
}

/** Gathers what the plan of a call depends on. The planning itself is `planCall`. */
export class Planner {
  readonly #core: Core
  readonly #features: readonly Feature[]
  #tag: string | undefined

  constructor(core: Core, features: readonly Feature[]) {
    this.#core = core
    this.#features = features
  }

  async plan(session: Session, call: CallWorld, history: HistoryFacts, last = session.plan): Promise<Planned> {
    const view = await this.#view(session, call, last, history.summary).catch((error) => {
      if (!session.binding && !(error instanceof ContractError)) throw error
      return explainContractError(error, this.#core)
    })
    if (typeof view === "string") {
      this.#core.tell(view, session.id)
      return { plan: refuseContract(view) }
    }
    const [{ model, window, hostLoaded, afterResult }, { summary, thread, anchors }] = [call, history]
    // Within a turn each request is longer than the last. If the provider counts no more, it has dropped something.
    // A far lower count only leaves out what its cache served.
    const [before = 0, latest = 0] = session.turnCounts.latest
    const isCut = latest >= Math.max(SMALLEST_WINDOW, before / 2) && latest <= before
    const basis = { model, summary, thread, window, hostLoaded: hostLoaded.map(({ path }) => path), afterResult }
    const planned = planCall(last, {
      view,
      tag: this.#readTag(),
      basis,
      anchors,
      isCut,
      ownEdits: ownEditsOf(session, view),
    })
    if (!planned.plan.refusal) session.lastGood = view.ruleSet
    return planned
  }

  /** The plan that the next step would have, if nothing else happened before it than a write of these paths. */
  async foresee(session: Session, written: readonly string[] = []): Promise<{ plan: Plan; view: View } | undefined> {
    const basis = session.plan?.bundle.basis
    if (!session.call || !basis) return undefined
    const view = await this.#view(session, session.call, session.plan, basis.summary, written)
    const situation = { view, tag: this.#readTag(), basis, anchors: ANY_ANCHOR, ownEdits: ownEditsOf(session, view) }
    return { view, plan: planCall(session.plan, situation).plan }
  }

  #readTag(): string {
    this.#tag ??= this.#core.rules.tag ?? worktreeTag(this.#core.folder)
    return this.#tag
  }

  async #view(
    session: Session,
    call: CallWorld,
    last: Plan | undefined,
    summary: string,
    written?: readonly string[],
  ): Promise<View> {
    const { catalog } = this.#core
    const { prompts, earlier, touches, lastGood, contained, hostFiles, facts } = session
    const world = firstWorld({
      ...call,
      ...touches.inWorld(written),
      hinted: last?.bundle.basis?.summary === summary ? last.bundle.hinted : [],
      sent: last && itemNamesIn(last),
      prompts,
      earlier,
      lastGood,
      contained,
      hostLoaded: [...call.hostLoaded, ...hostFiles.inHistory],
      opened: hostFiles.opened,
      isChild: facts.parent !== undefined,
    })
    const contributions = await Promise.all(this.#features.map((feature) => feature.contribute?.(session, world)))
    world.bound = contributions.find((each) => each?.bound)?.bound
    world.additions = contributions.flatMap((each) => each?.additions ?? [])
    let view = await catalog.view(world)
    // Asking the host takes time, so it is asked only when the answer matters. Then it is asked on every call.
    world.shared = view.sharingMatters && (await this.#isShared(session.id))
    world.tools = view.toolsMatter ? await this.#core.host.tools() : undefined
    if (world.shared || world.tools) view = await catalog.view(world)
    for (const rule of view.containing) contained.add(rule)
    return view
  }

  async #isShared(id: string): Promise<boolean> {
    const { shared, parent } = await this.#core.host.session(id)
    return shared || (parent !== undefined && this.#isShared(parent))
  }
}
