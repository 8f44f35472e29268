import { AsyncLocalStorage } from "node:async_hooks"
import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import type { Message, Part, ToolState } from "@opencode-ai/sdk"
import type { Purpose } from "../../records/types.ts"
import type { Author } from "../../records/writer.ts"
import type { SeenMessage } from "../echoes.ts"
import { tapFetch } from "../fetch.ts"
import { type Assembly, type FinalHistory, Observer } from "../observer.ts"
import { routeOf } from "../wire.ts"
import { priceOf, usageOf } from "./counts.ts"

type Stored = { info: Message; parts: Part[] }

interface PendingCall {
  session: string | undefined
  /** The host's own array, which shows at `chat.params` what later plugins made of it. */
  system: readonly string[]
  assembly?: Assembly
  isSent?: boolean
}

// A title call and a first step share their session, model and message, and race. Only their async contexts differ.
const calls = new AsyncLocalStorage<PendingCall>()

/** Kilo, a fork of V1, makes a session's title call in the name of `title-SESSION`. */
const withoutPrefix = (session: string): string => session.replace(/^title-/, "")

export function observe(author: Author, { client }: PluginInput): Hooks {
  const observer = new Observer(author, {
    parentOf: async (id) => (await client.session.get({ path: { id }, throwOnError: true })).data.parentID,
    async stored(id) {
      const { data } = await client.session.messages({ path: { id }, throwOnError: true })
      return new Map(data.map((message) => [message.info.id, JSON.stringify(textsOf(message))]))
    },
  })
  /** Each running turn's messages: the host's own array, which later plugins edit in place. */
  const histories = new Map<string, readonly Stored[]>()
  /** Each running turn's latest call. */
  const latest = new Map<string, Assembly>()
  const untap = tapFetch((session, url) => {
    const call = calls.getStore()
    const { assembly } = call ?? {}
    // Some providers' libraries drop the header. The call's tools run in its async context too, but only after it.
    const isNameless = session === null && !call?.isSent && URL.canParse(url) && routeOf(url) !== ""
    if (call && assembly && (assembly.session === withoutPrefix(session ?? "") || isNameless)) {
      call.isSent ||= isNameless || routeOf(url) !== ""
      return assembly.sent
    }
    return session !== null && observer.knows(session) ? (sent) => observer.stray(session, sent) : undefined
  }, author.onError)

  return {
    "chat.message": ({ sessionID }, { message, parts }) =>
      observer.onPrompt(sessionID, message.id, proseOf(parts).join("\n")),
    async "experimental.chat.messages.transform"(_, { messages }) {
      const session = messages[0]?.info.sessionID
      if (!session) return
      histories.set(session, messages)
      await observer.onHistory(
        session,
        messages.map((message) => ({ id: message.info.id, read: () => textsOf(message) })),
      )
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      calls.enterWith({ session: sessionID, system })
    },
    async "chat.params"({ sessionID, agent, model }) {
      const call = calls.getStore()
      if (call?.session !== sessionID || call.assembly) return
      const purpose: Purpose = agent === "title" || agent === "compaction" ? agent : "step"
      const identity = { purpose, agent, model: `${model.providerID}/${model.id}`, wire: model.api?.id ?? null }
      const messages = purpose === "title" ? undefined : histories.get(sessionID)
      const history = messages && finalHistory(messages)
      call.assembly = await observer.assembled(
        withoutPrefix(sessionID),
        identity,
        call.system,
        history,
        priceOf(model.cost),
      )
      if (purpose !== "title") latest.set(sessionID, call.assembly)
    },
    async event({ event }) {
      if (event.type === "session.deleted") observer.forget(event.properties.info.id)
      if (event.type === "session.idle") {
        for (const each of [latest, histories]) each.delete(event.properties.sessionID)
        observer.onTurnEnd(event.properties.sessionID)
      }
      if (event.type === "session.error") {
        const { sessionID = "", error } = event.properties
        if (error?.name === "MessageAbortedError") observer.interrupted(sessionID)
        // Without a key, no request is made. If one was seen all the same, this record counts for nothing.
        if (error?.name === "ProviderAuthError") latest.get(sessionID)?.aborted()
      }
      if (event.type !== "message.part.updated" || event.properties.part.type !== "step-finish") return
      const { sessionID, tokens, cost } = event.properties.part
      observer.counted(sessionID, Date.now(), usageOf(tokens), cost)
    },
    async dispose() {
      observer.close()
      untap()
    },
  }
}

function proseOf(parts: readonly Part[]): string[] {
  return parts.filter((part) => part.type === "text").map(({ text }) => text)
}

function textsOf({ info: { role }, parts }: Stored): ReturnType<SeenMessage["read"]> {
  if (role === "user") return [{ role, text: proseOf(parts).join("\n") }]
  return parts.flatMap((part) => {
    if (part.type !== "tool") return part.type === "text" || part.type === "reasoning" ? { role, text: part.text } : []
    const { state } = part
    return [
      { role, text: JSON.stringify(state.input) },
      { role: "tool" as const, text: resultOf(state) },
    ]
  })
}

function finalHistory(messages: readonly Stored[]): FinalHistory {
  return {
    ids: () => messages.map(({ info }) => info.id),
    forEachText(visit) {
      for (const { info, parts } of messages) {
        for (const part of parts) {
          if (part.type === "text") visit(part.text, info.role, info.id)
          const isSent = part.type === "tool" && !(part.state.status === "completed" && part.state.time.compacted)
          if (isSent) visit(resultOf(part.state), "tool", info.id)
        }
      }
    },
  }
}

function resultOf(state: ToolState): string {
  if (state.status !== "error") return state.status === "completed" ? state.output : ""
  // Of a command that was interrupted, the model is sent what it had printed.
  return state.metadata?.interrupted && typeof state.metadata.output === "string" ? state.metadata.output : state.error
}
