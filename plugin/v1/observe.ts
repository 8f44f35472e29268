import { AsyncLocalStorage } from "node:async_hooks"
import type { Hooks } from "@opencode-ai/plugin"
import { type Tap, tapFetch } from "../../observer/fetch.ts"
import { type Assembly, Observer } from "../../observer/observer.ts"
import type { Purpose } from "../../records/types.ts"
import type { Setting } from "../start.ts"
import { modelOf } from "./host.ts"

interface Call {
  session: string | undefined
  /** The host's own array, which shows at `chat.params` what later plugins made of it. */
  system: readonly string[]
  assembly?: Assembly
}

// A title call and a first step share their session, model and message, and race. Only their async contexts differ.
const calls = new AsyncLocalStorage<Call>()
// One server has an observer for each project, and one `fetch` for all.
const observers = new Set<Observer>()
let isTapped = false

const tap: Tap = (headers) => {
  const session = headers.get("x-opencode-session-id")
  if (!session) return undefined
  const assembly = calls.getStore()?.assembly
  if (assembly?.session === session) return assembly.sent
  return (request) => [...observers].map((observer) => observer.stray(session, request)).find(Boolean)
}

export function observe({ host, author, log }: Setting): Hooks {
  const observer = new Observer(author("observer"), async (session) => (await host.session(session)).parent)
  observers.add(observer)
  if (!isTapped) tapFetch(tap, log)
  isTapped = true

  return {
    async "chat.message"({ sessionID }, { parts }) {
      await observer.prompted(sessionID, parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n"))
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      calls.enterWith({ session: sessionID, system })
    },
    async "chat.params"({ sessionID, agent, model }) {
      const call = calls.getStore()
      if (call?.session !== sessionID || call.assembly) return
      const purpose: Purpose = agent === "title" || agent === "compaction" ? agent : "step"
      call.assembly = await observer.assembled(sessionID, { purpose, agent, ...modelOf(model) }, call.system)
    },
    async event({ event }) {
      if (event.type === "session.deleted") observer.forget(event.properties.info.id)
      if (event.type !== "message.part.updated" || event.properties.part.type !== "step-finish") return
      const { sessionID, tokens } = event.properties.part
      observer.counted(sessionID, Date.now(), { input: tokens.input, output: tokens.output, ...tokens.cache })
    },
    async dispose() {
      observer.close()
      observers.delete(observer)
    },
  }
}
