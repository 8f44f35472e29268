import { openCatalog } from "../candidates/catalog.ts"
import type { Catalog, View, World } from "../candidates/types.ts"
import { RecentSessions } from "../records/recent.ts"
import type { Identity } from "../records/types.ts"
import { quotedDigests } from "./block.ts"
import { Conversation } from "./conversation.ts"
import { type Load, toLoad } from "./load.ts"
import { type Setting, Stop } from "./start.ts"

export interface AgentCall extends Identity {
  session: string
  /** The model's context window; 0 when the host reports none. */
  window: number
  /** The system text so far. */
  system: readonly string[]
}

/** Decides each agent call's block, and records that decision. Both hosts' adapters drive this one core. */
export class Injector {
  readonly #setting: Setting
  readonly #catalog: Catalog
  readonly #conversations: RecentSessions<Conversation>
  readonly #loads = new WeakMap<View, Load>()

  constructor(setting: Setting) {
    this.#setting = setting
    this.#catalog = openCatalog({ worktree: setting.worktree })
    this.#conversations = new RecentSessions((session) => Conversation.open(setting, session))
  }

  conversation(session: string): Promise<Conversation> {
    return this.#conversations.use(session)
  }

  /** The block for this call, or the empty string. Throws `Stop` when required content cannot be delivered. */
  async dispatch({ session, window, system, ...identity }: AgentCall): Promise<string> {
    const conversation = await this.conversation(session)
    const { agent, model } = identity
    const view = await this.#view(conversation, { agent, model, window, hostLoaded: instructionFiles(system) })
    const load = this.#loads.get(view) ?? toLoad(view)
    this.#loads.set(view, load)

    const { journal } = conversation
    const bundle = journal.text("bundle", load.record)
    journal.append({ type: "dispatch", at: Date.now(), ...identity, bundle, refused: load.refusal?.reason })
    if (load.refusal) throw new Stop(load.refusal.message)
    this.#tell(conversation, load)
    return load.block
  }

  /** The user's and assistant's prose after every plugin's edits, which tells where a stray copy came in. */
  assembled(session: string, prose: readonly string[]): void {
    const count = prose.reduce((sum, text) => sum + quotedDigests(text).length, 0)
    if (count > 0) this.#conversations.peek(session)?.journal.append({ type: "quoted", count })
  }

  forget(session: string): void {
    this.#conversations.forget(session)
  }

  close(): void {
    this.#catalog.close()
  }

  async #view(conversation: Conversation, call: Omit<World, "paths" | "shared">): Promise<View> {
    const world = { ...call, paths: conversation.paths, shared: false }
    const view = await this.#catalog.view(world)
    // Asking the host takes time, so it is asked only when the answer matters. Then it is asked on every call.
    const matters = view.settings.layers.some(({ kind }) => kind === "personal")
    return matters && (await this.#isShared(conversation.session))
      ? this.#catalog.view({ ...world, shared: true })
      : view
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

const INSTRUCTIONS = "Instructions from: "

/** Both hosts head each instruction file that they load with its path. */
function instructionFiles(system: readonly string[]): string[] {
  return system.flatMap((text) =>
    text
      .split(INSTRUCTIONS)
      .slice(1)
      .map((rest) => rest.slice(0, rest.indexOf("\n"))),
  )
}
