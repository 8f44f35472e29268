import { firstWorld, openCatalog } from "../../candidates/catalog.ts"
import { SessionCache } from "../../records/session-cache.ts"
import type { Identity, Place, RecordedBundle } from "../../records/types.ts"
import { findDropped, withoutDropped } from "../../transport/dropped.ts"
import { itemNamesIn, type Plan, type Planned } from "../../transport/plan.ts"
import { firstFew } from "../../workspace/lists.ts"
import { memoByObject } from "../../workspace/memo.ts"
import { instructionFiles } from "../../workspace/opencode/system-text.ts"
import { describeProblem } from "../../workspace/problem.ts"
import { type PluginContext, Stop } from "../context.ts"
import type { CallFacts, DelegationResult, Message, ToolUse } from "../host.ts"
import { contractsFeature } from "./contracts/feature.ts"
import type { Core, Feature, Tool } from "./feature.ts"
import { notesFeature } from "./notes/feature.ts"
import { Planner } from "./planner.ts"
import { type CallWorld, Session, withoutTrace } from "./session.ts"
import { writesFeature } from "./writes/feature.ts"

export interface AgentCall extends Identity, CallFacts {
  /** The system text so far. */
  system: readonly string[]
  afterResult: Place
}

/** Plans a call, once all that the host says of it is known. */
export type PlanCall = (session: Session, call: CallWorld) => Promise<Planned>

/** Most calls have the bundle of the call before, and its trace has a row for every rule. */
const bytesOf = memoByObject((bundle: RecordedBundle) => Buffer.from(JSON.stringify(bundle)))

/** Decides each agent call's blocks, and records that decision. Both hosts' adapters drive this one core. */
export class Injector {
  readonly planner: Planner
  readonly #core: Core
  readonly #features: readonly Feature[]
  readonly #sessions = new SessionCache((id) => this.#open(id))
  /** For each session, the attached files that it has yet to take in. */
  readonly #attached = new Map<string, readonly string[]>()
  readonly #readAhead: NodeJS.Timeout

  constructor(context: PluginContext, threads?: Feature) {
    const catalog = openCatalog(context.rules)
    this.#core = {
      ...context,
      catalog,
      session: (id) => this.session(id),
      foresee: (...args) => this.planner.foresee(...args),
    }
    this.#features = [
      contractsFeature(this.#core),
      ...(threads ? [threads] : []),
      notesFeature(this.#core, threads !== undefined),
      writesFeature(this.#core),
    ]
    this.planner = new Planner(this.#core, this.#features)
    // The rules are read once the host has started, while the user is still typing. A call reports any trouble.
    this.#readAhead = setTimeout(() => catalog.view(firstWorld()).catch(() => {}), 1000).unref()
  }

  /** The same for as long as the host runs, since a change would cost every session its cache. */
  get tools(): Tool[] {
    return this.#features.flatMap(({ tools = [] }) => tools)
  }

  /** Those of our tools that a session is not offered, and so does not pay for. */
  async hiddenTools(id: string): Promise<string[]> {
    const session = await this.session(id)
    return this.tools.filter((tool) => !tool.isOffered(session)).map(({ name }) => name)
  }

  session(id: string): Promise<Session> {
    return this.#sessions.use(id)
  }

  /** The user has sent a prompt, with these files attached. */
  async onPrompt(id: string, message: string, files: readonly string[] = []): Promise<void> {
    if (files.length > 0) this.#attached.set(id, [...(this.#attached.get(id) ?? []), ...files])
    const session = await this.session(id)
    await this.#each((feature) => feature.onPrompt?.(session, message))
  }

  /** Takes in the history that the host is about to send. Gives the ids of the messages to leave out of it. */
  async onHistory(id: string, messages: readonly Message[], call: CallFacts): Promise<ReadonlySet<string> | undefined> {
    const session = await this.session(id)
    session.isBusy ||= call.purpose === "step"
    if (call.purpose === "step") await this.#endStep(session)
    const history = { messages, ...(await session.findFresh(messages)) }
    const seen = session.takeIn(history, this.#attached.get(id) ?? [])
    this.#sessions.peek(session.facts.parent ?? "")?.touches.add(seen.map((path) => [path, "hint"]))
    if (history.fresh.some(({ kind }) => kind === "prompt" || kind === "summary")) session.forgetCounts()
    await this.#each((feature) => feature.onHistory?.(session, history, call))
    // Only now, so that the next call makes up for a failure.
    this.#attached.delete(id)
    for (const message of history.fresh) session.seen.add(message.id)
    if (call.purpose === "step") session.switchPlan(session.filter?.key ?? "")
    const absent = session.filter?.absent
    session.hostFiles.follow(absent ? messages.filter((message) => !absent.has(message.id)) : messages)
    return absent
  }

  /** The blocks of this call. Throws `Stop` when required content cannot be delivered. */
  async dispatch(id: string, given: AgentCall, planCall: PlanCall): Promise<RecordedBundle> {
    const { window, inputLimit: _, system, afterResult, ...identity } = given
    const session = await this.session(id)
    const hostLoaded = system.flatMap(instructionFiles).map(({ path, following }) => ({ path, sent: following }))
    const call = { agent: identity.agent, model: identity.model, window, hostLoaded, afterResult }
    const { plan, fold } = await planCall(session, call)

    const { journal, filter } = session
    session.recordAgain()
    session.recordLastGood()
    const outcome = {
      bundle: journal.text("bundle", bytesOf(plan.bundle)),
      refused: plan.refusal?.reason,
      fold,
    }
    journal.append({ type: "dispatch", at: Date.now(), ...identity, ...outcome, threads: filter?.record(system) })
    this.#tellOnce(session, plan)
    if (plan.refusal) throw new Stop(plan.refusal.message)
    // No later request begins with a compaction's or a side question's.
    if (identity.purpose !== "step") return plan.bundle
    session.recordDue(plan)
    session.touches.hints.clear()
    Object.assign(session, { plan, call, steps: session.steps + 1 })
    if (fold) session.forgetCounts()
    // If one of these is lost again, as by a compaction, a write waits for it again.
    for (const rule of session.writes.heldAt.size > 0 ? itemNamesIn(plan) : []) session.writes.heldAt.delete(rule)
    return plan.bundle
  }

  /** What the messages of the latest step held in the end, where that is known only after its dispatch. */
  onSent(id: string, sentTexts: () => string[]): void {
    const session = this.#sessions.peek(id)
    if (!session?.plan) return
    session.plan = withoutDropped(session.plan, findDropped(session.plan.bundle.supplements ?? [], sentTexts))
    session.hostFiles.forgetDropped(sentTexts)
  }

  /** The provider's count of all the input of the step that ended at this time. */
  onCount(id: string, input: number, at = Date.now()): void {
    const session = this.#sessions.peek(id)
    if (!session) return
    session.count = input
    const { latest, since } = session.turnCounts
    if (at >= since) session.turnCounts.latest = [...latest.slice(-1), input]
  }

  /** Throws `Stop` for a tool call that must not run, or not yet. Gives the agent that a delegation must run as, if any. */
  async beforeTool(use: ToolUse): Promise<string | undefined> {
    const session = await this.session(use.session)
    const agent = session.toolQueue.then(() => this.#each((feature) => feature.beforeTool?.(session, use)))
    session.toolQueue = agent.catch(() => {})
    return agent
  }

  /** Gives the text that should replace a delegation's result, if any. */
  async afterTool(use: ToolUse, result?: DelegationResult): Promise<string | undefined> {
    const session = await this.session(use.session)
    return this.#each((feature) => feature.afterTool?.(session, use, result))
  }

  async onTurnEnd(id: string, at: number): Promise<void> {
    const session = this.#sessions.peek(id)
    if (!session) return
    session.isBusy = false
    session.plan &&= withoutTrace(session.plan)
    await this.#each((feature) => feature.onTurnEnd?.(session, at))
  }

  async onSessionDeleted(id: string): Promise<void> {
    const session = this.#sessions.peek(id)
    if (session) await this.#endStep(session)
    this.#sessions.forget(id)
    this.#attached.delete(id)
  }

  async close(): Promise<void> {
    clearTimeout(this.#readAhead)
    await Promise.all(this.#sessions.all().map((session) => this.#endStep(session)))
    for (const { journal } of this.#sessions.all()) journal.close()
  }

  #endStep(session: Session): Promise<unknown> {
    return this.#each((feature) => feature.onStepEnd?.(session))
  }

  /** Asks every feature in turn, and gives the last answer. One that fails leaves the others working. */
  async #each<Answer>(ask: (feature: Feature) => Promise<Answer> | Answer): Promise<Answer | undefined> {
    let answer: Answer | undefined
    for (const feature of this.#features) {
      try {
        answer = (await ask(feature)) ?? answer
      } catch (error) {
        if (error instanceof Stop) throw error
        this.#core.report(error)
      }
    }
    return answer
  }

  async #open(id: string): Promise<Session> {
    const session = new Session(this.#core, id, await this.#core.host.session(id))
    const earlier = session.restore()
    // A lead may hand the mending of a rule to a sub-agent.
    session.lastGood ??= this.#sessions.peek(session.facts.parent ?? "")?.lastGood
    session.touches.add((this.#core.rules.paths ?? []).map((path) => [path, "start"]))
    await this.#each((feature) => feature.onOpen?.(session, earlier))
    return session
  }

  #tellOnce(session: Session, { view, notices }: Plan): void {
    const problems = (view?.problems ?? []).filter(({ severity }) => severity !== "hint").map(describeProblem)
    const others = problems.filter((problem) => !notices.some((notice) => notice.endsWith(problem)))
    const fresh = [...notices, ...others].filter((notice) => !session.told.has(notice))
    for (const notice of fresh) session.told.add(notice)
    const message = [...firstFew(fresh, 3), `Run \`waybill preview --session ${session.id}\` for details.`].join("\n")
    if (fresh.length > 0) this.#core.tell(message, session.id)
  }
}
