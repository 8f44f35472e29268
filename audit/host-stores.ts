// How each host line stores a session. The audit, the hosts' drivers and experiments all read it through here.
import * as z from "zod/mini"
import type { HostStep } from "../reconcile/host-steps.ts"

export interface StoredMessage {
  /** `user`, `assistant`, or one of the host's other kinds of entry. */
  role: string
  text: string
  /** The model call that made it, if one did. */
  step?: HostStep
  /** Whether the model answered that call to its end. */
  isComplete: boolean
  /** `child` is the session that a delegation started. */
  calls: { name: string; input: unknown; child?: string }[]
}

/** Undefined for what the host does not have. */
export type Get = (path: string) => Promise<unknown>

interface ListedSession {
  id: string
  updated: number
  directory: string
}

interface HostStore {
  /** Keeps V1 from starting plugins. V2 then starts no background service, and ends with its parent. */
  serverFlags: string[]
  /** The top-level sessions of all projects. */
  list(get: Get): Promise<ListedSession[]>
  /** A session's `info` and `messages`, or undefined if there is none. */
  fetch(get: Get, session: string): Promise<unknown>
  read(message: unknown): StoredMessage
}

const word = z.optional(z.string())
const anything = z.optional(z.unknown())
const time = z.object({ created: z.number(), completed: z.optional(z.number()) })
const updated = z.object({ updated: z.number() })
const metadata = z.catch(z.optional(z.object({ sessionId: word, sessionID: word })), undefined)
const state = z.optional(z.object({ input: anything, metadata }))
const part = z.object({ type: z.string(), text: word, tool: word, name: word, state })
type Time = z.infer<typeof time>
type StoredPart = z.infer<typeof part>

const textOf = (parts: StoredPart[]): string =>
  parts.flatMap(({ type, text = "" }) => (type === "text" ? text : [])).join("\n")

function callsOf(parts: StoredPart[], delegate: string): StoredMessage["calls"] {
  return parts.flatMap(({ type, tool, name = tool ?? "", state }) => {
    const child = name === delegate ? (state?.metadata?.sessionId ?? state?.metadata?.sessionID) : undefined
    return type === "tool" ? { name, input: state?.input, child } : []
  })
}

function toStep(id: string, time: Time, isCompaction: boolean, agent: string, model: string): HostStep {
  const purpose = isCompaction ? "compaction" : "step"
  return { id, purpose, start: time.created, end: time.completed ?? null, agent, model }
}

const error = z.optional(z.object({ name: word }))
const info = z.object({ id: z.string(), role: z.string(), time, agent: word, providerID: word, modelID: word, error })
const messageOfV1 = z.object({ info, parts: z.array(part) })

const v1: HostStore = {
  serverFlags: ["--pure"],
  async list(get) {
    const listed = z.array(z.object({ id: z.string(), directory: z.string(), time: updated }))
    const sessions = listed.parse(await get("/experimental/session?roots=true&archived=true&limit=1000000"))
    return sessions.map(({ id, directory, time }) => ({ id, directory, ...time }))
  },
  async fetch(get, session) {
    const info = await get(`/session/${session}`)
    return info && { info, messages: await get(`/session/${session}/message`) }
  },
  read(message) {
    const { info, parts } = messageOfV1.parse(message)
    const { id, role, time, agent = "", providerID, modelID, error } = info
    const has = (type: string): boolean => parts.some((each) => each.type === type)
    // A shell command that the user runs is stored as an assistant's message too, but it starts no step.
    const isStep = error?.name === "APIError" || has("step-start")
    const step = isStep ? toStep(id, time, agent === "compaction", agent, `${providerID}/${modelID}`) : undefined
    return { role, text: textOf(parts), step, isComplete: has("step-finish"), calls: callsOf(parts, "task") }
  },
}

const messageOfV2 = z.object({
  id: z.string(),
  type: z.string(),
  time,
  agent: word,
  model: z.optional(z.object({ providerID: z.string(), id: z.string() })),
  text: word,
  summary: word,
  content: z.catch(z.array(part), []),
  error: anything,
})

const v2: HostStore = {
  serverFlags: ["--stdio"],
  async list(get) {
    const session = z.object({
      id: z.string(),
      parentID: word,
      location: z.object({ directory: z.string() }),
      time: updated,
    })
    const page = z.object({ data: z.array(session), cursor: z.object({ next: z.nullish(z.string()) }) })
    const sessions: ListedSession[] = []
    for (let query = "parentID=null"; query; ) {
      const { data, cursor } = page.parse(await get(`/api/session?limit=200&${query}`))
      sessions.push(
        ...data.flatMap(({ id, parentID, location, time }) => (parentID ? [] : { id, ...location, ...time })),
      )
      query = data.length > 0 && cursor.next ? `cursor=${encodeURIComponent(cursor.next)}` : ""
    }
    return sessions
  },
  fetch: async (get, session) =>
    ((await get(`/api/experimental/session/${session}/export`)) as { data: unknown } | undefined)?.data,
  read(message) {
    const { id, type, time, agent = "", model, text, summary, content, error } = messageOfV2.parse(message)
    const isStep = type === "assistant"
    const step =
      isStep || (type === "compaction" && model)
        ? toStep(id, time, type === "compaction", agent, `${model?.providerID}/${model?.id}`)
        : undefined
    const calls = callsOf(content, "subagent")
    return { role: type, text: text ?? summary ?? textOf(content), step, isComplete: isStep && !error, calls }
  },
}

export const STORES = { v1, v2 }
