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
const part = z.object({
  type: z.string(),
  text: word,
  tool: word,
  name: word,
  state: z.optional(z.object({ input: anything, metadata })),
})
type StoredPart = z.infer<typeof part>

const textOf = (parts: StoredPart[]): string =>
  parts.flatMap(({ type, text = "" }) => (type === "text" ? text : [])).join("\n")

function callsOf(parts: StoredPart[], delegate: string): StoredMessage["calls"] {
  return parts.flatMap(({ type, tool, name = tool ?? "", state }) => {
    const child = name === delegate ? (state?.metadata?.sessionId ?? state?.metadata?.sessionID) : undefined
    return type === "tool" ? { name, input: state?.input, child } : []
  })
}

function toStep(
  id: string,
  isCompaction: boolean,
  { created, completed }: z.infer<typeof time>,
  agent: string,
  model: string,
): HostStep {
  return { id, purpose: isCompaction ? "compaction" : "step", start: created, end: completed ?? null, agent, model }
}

const messageOfV1 = z.object({
  info: z.object({
    id: z.string(),
    role: z.string(),
    time,
    agent: word,
    providerID: word,
    modelID: word,
    error: z.optional(z.object({ name: word })),
  }),
  parts: z.array(part),
})

const v1: HostStore = {
  exportCommand: ["export"],
  aloneFlag: "--pure",
  read(message) {
    const { info, parts } = messageOfV1.parse(message)
    const { id, role, time, agent = "", providerID, modelID, error } = info
    const has = (type: string): boolean => parts.some((each) => each.type === type)
    // A shell command that the user runs is stored as an assistant's message too, but it starts no step.
    const isStep = error?.name === "APIError" || has("step-start")
    const step = isStep ? toStep(id, agent === "compaction", time, agent, `${providerID}/${modelID}`) : undefined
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
    const isStep = type === "assistant" || (type === "compaction" && model)
    const step = isStep
      ? toStep(id, type === "compaction", time, agent, `${model?.providerID}/${model?.id}`)
      : undefined
    const isComplete = type === "assistant" && !error
    return {
      role: type,
      text: text ?? summary ?? textOf(content),
      step,
      isComplete,
      calls: callsOf(content, "subagent"),
    }
  },
}

export const STORES = { v1, v2 }
