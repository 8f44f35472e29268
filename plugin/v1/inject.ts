import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import { readUserSettings } from "../../candidates/settings.ts"
import { Injector } from "../injector.ts"
import type { Setting } from "../start.ts"
import type { Cut } from "../threads/weave.ts"
import { modelOf, type StoredMessage, textOf, toMessage } from "./host.ts"
import { toolHooks } from "./tools.ts"

export async function inject(setting: Setting, { client }: PluginInput): Promise<Hooks> {
  const { settings } = await readUserSettings()
  const { threads, hooks, systemOf } =
    settings.threads === "off" ? {} : (await import("./threads.ts")).startThreads(setting, settings, client)
  const injector = new Injector(setting, threads)
  // The system hook names no agent, and a retry repeats that hook alone. So each running turn's history is kept.
  const turns = new Map<string, { agent: string; messages: readonly StoredMessage[]; cut?: Cut }>()
  // The messages hook is told neither that it serves a compaction, nor the model's window.
  const compacting = new Set<string>()
  const windows = new Map<string, number>()
  const heard = new WeakSet<object>()

  let openings: Promise<string[]> | undefined

  /** A title call races the first step. Only a step has an `<env>` section, but an earlier plugin may have cut that. */
  async function isStep(system: readonly string[]): Promise<boolean> {
    const holds = (part: string): boolean => system.some((text) => text.includes(part))
    if (holds("\n<env>\n")) return true
    openings ??= client.app
      .agents({ throwOnError: true })
      .then(({ data }) =>
        data.flatMap(({ name, prompt }) =>
          prompt && /^(title|compaction|summary)$/.test(name) ? prompt.slice(0, 60) : [],
        ),
      )
    return !(await openings).some(holds)
  }

  return {
    ...hooks,
    ...toolHooks(injector),

    async "chat.message"({ sessionID }, { message, parts }) {
      if (systemOf?.(sessionID)) return
      const conversation = await injector.conversation(sessionID)
      conversation.typed(message.id, textOf(parts))
      threads?.typed(conversation, message.id)
    },

    "experimental.session.compacting": async ({ sessionID }) => void compacting.add(sessionID),

    async "experimental.chat.messages.transform"(_, { messages }) {
      // After a compaction the host reorders the history, so the latest prompt is found by its time.
      const prompts = messages.map(({ info }) => info).filter((info) => info.role === "user")
      const latest = prompts.reduce((a, b) => (a && a.time.created > b.time.created ? a : b), prompts[0])
      if (!latest || systemOf?.(latest.sessionID)) return
      const { agent } = latest
      turns.set(latest.sessionID, { agent, messages })
      const conversation = await injector.conversation(latest.sessionID)
      // A fork names no origin here, but its store holds the messages from before a compaction.
      if (!heard.has(conversation) && messages[0]?.parts.some(({ type }) => type === "compaction")) {
        conversation.touch(await setting.host.stored(latest.sessionID))
      }
      heard.add(conversation)
      const purpose = compacting.has(latest.sessionID) ? "compaction" : "step"
      const model = `${latest.model?.providerID}/${latest.model?.modelID}`
      const cut = await injector.hear(latest.sessionID, messages.map(toMessage), {
        purpose,
        model,
        window: windows.get(model) ?? 0,
      })
      if (!cut) return
      turns.set(latest.sessionID, { agent, messages, cut })
      // Only a change in place is seen. The store is not touched.
      messages.splice(0, messages.length, ...messages.filter(({ info }) => !cut.absent.has(info.id)))
    },

    async "experimental.chat.system.transform"({ sessionID: session, model }, { system }) {
      const own = systemOf?.(session)
      if (own) return void system.splice(0, system.length, own)
      const turn = session && turns.get(session)
      if (!turn || !(await isStep(system))) return
      const call = { session, purpose: "step", agent: turn.agent, window: model.limit?.context ?? 0, system } as const
      const names = modelOf(model)
      windows.set(names.model, call.window)
      const block = await injector.dispatch({ ...call, ...names, cut: turn.cut })
      // Another element would be another system message, which strict backends reject.
      if (block) system[system.length - 1] += `\n\n${block}`
    },

    async "chat.params"({ sessionID, agent }) {
      if (agent === "compaction") compacting.delete(sessionID)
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
      compacting.delete(event.properties.sessionID)
      await injector.finished(event.properties.sessionID, Date.now())
    },

    async dispose() {
      injector.close()
      await hooks?.dispose?.()
    },
  }
}
