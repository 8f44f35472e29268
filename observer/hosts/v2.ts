import type { Purpose } from "../../records/types.ts"
import type { Author } from "../../records/writer.ts"
import { fetchIsWrapped, tapFetch } from "../fetch.ts"
import { type Assembly, Observer, type Sent } from "../observer.ts"
import { isNative } from "../wire.ts"
import { finalHistory, observedHost, storedMessages } from "./v2-messages.ts"
import type { AssemblyEvent, FrameEvent, HttpEvent, ObservedContext, RequestEvent, SessionHooks } from "./v2-types.ts"

/**
 * One call on its way through the hooks. Each event object is kept and read only at the next stage, when all later
 * plugins have had their turn with it.
 */
interface PendingCall {
  purpose: Purpose
  began: number
  /** Let go once it is recorded, since it holds the whole history. */
  event?: AssemblyEvent
  question?: string
  assembly?: Assembly
  /** The request that awaits its answer. */
  sending?: HttpEvent | FrameEvent
  attempts: number
}

/** The calls of all projects, since a session that has moved is known to two observers. */
const projects = new Set<Map<string, PendingCall[]>>()

export function observe(author: Author, context: ObservedContext): SessionHooks {
  const observer = new Observer(author, observedHost(context))
  const log = author.onError
  /** Hooks name a model by its key in the config. Its name on the wire is in the host's long list. */
  const wireNames = new Map<string, string | undefined>()
  const sessions = new Map<string, PendingCall[]>()
  projects.add(sessions)
  // The host keeps the `fetch` that it finds at its first request, so a wrapper that was ever seen may still be in use.
  let wrapped = fetchIsWrapped()
  let recording: Promise<void> = Promise.resolve()

  // A plugin can answer a step with a request of its own, such as a fallback to another model, which no hook shows.
  const untap = tapFetch((session) => {
    if (!observer.knows(session)) return undefined
    const calls = [...projects].flatMap((each) => each.get(session) ?? [])
    const announced = calls.flatMap(({ sending }) => (sending && "request" in sending ? sending.request : []))
    return async (sent) => {
      const matches = await Promise.all(announced.map((request) => isSame(request, sent)))
      return matches.includes(true) ? undefined : observer.stray(session, sent)
    }
  }, log)

  const callsLike = (event: RequestEvent): PendingCall[] =>
    sessions
      .get(event.sessionID)
      ?.filter(({ purpose }) => purpose === (event.kind === "primary" ? "step" : event.kind)) ?? []

  /** Records the request in its final form. The answer's stream does not wait for that. */
  const settle = (call: PendingCall, answer?: { status: number; id?: string }): void => {
    const { sending, assembly } = call
    call.sending = undefined
    // A plugin that gives the response itself has taken the request out of our sight.
    if (!sending || !assembly || ("request" in sending && sending.response)) return
    const request = "request" in sending ? sending.request : undefined
    // The copy is taken now, before another plugin can use the body up.
    if (request) bodyOf(request)
    const record = async (): Promise<void> => {
      const sent = request
        ? { url: request.url, body: await bodyOf(request), encoding: request.headers.get("content-encoding"), wrapped }
        : { body: (sending as FrameEvent).frame, wrapped: !isNative(WebSocket) || !isNative(WebSocket.prototype.send) }
      const attempt = assembly.sent(sent)
      if (answer) attempt.answered(answer.status, answer.id)
      else attempt.failed()
    }
    recording = recording.then(() => new Promise<void>((next) => setImmediate(next)).then(record)).catch(log)
  }

  /** Whatever of these calls is still unanswered never will be. */
  const end = (session: string, isOver: (call: PendingCall) => boolean, wasAborted = false): void => {
    const calls = sessions.get(session) ?? []
    const rest = calls.filter((call) => !isOver(call))
    if (rest.length > 0) sessions.set(session, rest)
    else sessions.delete(session)
    for (const call of calls.filter((each) => !rest.includes(each))) {
      if (wasAborted && call.attempts === 0) call.assembly?.aborted()
      if (wasAborted && call.event && isPartOfTurn(call)) observer.interrupted(session)
      settle(call)
    }
  }

  const assemble = (purpose: Purpose) => (event: AssemblyEvent) => {
    // Only side questions overlap.
    if (purpose !== "generate") end(event.sessionID, (call) => call.purpose === purpose)
    const question = purpose === "generate" ? event.messages.at(-1)?.content[0]?.text : undefined
    sessions.set(event.sessionID, [
      ...(sessions.get(event.sessionID) ?? []),
      { purpose, began: Date.now(), event, question, attempts: 0 },
    ])
    return observer.onHistory(event.sessionID, storedMessages(event.messages))
  }

  const send = (event: HttpEvent | FrameEvent): void => {
    wrapped ||= fetchIsWrapped()
    const calls = callsLike(event).filter(({ assembly }) => assembly)
    // A compaction's retry repeats none of the earlier hooks.
    const call = calls.find(({ attempts }) => attempts === 0) ?? calls.at(-1)
    if (!call) return
    settle(call)
    call.sending = event
    call.attempts++
  }

  return {
    prompt: ({ sessionID, messageID, prompt }) =>
      observer.onPrompt(sessionID, messageID, prompt.text, !prompt.files?.length),
    context: assemble("step"),
    title: assemble("title"),
    compaction: assemble("compaction"),
    generate: assemble("generate"),

    async "model.request"(event) {
      const call = callsLike(event).find((each) => each.event)
      if (!call?.event) return
      const system = call.event.system.map(({ text }) => text)
      const history = call.purpose === "title" ? undefined : finalHistory(call.event.messages, call.question)
      call.event = undefined
      const model = `${event.model.providerID}/${event.model.id}`
      if (!wireNames.get(model)) {
        const { data } = await context.model.list()
        wireNames.set(model, data.find(({ providerID, id }) => `${providerID}/${id}` === model)?.modelID)
      }
      const identity = { purpose: call.purpose, agent: event.agent, model, wire: wireNames.get(model) ?? null }
      call.assembly = await observer.assembled(event.sessionID, identity, system, history)
    },

    "http.request": send,
    "http.response"(event) {
      const calls = callsLike(event).filter(({ sending }) => sending)
      const call = calls.find(({ sending }) => (sending as HttpEvent).request === event.request) ?? calls[0]
      if (!call || !event.response) return
      settle(call, { status: event.response.status })
      if (event.response.ok && !isPartOfTurn(call)) end(event.sessionID, (each) => each === call)
    },

    "experimental.ws.send": send,
    "experimental.ws.receive"(event) {
      const call = callsLike(event).find(({ sending }) => sending)
      if (!call) return
      const { type, status, response } = JSON.parse(event.frame)
      if (response?.id || type === "error")
        settle(call, { status: type === "error" ? Number(status) || 500 : 200, id: response?.id })
    },

    event(event) {
      if (/^(model|provider|config)\./.test(event.type)) wireNames.clear()
      const { type, created, data: { sessionID, tokens } = {} } = event
      if (!sessionID) return
      if (tokens && (type === "session.step.ended" || type === "session.compaction.ended")) {
        const usage = { input: tokens.input, output: tokens.output, ...tokens.cache }
        recording = recording.then(() => observer.counted(sessionID, created, usage))
      }
      // Events come late, when the next turn may have begun.
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) {
        end(sessionID, (call) => isPartOfTurn(call) && call.began < created, type.endsWith("interrupted"))
      }
      if (type === "session.deleted") {
        end(sessionID, () => true, true)
        observer.forget(sessionID)
      }
    },

    async dispose() {
      untap()
      projects.delete(sessions)
      for (const session of sessions.keys()) end(session, () => true, true)
      await recording
    },
  }
}

function isPartOfTurn({ purpose }: PendingCall): boolean {
  return purpose === "step" || purpose === "compaction"
}

const bodies = new WeakMap<Request, Promise<Buffer>>()

function bodyOf(request: Request): Promise<Buffer> {
  const body = bodies.get(request) ?? request.clone().arrayBuffer().then(Buffer.from)
  bodies.set(request, body)
  return body
}

/** A request whose body another plugin has used up cannot be compared. Its own call then stays unseen. */
async function isSame(request: Request, { url, body }: Sent): Promise<boolean> {
  if (request.bodyUsed) return true
  const announced = await bodyOf(request)
  return request.url === url && announced.equals(typeof body === "string" ? Buffer.from(body) : body)
}
