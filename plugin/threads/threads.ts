import { once } from "../../candidates/recent.ts"
import type { Settings } from "../../candidates/types.ts"
import type { Conversation } from "../conversation.ts"
import type { Hearing, Message } from "../host.ts"
import type { Setting } from "../start.ts"
import { toName } from "./membership.ts"
import { type Ask, route } from "./router.ts"
import { type Cut, type Route, Weave } from "./weave.ts"

/** Parts the history of top-level sessions into threads. It is loaded only when the user has turned threads on. */
export class Threads {
  readonly #settings: Settings
  readonly #ask: Ask
  readonly #smallModel: () => string | undefined
  readonly #weaveOf: (conversation: Conversation) => Weave

  constructor(setting: Setting, settings: Settings, ask: Ask, smallModel: () => string | undefined = () => undefined) {
    this.#settings = settings
    this.#ask = ask
    this.#smallModel = smallModel
    this.#weaveOf = once((conversation: Conversation) => new Weave(setting, conversation))
  }

  typed(conversation: Conversation, message: string): void {
    this.#own(conversation)?.typed(message)
  }

  /** Runs `/thread` where that starts no turn. Gives what the user should be told, and the message that follows. */
  switch(conversation: Conversation, text: string): { notice: string; message: string } {
    const [, given = "", message = ""] = /^(\S*)\s*(.*)$/s.exec(text.trim()) ?? []
    const membership = this.#own(conversation)?.membership
    if (!membership) return { notice: "A sub-agent's session has no threads.", message: "" }
    const name = toName(given)
    if (name) membership.pin(name)
    const names = [...membership.names.values()].join(", ") || "none yet"
    return { notice: name ? `Switched to thread ${name}.` : `Threads: ${names}. Switch with /thread NAME.`, message }
  }

  /** Only a step is cut. A compaction and a side question are given the whole history. */
  async hear(
    conversation: Conversation,
    history: readonly Message[],
    { purpose, model, window }: Hearing,
  ): Promise<Cut | undefined> {
    const weave = purpose === "generate" ? undefined : this.#own(conversation)
    if (!weave) return undefined
    const { threads, router_model = this.#smallModel() ?? model } = this.#settings
    const router: Route = (situation) => route(this.#ask, conversation.session, router_model, situation)
    await weave.place(history, threads === "auto" ? router : undefined)
    if (purpose === "step") return weave.cut(history, window)
    weave.compacting(history)
    return undefined
  }

  recall(conversation: Conversation, { thread }: Record<string, unknown>): string {
    return this.#own(conversation)?.recall(String(thread)) ?? "A sub-agent has no other threads."
  }

  finished(conversation: Conversation, at: number): void {
    this.#own(conversation)?.finished(at)
  }

  /** A sub-agent has one task, and must not read its parent's. */
  #own(conversation: Conversation): Weave | undefined {
    return conversation.facts.parent ? undefined : this.#weaveOf(conversation)
  }
}
