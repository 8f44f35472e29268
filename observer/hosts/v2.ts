import type { Purpose } from "../../records/types.ts"
import type { Author } from "../../records/writer.ts"
import { fetchIsWrapped, tapFetch } from "../fetch.ts"
import { beginsWithError, isErrorEvent } from "../first-event.ts"
import { type Assembly, Observer, type Sent } from "../observer.ts"
import { isNative } from "../wire.ts"
import { priceOf, usageOf } from "./counts.ts"
import { finalHistory, observedHost, storedMessages } from "./v2-messages.ts"
import type {
  AssemblyEvent,
  FrameEvent,
  HttpEvent,
  ListedModel,
  ObservedContext,
  RequestEvent,
  SessionHooks,
} from "./v2-types.ts"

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
  /** Over a WebSocket, it takes the first telling event of an answer that has begun. */
  onFirstEvent?: (isError: boolean) => void
  attempts: number
}

/** The calls of all projects, since a session that has moved is known to two observers. */
const projects = new Set<Map<string, PendingCall[]>>()

export function observe(author: Author, context: ObservedContext): SessionHooks {
  const observer = new Observer(author, observedHost(context))
  const log = author.onError
  /** Hooks name a model by its key in the config. Its name on the wire and its price are in the host's long list. */
  const models = new Map<string, Pick<ListedModel, "modelID" | "cost">>()
  const sessions = new Map<string, PendingCall[]>()
  projects.add(sessions)
  // The host keeps the `fetch` that it finds at its first request, so a wrapper that was ever seen may still be in use.
  let wrapped = fetchIsWrapped()
  let recording: Promise<void> = Promise.resolve()

  // A plugin can answer a step with a request of its own, such as a fallback to another model, which no hook shows.
  const untap = tapFetch((session) => {
    if (session === null || !observer.knows(session)) return undefined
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

  /** Records the request in its final form. An HTTP answer's stream does not wait for that. */
  const settle = (call: PendingCall, answer?: { status: number; id?: string; isError: Promise<boolean> }): void => {
    const { sending, assembly } = call
    call.sending = undefined
    // A plugin that gives the response itself has taken the request out of our sight.
    if (!sending || !assembly || ("request" in sending && sending.response)) return
    const record = (sent: Sent): void => {
      const attempt = assembly.sent(sent)
      if (answer) attempt?.answered(answer.status, answer.id)
      else attempt?.failed()
      answer?.isError.then((isError) => isError && attempt?.erred(), log)
    }
    if ("frame" in sending) {
      record({ body: sending.frame, wrapped: !isNative(WebSocket) || !isNative(WebSocket.prototype.send) })
      return
    }
    // The copy is taken now, before another plugin can use the body up.
    const [{ url, headers }, body] = [sending.request, bodyOf(sending.request)]
    recording = recording
      .then(() => new Promise((next) => setImmediate(next)))
      .then(async () => record({ url, body: await body, headers, wrapped }))
      .catch(log)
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
      if (!models.get(model)?.modelID) {
        const { data } = await context.model.list()
        const { modelID, cost } = data.find(({ providerID, id }) => `${providerID}/${id}` === model) ?? {}
        models.set(model, { modelID, cost })
      }
      const { modelID = null, cost: [cost] = [] } = models.get(model) ?? {}
      const identity = { purpose: call.purpose, agent: event.agent, model, wire: modelID }
      call.assembly = await observer.assembled(event.sessionID, identity, system, history, priceOf(cost))
    },

    "http.request": send,
    "http.response"(event) {
      const calls = callsLike(event).filter(({ sending }) => sending)
      const call = calls.find(({ sending }) => (sending as HttpEvent).request === event.request) ?? calls[0]
      if (!call || !event.response) return
      settle(call, { status: event.response.status, isError: beginsWithError(event.response) })
      if (event.response.ok && !isPartOfTurn(call)) end(event.sessionID, (each) => each === call)
    },

    "experimental.ws.send": send,
    "experimental.ws.receive"(event) {
      const call = callsLike(event).find(({ sending, onFirstEvent }) => sending || onFirstEvent)
      if (!call) return
      const { type, status, response } = JSON.parse(event.frame)
      if (call.sending && (response?.id || type === "error")) {
        const isError = new Promise<boolean>((onFirstEvent) => Object.assign(call, { onFirstEvent }))
        settle(call, { status: type === "error" ? Number(status) || 500 : 200, id: response?.id, isError })
      }
      const isError = isErrorEvent(event.frame)
      if (isError === undefined) return
      call.onFirstEvent?.(isError)
      call.onFirstEvent = undefined
    },

    event(event) {
      if (/^(model|provider|config)\./.test(event.type)) models.clear()
      const { type, created, data: { sessionID, tokens, cost } = {} } = event
      if (!sessionID) return
      if (tokens && (type === "session.step.ended" || type === "session.compaction.ended")) {
        const purpose = type === "session.step.ended" ? "step" : "compaction"
        recording = recording.then(() => observer.counted(sessionID, created, usageOf(tokens), cost, purpose))
      }
      // Events come late, when the next turn may have begun.
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) {
        // A compaction may go on in the background, after a turn that succeeded.
        const isOver = (call: PendingCall): boolean =>
          type.endsWith("succeeded") ? call.purpose === "step" : isPartOfTurn(call)
        end(sessionID, (call) => isOver(call) && call.began < created, type.endsWith("interrupted"))
        recording = recording.then(() => {
          if (!sessions.get(sessionID)?.some(({ purpose }) => purpose === "step")) observer.onTurnEnd(sessionID)
        })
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
      observer.close()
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
