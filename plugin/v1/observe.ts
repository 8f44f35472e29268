import { AsyncLocalStorage } from "node:async_hooks"
import type { Hooks } from "@opencode-ai/plugin"
import type { Message, Part } from "@opencode-ai/sdk"
import { tapFetch } from "../../observer/fetch.ts"
import { type Assembly, Observer, type Prompt } from "../../observer/observer.ts"
import type { Purpose } from "../../records/types.ts"
import type { Setting } from "../start.ts"
import { modelOf, textOf } from "./host.ts"

interface Call {
  session: string | undefined
  /** The host's own array, which shows at `chat.params` what later plugins made of it. */
  system: readonly string[]
  assembly?: Assembly
}

// A title call and a first step share their session, model and message, and race. Only their async contexts differ.
const calls = new AsyncLocalStorage<Call>()

export function observe({ host, author, log }: Setting): Hooks {
  const observer = new Observer(author("observer"), async (session) => (await host.session(session)).parent)
  /** Each running turn's latest call. */
  const latest = new Map<string, Assembly>()
  const untap = tapFetch((session) => {
    const assembly = calls.getStore()?.assembly
    if (assembly?.session === session) return assembly.sent
    return observer.knows(session) ? (sent) => observer.stray(session, sent) : undefined
  }, log)

  return {
    "chat.message": ({ sessionID }, { message, parts }) => observer.prompted(sessionID, [toPrompt(message, parts)]),
    async "experimental.chat.messages.transform"(_, { messages }) {
      const prompts = messages
        .filter(({ info }) => info.role === "user")
        .map(({ info, parts }) => toPrompt(info, parts))
      if (messages[0]) await observer.prompted(messages[0].info.sessionID, prompts)
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      calls.enterWith({ session: sessionID, system })
    },
    async "chat.params"({ sessionID, agent, model }) {
      const call = calls.getStore()
      if (call?.session !== sessionID || call.assembly) return
      const purpose: Purpose = agent === "title" || agent === "compaction" ? agent : "step"
      call.assembly = await observer.assembled(sessionID, { purpose, agent, ...modelOf(model) }, call.system)
      if (purpose !== "title") latest.set(sessionID, call.assembly)
    },
    async event({ event }) {
      if (event.type === "session.deleted") observer.forget(event.properties.info.id)
      if (event.type === "session.idle") latest.delete(event.properties.sessionID)
      if (event.type === "session.error") {
        const { sessionID = "", error } = event.properties
        if (error?.name === "MessageAbortedError") observer.interrupted(sessionID)
        // Without a key, no request is made. If one was seen all the same, this record counts for nothing.
        if (error?.name === "ProviderAuthError") latest.get(sessionID)?.aborted()
      }
      if (event.type !== "message.part.updated" || event.properties.part.type !== "step-finish") return
      const { sessionID, tokens } = event.properties.part
      observer.counted(sessionID, Date.now(), { input: tokens.input, output: tokens.output, ...tokens.cache })
    },
    async dispose() {
      observer.close()
      untap()
    },
  }
}

function toPrompt({ id }: Message, parts: readonly Part[]): Prompt {
  return { id, read: () => textOf(parts) }
}
