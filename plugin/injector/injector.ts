import { firstWorld, openCatalog } from "../../candidates/catalog.ts"
import type { View, World } from "../../candidates/types.ts"
import { SessionCache } from "../../records/session-cache.ts"
import type { Identity } from "../../records/types.ts"
import { withAdditions } from "../../transport/additions.ts"
import { CONTRACT_REFUSED, type Payload, toPayload } from "../../transport/payload.ts"
import { firstFew } from "../../workspace/lists.ts"
import { once } from "../../workspace/memo.ts"
import { instructionFiles } from "../../workspace/opencode/system-text.ts"
import { describeProblem } from "../../workspace/problem.ts"
import { type PluginContext, Stop } from "../context.ts"
import type { CallFacts, DelegationResult, Message, ToolUse } from "../host.ts"
import { contractsFeature, explainContractError } from "./contracts/feature.ts"
import type { Core, Feature, Tool } from "./feature.ts"
import { notesFeature } from "./notes/feature.ts"
import { Session } from "./session.ts"

export interface AgentCall extends Identity, CallFacts {
  /** The system text so far. */
  system: readonly string[]
}

const payloadOf = once(toPayload)
const recordOf = once(({ bundle }: Payload) => Buffer.from(JSON.stringify(bundle)))
const noticesOf = once((view: View) => [...view.problems.map(describeProblem), ...payloadOf(view).notices])

/** Decides each agent call's block, and records that decision. Both hosts' adapters drive this one core. */
export class Injector {
  readonly #core: Core
  readonly #features: readonly Feature[]
  readonly #sessions = new SessionCache((id) => this.#open(id))
  readonly #readAhead: NodeJS.Timeout

  constructor(context: PluginContext, threads?: Feature) {
    const catalog = openCatalog({ worktree: context.worktree })
    this.#core = { ...context, catalog, session: (id) => this.session(id) }
    this.#features = [contractsFeature(this.#core), notesFeature(this.#core), ...(threads ? [threads] : [])]
    // The rules are read and counted once the host has started, while the user is still typing.
    this.#readAhead = setTimeout(() => catalog.view(firstWorld()).catch(context.log), 1000).unref()
  }

  /** The same for as long as the host runs, since a change would cost every session its cache. */
  get tools(): Tool[] {
    return this.#features.flatMap(({ tools = [] }) => tools)
  }

  session(id: string): Promise<Session> {
    return this.#sessions.use(id).catch((error) => {
      for (const feature of this.#features) feature.onUnknownSession?.(error)
      throw error
    })
  }

  /** The user has sent a prompt, with these files attached. */
  async onPrompt(id: string, message: string, files: readonly string[] = []): Promise<void> {
    const session = await this.session(id)
    session.touch(files.map((file) => ({ role: "user", text: "", file })))
    await this.#each((feature) => feature.onPrompt?.(session, message))
  }

  /** Takes in the history that the host is about to send. Gives the ids of the messages to leave out of it. */
  async onHistory(id: string, messages: readonly Message[], call: CallFacts): Promise<ReadonlySet<string> | undefined> {
    const session = await this.session(id)
    session.isBusy ||= call.purpose === "step"
    const history = { messages, ...(await session.takeIn(messages)) }
    await this.#each((feature) => feature.onHistory?.(session, history, call))
    return session.filter?.absent
  }

  /** The block for this call, or the empty string. Throws `Stop` when required content cannot be delivered. */
  async dispatch(id: string, { window, system, ...identity }: AgentCall): Promise<string> {
    const session = await this.session(id)
    const hostLoaded = system.flatMap(instructionFiles).map(({ path }) => path)
    const world = firstWorld({ agent: identity.agent, model: identity.model, window, hostLoaded })
    const view = await this.#view(session, world).catch((error) => {
      if (!session.binding) throw error
      this.#tell(session, explainContractError(error, this.#core))
    })
    const payload = view ? payloadOf(view) : CONTRACT_REFUSED

    const { journal, filter } = session
    const bundle = journal.text("bundle", recordOf(payload))
    const refused = payload.refusal?.reason
    journal.append({ type: "dispatch", at: Date.now(), ...identity, bundle, refused, threads: filter?.record(system) })
    if (payload.refusal) throw new Stop(payload.refusal.message)
    if (view) this.#tellOnce(session, noticesOf(view))
    return payload.bundle.block
  }

  /** Throws `Stop` for a tool call that must not run. Gives the agent that a delegation must run as, if any. */
  async beforeTool(use: ToolUse): Promise<string | undefined> {
    const session = await this.session(use.session)
    return this.#each((feature) => feature.beforeTool?.(session, use))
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
    await this.#each((feature) => feature.onTurnEnd?.(session, at))
  }

  onSessionDeleted(id: string): void {
    this.#sessions.forget(id)
  }

  close(): void {
    clearTimeout(this.#readAhead)
  }

  /** Asks every feature in turn, and gives the last answer. One that fails leaves the others working. */
  async #each<Answer>(ask: (feature: Feature) => Promise<Answer> | Answer): Promise<Answer | undefined> {
    let answer: Answer | undefined
    for (const feature of this.#features) {
      try {
        answer = (await ask(feature)) ?? answer
      } catch (error) {
        if (error instanceof Stop) throw error
        this.#core.log(error)
      }
    }
    return answer
  }

  async #open(id: string): Promise<Session> {
    const session = new Session(this.#core, id, await this.#core.host.session(id))
    const earlier = await session.restore().catch((error) => void this.#core.log(error))
    await this.#each((feature) => feature.onOpen?.(session, earlier))
    return session
  }

  async #view(session: Session, call: World): Promise<View> {
    const { catalog } = this.#core
    const world = { ...call, paths: session.paths, isChild: session.facts.parent !== undefined }
    const contributions = await Promise.all(this.#features.map((feature) => feature.contribute?.(session, world)))
    world.bound = contributions.find((each) => each?.bound)?.bound
    let view = await catalog.view(world)
    // Asking the host takes time, so it is asked only when the answer matters. Then it is asked on every call.
    if (view.sharingMatters && (await this.#isShared(session.id))) view = await catalog.view({ ...world, shared: true })
    return withAdditions(view, catalog, world, ...contributions.map((each) => each?.additions ?? []))
  }

  async #isShared(id: string): Promise<boolean> {
    const { shared, parent } = await this.#core.host.session(id)
    return shared || (parent !== undefined && this.#isShared(parent))
  }

  #tellOnce(session: Session, notices: readonly string[]): void {
    const fresh = notices.filter((notice) => !session.told.has(notice))
    for (const notice of fresh) session.told.add(notice)
    if (fresh.length > 0) this.#tell(session, [...firstFew(fresh, 3), "Run `waybill preview` for details."].join("\n"))
  }

  #tell({ id }: Session, message: string): void {
    this.#core.host.notify(message, id).catch(this.#core.log)
  }
}
