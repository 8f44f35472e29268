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

interface HostStore {
  exportCommand: string[]
  /** Keeps a command from starting plugins or a background service. */
  aloneFlag: string
  read(message: unknown): StoredMessage
}

const word = z.optional(z.string())
const anything = z.optional(z.unknown())
const time = z.object({ created: z.number(), completed: z.optional(z.number()) })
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
  exportCommand: ["export"],
  aloneFlag: "--pure",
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
  exportCommand: ["session", "export"],
  aloneFlag: "--standalone",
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
