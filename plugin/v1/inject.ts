import type { Hooks } from "@opencode-ai/plugin"
import { Injector } from "../injector.ts"
import type { Setting } from "../start.ts"
import { modelOf, type StoredMessage, toMessage } from "./host.ts"
import { toolHooks } from "./tools.ts"

export function inject(setting: Setting): Hooks {
  const injector = new Injector(setting)
  // The system hook names no agent, and a retry repeats that hook alone. So each running turn's history is kept.
  const turns = new Map<string, { agent: string; messages: readonly StoredMessage[] }>()
  const heard = new WeakSet<object>()

  return {
    ...toolHooks(injector),

    async "chat.message"({ sessionID }, { message, parts }) {
      const prompt = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n")
      ;(await injector.conversation(sessionID)).typed(message.id, prompt)
    },

    async "experimental.chat.messages.transform"(_, { messages }) {
      // After a compaction the host reorders the history, so the latest prompt is found by its time.
      const prompts = messages.flatMap(({ info }) => (info.role === "user" ? info : []))
      const latest = prompts.reduce((a, b) => (a && a.time.created > b.time.created ? a : b), prompts[0])
      if (!latest) return
      turns.set(latest.sessionID, { agent: latest.agent, messages })
      const conversation = await injector.conversation(latest.sessionID)
      // A fork names no origin here, but its store holds the messages from before a compaction.
      if (!heard.has(conversation) && messages[0]?.parts.some(({ type }) => type === "compaction")) {
        conversation.touch(await setting.host.stored(latest.sessionID))
      }
      heard.add(conversation)
      await injector.hear(latest.sessionID, messages.map(toMessage))
    },

    async "experimental.chat.system.transform"({ sessionID: session, model }, { system }) {
      const turn = session && turns.get(session)
      // Only an agent's own system prompt has this section. A title call, which races the first step, has none.
      if (!turn || !system.some((text) => text.includes("\n<env>\n"))) return
      const call = { session, purpose: "step", agent: turn.agent, window: model.limit?.context ?? 0, system } as const
      const block = await injector.dispatch({ ...call, ...modelOf(model) })
      // Another element would be another system message, which strict backends reject.
      if (block) system[system.length - 1] += `\n\n${block}`
    },

    async "chat.params"({ sessionID, agent }) {
      const turn = turns.get(sessionID)
      if (turn?.agent !== agent) return
      const prose: string[] = []
      for (const { parts } of turn.messages) for (const part of parts) if (part.type === "text") prose.push(part.text)
      injector.assembled(sessionID, prose)
    },

    async event({ event }) {
      if (event.type === "session.deleted") injector.forget(event.properties.info.id)
      if (event.type !== "session.idle") return
      turns.delete(event.properties.sessionID)
      await injector.finished(event.properties.sessionID)
    },

    dispose: async () => injector.close(),
  }
}
