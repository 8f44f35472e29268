import { existsSync } from "node:fs"
import { join } from "node:path"
import { openCatalog } from "../candidates/catalog.ts"
import type { Catalog, View, World } from "../candidates/types.ts"
import { RecentSessions } from "../records/recent.ts"
import type { Identity } from "../records/types.ts"
import { quotedDigests } from "./block.ts"
import type { Contracts } from "./contracts/contracts.ts"
import { Conversation } from "./conversation.ts"
import { type Delegation, type Hearing, type Message, type Return, type ToolUse, typedIn } from "./host.ts"
import { CONTRACT_REFUSED, type Load, toLoad } from "./load.ts"
import { type Setting, Stop } from "./start.ts"
import type { Threads } from "./threads/threads.ts"
import type { Cut } from "./threads/weave.ts"
import { NOTE, RECALL, type Tool } from "./tools.ts"

export interface AgentCall extends Identity {
  session: string
  /** The model's context window; 0 when the host reports none. */
  window: number
  /** The system text so far. */
  system: readonly string[]
  /** What threads made of its history. */
  cut: Cut | undefined
}

const NO_WORLD: World = { paths: new Set(), agent: "", model: "", window: 0, shared: false, hostLoaded: [] }

/** Decides each agent call's block, and records that decision. Both hosts' adapters drive this one core. */
export class Injector {
  readonly #setting: Setting
  readonly #catalog: Catalog
  readonly #conversations: RecentSessions<Conversation>
  readonly #loads = new WeakMap<View, Load>()
  readonly #readAhead: NodeJS.Timeout
  readonly #contractsFolder: string
  #contracts: Promise<Contracts> | undefined
  readonly #threads: Threads | undefined

  constructor(setting: Setting, threads?: Threads) {
    this.#setting = setting
    this.#threads = threads
    this.#catalog = openCatalog({ worktree: setting.worktree })
    // The rules are read and counted once the host has started, while the user is still typing.
    this.#readAhead = setTimeout(() => this.#catalog.view(NO_WORLD).catch(setting.log), 1000).unref()
    this.#contractsFolder = join(setting.worktree, ".waybill", "contracts")
    this.#conversations = new RecentSessions(async (session) => {
      const conversation = await Conversation.open(setting, session)
      const { parent } = conversation.facts
      const above = parent && !conversation.binding ? (await this.conversation(parent)).binding : undefined
      if (above) conversation.bind(above.name, above.session)
      return conversation
    })
  }

  /** The same for as long as the host runs, since a change would cost every session its cache. */
  get tools(): Tool[] {
    return this.#threads ? [NOTE, RECALL] : [NOTE]
  }

  conversation(session: string): Promise<Conversation> {
    return this.#closedOnFault(this.#conversations.use(session))
  }

  /** Takes in the history that the host is about to send. Under threads, it says what to leave out of that. */
  async hear(session: string, history: readonly Message[], hearing: Hearing): Promise<Cut | undefined> {
    const conversation = await this.conversation(session)
    if (conversation.facts.parent && !conversation.isHeard) await this.#closedOnFault(this.#bind(conversation, history))
    const isFresh = await conversation.hear(history)
    if (isFresh) conversation.notes = (await this.#taskOf(conversation)).notebook?.read()
    // If threads fail, the whole history goes.
    const cut = await this.#threads
      ?.hear(conversation, history, hearing)
      .catch((error) => void this.#setting.log(error))
    conversation.sending(cut ? history.filter(({ id }) => !cut.absent.has(id)) : history)
    return cut
  }

  /** The block for this call, or the empty string. Throws `Stop` when required content cannot be delivered. */
  async dispatch({ session, window, system, cut, ...identity }: AgentCall): Promise<string> {
    const conversation = await this.conversation(session)
    const { agent, model, purpose } = identity
    const call = { agent, model, window, hostLoaded: instructionFiles(system) }
    const load = await this.#load(conversation, call, cut, purpose === "step").catch((error) => {
      if (!conversation.binding) throw error
      this.#setting.host.notify(this.#explain(error), session).catch(this.#setting.log)
      return CONTRACT_REFUSED
    })

    const { journal } = conversation
    const bundle = journal.text("bundle", load.record)
    journal.append({
      type: "dispatch",
      at: Date.now(),
      ...identity,
      bundle,
      refused: load.refusal?.reason,
      threads: cut?.record(system),
    })
    if (load.refusal) throw new Stop(load.refusal.message)
    this.#tell(conversation, load)
    return load.block
  }

  /** The user's and assistant's prose after every plugin's edits, which tells where a stray copy came in. */
  assembled(session: string, prose: readonly string[]): void {
    const count = prose.reduce((sum, text) => sum + quotedDigests(text).length, 0)
    if (count > 0) this.#conversations.peek(session)?.journal.append({ type: "quoted", count })
  }

  /** Gives what the delegation must be run with, if it has a contract. Throws `Stop` if that cannot be applied. */
  async delegating(use: ToolUse, delegation: Delegation): Promise<{ agent: string } | undefined> {
    const contracts = await this.#closedOnFault(this.#contractsFor(delegation.prompt))
    if (!contracts) return undefined
    const checked = this.conversation(use.session).then((parent) => contracts.delegate(parent, use, delegation))
    const contract = await checked.catch((error) => {
      throw new Stop(`Waybill started no sub-agent. ${this.#explain(error)}`)
    })
    const { agent = delegation.agent } = contract ?? {}
    return contract && { agent: agent.toLowerCase() === delegation.agent.toLowerCase() ? delegation.agent : agent }
  }

  /** Gives the text that should replace a delegation's result, if any. */
  async returned(use: ToolUse, result: Return): Promise<string | undefined> {
    return (await this.#contracts)?.returned(await this.conversation(use.session), use, result)
  }

  /** Throws `Stop` for a tool call that its session's contract forbids. */
  async using(use: ToolUse): Promise<void> {
    if (!this.#contracts) return
    const [contracts, conversation] = await Promise.all([this.#contracts, this.conversation(use.session)])
    const checked = contracts.before(conversation, use)
    await (conversation.binding ? this.#closedOnFault(checked) : checked)
  }

  async used(use: ToolUse): Promise<void> {
    await (await this.#contracts)?.after(use)
  }

  /** A session's turn came to an end at this wall time. */
  async finished(session: string, at: number): Promise<void> {
    const conversation = this.#conversations.peek(session)
    if (conversation) this.#threads?.finished(conversation, at)
    await (await this.#contracts)?.finished(session)
  }

  /** Runs one of Waybill's own tools. */
  async runTool(tool: Tool, session: string, input: Record<string, unknown>): Promise<string> {
    const conversation = await this.conversation(session)
    if (tool === RECALL && this.#threads) return this.#threads.recall(conversation, input)
    const task = await this.#taskOf(conversation)
    return (await task.openNotebook()).write(input, task.thread)
  }

  forget(session: string): void {
    this.#conversations.forget(session)
  }

  close(): void {
    clearTimeout(this.#readAhead)
    this.#catalog.close()
  }

  async #load(
    conversation: Conversation,
    call: Omit<World, "paths" | "shared">,
    cut: Cut | undefined,
    isStep: boolean,
  ): Promise<Load> {
    const world = { ...call, paths: conversation.paths, shared: false }
    let view = await this.#catalog.view(world)
    // Asking the host takes time, so it is asked only when the answer matters. Then it is asked on every call.
    if (view.sharingMatters && (await this.#isShared(conversation.session))) {
      world.shared = true
      view = await this.#catalog.view(world)
    }
    const contracts = conversation.binding ? this.#loadContracts() : this.#contractsFor("")
    if (contracts) view = await (await contracts).view(conversation, world, view, isStep)
    if (conversation.notes) view = conversation.notes.addTo(view, (await this.#taskOf(conversation)).thread)
    if (cut) view = cut.addTo(view)

    const load = this.#loads.get(view) ?? toLoad(view)
    this.#loads.set(view, load)
    return load
  }

  async #bind(child: Conversation, history: readonly Message[]): Promise<void> {
    const [first, second] = history.filter(({ id }) => id)
    if (child.binding || first?.kind !== "prompt") return
    const prompt = typedIn(first)
    ;(await this.#contractsFor(prompt))?.bind(child, prompt, !second)
  }

  /** The session that began this one's task: its contract's child, or else the root. */
  async #taskOf(conversation: Conversation): Promise<Conversation> {
    const { binding, facts, session } = conversation
    return !facts.parent || binding?.session === session
      ? conversation
      : this.#taskOf(await this.conversation(facts.parent))
  }

  /** Nothing of contracts is loaded until the project has some, or a prompt may be asking for one. */
  #contractsFor(prompt: string): Promise<Contracts> | undefined {
    return (
      this.#contracts ??
      (existsSync(this.#contractsFolder) || /contract\W*:/i.test(prompt) ? this.#loadContracts() : undefined)
    )
  }

  #loadContracts(): Promise<Contracts> {
    this.#contracts ??= import("./contracts/contracts.ts").then(
      ({ Contracts }) => new Contracts(this.#setting, (session) => this.conversation(session)),
    )
    return this.#contracts
  }

  /** Trouble of ours breaks no turn, except where going on could leave a contract's child unbound. */
  async #closedOnFault<Result>(work: Result): Promise<Awaited<Result>> {
    try {
      return await work
    } catch (error) {
      throw error instanceof Stop || !this.#contracts
        ? error
        : new Stop(`Waybill stopped this call. ${this.#explain(error)}`)
    }
  }

  #explain(error: unknown): string {
    if (error instanceof Error && error.name === "ContractError") return error.message
    this.#setting.log(error)
    return "It could not check the contract. Its log says why."
  }

  async #isShared(session: string): Promise<boolean> {
    const { shared, parent } = await this.#setting.host.session(session)
    return shared || (parent !== undefined && this.#isShared(parent))
  }

  #tell({ session, told }: Conversation, { notices }: Load): void {
    const fresh = notices.filter((notice) => !told.has(notice))
    if (fresh.length === 0) return
    for (const notice of fresh) told.add(notice)
    const more = fresh.length > 3 ? [`And ${fresh.length - 3} more.`] : []
    const message = [...fresh.slice(0, 3), ...more, "Run `waybill preview` for details."].join("\n")
    this.#setting.host.notify(message, session).catch(this.#setting.log)
  }
}

const INSTRUCTIONS = "\nInstructions from: "

/** Both hosts head each instruction file that they load with its path, on a line of its own. */
function instructionFiles(system: readonly string[]): string[] {
  return system.flatMap((text) =>
    `\n${text}`
      .split(INSTRUCTIONS)
      .slice(1)
      .map((rest) => rest.slice(0, rest.indexOf("\n"))),
  )
}
