import { objection, purposeOf } from "./strictness.ts"
import type {
  Answer,
  Conversation,
  ProviderApi,
  ProviderMessage,
  ProviderRequest,
  Reply,
  Script,
  ScriptedUsage,
} from "./types.ts"

type Arrival = Pick<ProviderRequest, "transport" | "path" | "headers" | "raw"> & { format: ProviderApi }

type Decision =
  | { kind: "answer"; answer: Answer; chunkDelay: number }
  | { kind: "error"; status: number; error: { type: string; code: string; message: string } }
  | { kind: "drop" }
  | { kind: "hang" }

const USAGE: ScriptedUsage = { input: 100, output: 5, cacheRead: 0, cacheWrite: 0 }

const DEFAULT_TEXT = {
  title: "Scripted title",
  // V2 asks again unless the summary has its template's headings.
  compaction: "## Objective\n- Follow the script.\n\n## Next Move\n1. (none)",
  step: "ok",
}

const failure = (status: number, message: string, code = "scripted"): Decision => ({
  kind: "error",
  status,
  error: { type: status < 500 ? "invalid_request_error" : "server_error", code, message },
})

/** Kilo sends only the second header, and gives a title call a session of its own. */
const sessionIn = ({ headers }: Pick<Arrival, "headers">, name: string): string | undefined =>
  (headers[`x-opencode-${name}-id`] ?? headers[`x-${name}-id`])?.toString()

/** Reads, logs and decides each request, whichever transport brought it. */
export function createBackend(script: Script) {
  const requests: ProviderRequest[] = []
  const chains = new Map<unknown, ProviderMessage[]>()

  function reject(request: ProviderRequest, reason: string, code?: string): Decision {
    Object.assign(request, { status: 400, rejected: reason })
    return failure(400, reason, code)
  }

  function answer(request: ProviderRequest, id: string, reply: Reply): Decision {
    if (reply.drop) return { kind: "drop" }
    if (reply.hang) return { kind: "hang" }
    request.status = reply.status ?? 200
    if (request.status !== 200 || reply.errorEvent) return failure(request.status, reply.text ?? "Scripted failure.")

    const calls = (reply.calls ?? []).map((call, at) => ({ ...call, id: `call_${id}_${at}` }))
    const text = reply.text ?? (calls.length > 0 ? "" : DEFAULT_TEXT[request.purpose])
    const pieces = (reply.chunkDelay ? text.split(/(?<= )/) : [text]).filter(Boolean)
    chains.set(id, [...request.messages, { role: "assistant", text, ...(calls.length > 0 && { calls }) }])
    const usage = { ...USAGE, ...reply.usage }
    return {
      kind: "answer",
      answer: { id, model: request.model, pieces, calls, usage },
      chunkDelay: reply.chunkDelay ?? 0,
    }
  }

  async function decide({ format, ...arrival }: Arrival): Promise<Decision> {
    const unread: Conversation = { model: "", system: [], messages: [], tools: [] }
    const request: ProviderRequest = {
      ...arrival,
      ...unread,
      format: format.name,
      body: {},
      purpose: "step",
      session: sessionIn(arrival, "session")?.replace(/^title-/, ""),
      parentSession: sessionIn(arrival, "parent-session"),
    }
    const id = `resp_${requests.push(request)}`
    try {
      request.body = JSON.parse(request.raw)
      Object.assign(request, format.read(request.body, request.path))
      if (request.body.previous_response_id) {
        const chain = chains.get(request.body.previous_response_id)
        if (!chain) return reject(request, "The previous response is unknown.", "previous_response_not_found")
        request.messages = [...chain, ...request.messages]
      }
      request.purpose = purposeOf(request)
      const reason = objection(format.name, request)
      if (reason) return reject(request, reason)
      const reply = await script(request)
      return answer(request, id, typeof reply === "string" ? { text: reply } : (reply ?? {}))
    } catch (error) {
      return reject(request, String(error))
    }
  }

  return { requests, decide }
}
