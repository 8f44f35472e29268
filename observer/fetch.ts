import { beginsWithError } from "./first-event.ts"
import type { Attempt, Sent } from "./observer.ts"
import { isNative } from "./wire.ts"

type Recorder = (request: Sent) => Attempt | undefined | Promise<Attempt | undefined>

/** Asked at once, in the request's own async context. It returns a recorder if the request is its to record. */
export type Tap = (session: string | null, url: string) => Recorder | undefined

// One server has an observer for each project, and one `fetch` for all.
const taps = new Set<Tap>()
let isTapped = false

// Shared by all copies of Waybill in a process: each of their wrappers, and whether foreign code lies beneath it.
const shared = globalThis as { [key: symbol]: WeakMap<object, boolean> | undefined }
const WRAPPERS = Symbol.for("waybill.wrappers")
const wrappers = shared[WRAPPERS] ?? new WeakMap<object, boolean>()
shared[WRAPPERS] = wrappers

/** Whether code that is neither the runtime's nor ours can change a request given to today's `fetch`. */
export function fetchIsWrapped(): boolean {
  return wrappers.get(globalThis.fetch) ?? !isNative(globalThis.fetch)
}

/** Watches `fetch` for requests that post something, until the returned function is called. */
export function tapFetch(tap: Tap, onError: (error: unknown) => void): () => void {
  if (!isTapped) wrapFetch(onError)
  isTapped = true
  taps.add(tap)
  return () => void taps.delete(tap)
}

/** The caller gets the very promise that the real `fetch` returned, for the very arguments it gave. */
function wrapFetch(onError: (error: unknown) => void): void {
  const beneath = globalThis.fetch
  const wrapped = fetchIsWrapped()
  const tapped: typeof fetch = (...args) => {
    const [input, init] = args
    let record: (() => Promise<Attempt | undefined>) | undefined
    try {
      record = prepare(input, init, wrapped)
    } catch (error) {
      onError(error)
    }
    // The request leaves first, and is recorded while the provider works on it.
    const response = beneath(...args)
    if (record) follow(record(), response).catch(onError)
    return response
  }
  wrappers.set(tapped, wrapped)
  globalThis.fetch = Object.assign(tapped, beneath)
}

async function follow(recording: Promise<Attempt | undefined>, response: Promise<Response>): Promise<void> {
  // Before anything is awaited, so that this sees the answer before the caller does.
  const isError = response.then(beginsWithError).catch(() => false)
  const attempt = await recording
  if (!attempt) return
  await response.then(({ status }) => attempt.answered(status), attempt.failed)
  if (await isError) attempt.erred()
}

function prepare(
  input: string | URL | Request,
  init: RequestInit | undefined,
  wrapped: boolean,
): (() => Promise<Attempt | undefined>) | undefined {
  const request = input instanceof Request ? input : undefined
  if ((init?.method ?? request?.method)?.toUpperCase() !== "POST") return undefined
  const headers = new Headers(init?.headers ?? request?.headers)
  const url = request?.url ?? String(input)
  // Before 1.19 the host sent only the second.
  const session = headers.get("x-opencode-session-id") ?? headers.get("x-session-id")
  const recorder = [...taps].map((tap) => tap(session, url)).find(Boolean)
  const given = init?.body
  // Reading a stream would take it from the provider, so such a request stays unseen.
  if (!recorder || (given && typeof given === "object" && Symbol.asyncIterator in given)) return undefined
  const held =
    typeof given === "string" || given instanceof Uint8Array ? given : given ? new Response(given) : request?.clone()
  if (held === undefined) return undefined
  return async () => {
    const body =
      typeof held === "string" || held instanceof Uint8Array ? held : new Uint8Array(await held.arrayBuffer())
    return recorder({ url, body, headers, wrapped })
  }
}
