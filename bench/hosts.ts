// Stand-ins that call the plugin's hooks in each host's order, so that the hooks can be timed apart from the host.
import plugin from "../plugin/server.ts"
import { bodyOf, type Session } from "./standard-session.ts"

export const URL = "http://127.0.0.1/v1/messages"
const MODEL = { providerID: "anthropic", id: "m1", modelID: "m1", api: { id: "m1" }, limit: { context: 200_000 } }
const tokensOf = ({ length }: { length: number }) => ({
  input: 12,
  output: 250,
  reasoning: 0,
  cache: { read: length >> 2, write: 700 },
})

/** Gives the milliseconds until all work on the call was done. */
export type Caller = (session: string, script: Session, taken: number) => Promise<number>

/** Answers at once and never opens a socket. */
export const provider = async () => new Response("data: {}\n\n", { headers: { "content-type": "text/event-stream" } })

const nextTurn = () => new Promise((resolve) => setImmediate(resolve))

/** The script with its tools' results as the hooks left them, supplements included. */
function withResults(script: Session, results: readonly string[]): Session {
  return { ...script, steps: results.map((result, at) => ({ ...script.steps[at], result })) }
}

/** A clock that stops while the stand-in does the host's own work. */
function stopwatch() {
  let start = performance.now()
  return {
    read: () => performance.now() - start,
    apart<Result>(work: () => Result): Result {
      const before = performance.now()
      const result = work()
      start += performance.now() - before
      return result
    },
  }
}

/** With no hooks this times `send` alone, which is how a recorder that wraps `fetch` is measured. */
export function callerOfV1(hooks, send: typeof fetch): Caller {
  return async (sessionID, script, taken) => {
    const prompt = {
      info: {
        id: "prompt",
        role: "user",
        sessionID,
        agent: "build",
        model: { providerID: "anthropic", modelID: "m1" },
        time: { created: 0 },
      },
      parts: [{ type: "text", text: "Review the code." }],
    }
    const steps = script.steps.slice(0, taken).map(({ reply, path, result }, at) => ({
      info: { id: `msg_${at}`, role: "assistant", sessionID },
      parts: [
        { type: "text", text: reply },
        {
          type: "tool",
          tool: "read",
          callID: `call_${at}`,
          state: { time: {}, status: "completed", input: { filePath: path }, output: result },
        },
      ],
    }))
    const [system, messages] = [[script.system], [prompt, ...steps]]
    const clock = stopwatch()
    await hooks["experimental.chat.messages.transform"]?.({}, { messages })
    await hooks["experimental.chat.system.transform"]?.({ sessionID, model: MODEL }, { system })
    await hooks["chat.params"]?.({ sessionID, agent: "build", model: MODEL }, {})
    const body = clock.apart(() =>
      bodyOf(
        withResults(
          script,
          messages.slice(1).map(({ parts }) => parts[1].state.output),
        ),
        system,
        taken,
      ),
    )
    const response = await send(URL, { method: "POST", headers: { "x-opencode-session-id": sessionID }, body })
    await response.text()
    await nextTurn()
    await hooks.event?.({
      event: {
        type: "message.part.updated",
        properties: { part: { type: "step-finish", sessionID, tokens: tokensOf(body) } },
      },
    })
    return clock.read()
  }
}

/** Gives the milliseconds that the hooks of one of V1's tool calls took. */
export async function useTool(
  hooks,
  sessionID: string,
  tool: string,
  args: object,
  effect: () => void,
): Promise<number> {
  const clock = stopwatch()
  await hooks["tool.execute.before"]({ sessionID, tool, callID: "call" }, { args })
  clock.apart(effect)
  await hooks["tool.execute.after"]({ sessionID, tool, callID: "call", args }, {})
  return clock.read()
}

export function startV1(directory: string, options = {}) {
  const client = {
    session: { get: async () => ({ data: {}, response: { status: 200 } }) },
    tui: { showToast: async () => {} },
  }
  return plugin.server({ client, directory }, options)
}

export async function startV2(directory: string | undefined, options = {}): Promise<Caller> {
  const hooks = {}
  let emit = (_: object): void => {}
  const context = {
    app: { version: "2" },
    location: { directory },
    options,
    model: { list: async () => ({ data: [MODEL] }) },
    rpc: { register: async () => ({ events: { emit: async () => {} } }) },
    tool: { hook: async () => {}, transform: async () => {} },
    command: { transform: async () => {} },
    session: {
      get: async () => ({}),
      hook: async (name: string, hook: unknown) => Object.assign(hooks, { [name]: hook }),
    },
    event: {
      async *subscribe() {
        for (;;) yield await new Promise((resolve) => (emit = resolve))
      },
    },
  }
  if (directory) await plugin.setup(context)
  const send = directory ? globalThis.fetch : provider

  return async (sessionID, script, taken) => {
    const steps = script.steps.slice(0, taken).flatMap(({ reply, path, result }, at) => [
      {
        id: `msg_${at}`,
        role: "assistant",
        content: [
          { type: "text", text: reply },
          { type: "tool-call", name: "read", input: { path } },
        ],
      },
      { role: "tool", content: [{ type: "tool-result", result: { type: "text", value: result } }] },
    ])
    const messages = [
      { id: "prompt", role: "user", metadata: {}, content: [{ type: "text", text: "Review the code." }] },
      ...steps,
    ]
    const call = { sessionID, agent: "build", model: MODEL, kind: "primary" }
    const assembly = { ...call, system: [{ type: "text", text: script.system }], messages, tools: {} }
    const clock = stopwatch()
    await hooks.context?.(assembly)
    await hooks["model.request"]?.(call)
    const system = assembly.system.map(({ text }) => text)
    const body = clock.apart(() => {
      const results = assembly.messages.flatMap(({ content }) => content[0].result?.value ?? [])
      return Buffer.from(bodyOf(withResults(script, results), system, taken))
    })
    const request = clock.apart(() => new Request(URL, { method: "POST", body }))
    await hooks["http.request"]?.({ ...call, request })
    const response = await send(URL, { method: "POST", headers: { "x-opencode-session-id": sessionID }, body })
    await hooks["http.response"]?.({ ...call, request, response })
    await response.text()
    emit({ type: "session.step.ended", created: Date.now() + 1, data: { sessionID, tokens: tokensOf(body) } })
    await nextTurn()
    await nextTurn()
    return clock.read()
  }
}
