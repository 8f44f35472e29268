import { Observer } from "../../observer/observer.ts"
import { reconcile } from "../../reconcile/reconcile.ts"
import { readSession } from "../../records/reader.ts"
import { JournalWriter } from "../../records/writer.ts"
import { toBlock } from "../../transport/block.ts"

export const RULES = ["Use tabs.", "Never edit generated files."]
export const BLOCK = toBlock(RULES.join("\n"))

/** A request in each format, as the hosts write it. `history` is a list of `[role, text]`. */
export const BODIES = {
  chat: (system, history, model) => ({
    url: "/v1/chat/completions",
    body: { model, messages: [["system", system], ...history].map(([role, content]) => ({ role, content })) },
  }),
  responses: (system, history, model) => ({
    url: "/v1/responses",
    body: {
      model,
      instructions: system,
      input: history.map(([role, text]) =>
        role === "tool"
          ? { type: "function_call_output", output: text }
          : { role, content: [{ type: "input_text", text }] },
      ),
    },
  }),
  anthropic: (system, history, model) => ({
    url: "/v1/messages",
    body: {
      model,
      system: [{ type: "text", text: system }],
      messages: history.map(([role, text]) =>
        role === "tool"
          ? { role: "user", content: [{ type: "tool_result", content: text }] }
          : { role, content: [{ type: "text", text }] },
      ),
    },
  }),
  google: (system, history, model) => ({
    url: `/v1beta/models/${model}:streamGenerateContent?alt=sse`,
    body: {
      contents: history.map(([role, text]) => ({
        role: role === "assistant" ? "model" : "user",
        parts: [role === "tool" ? { functionResponse: { name: "read", response: { content: text } } } : { text }],
      })),
      systemInstruction: { parts: [{ text: system }] },
    },
  }),
  bedrock: (system, history, model) => ({
    url: `/model/${encodeURIComponent(model)}/converse-stream`,
    body: {
      system: [{ text: system }, { cachePoint: { type: "default" } }],
      messages: history.map(([role, text]) =>
        role === "tool"
          ? { role: "user", content: [{ toolResult: { content: [{ text }] } }] }
          : { role, content: [{ text }] },
      ),
    },
  }),
}

export function authorOf(folder, writer, { line = "v1", worktree = "/project", onError = undefined } = {}) {
  const rethrow = (error) => {
    throw error
  }
  return {
    folder,
    writer,
    worktree,
    host: { line, version: "1.0.0", binary: "opencode" },
    plugin: "0.0.0",
    onError: onError ?? rethrow,
  }
}

/** Writes one session's records through the real writers. Each call is a good one, but for what it is told. */
export function recording(folder, { session = "ses_a", parent = undefined, ...author } = {}) {
  const injector = new JournalWriter(authorOf(folder, "injector", author), session, parent)
  /** The host's store, by message id. */
  const store = new Map()
  const host = { parentOf: async (id) => (id === session ? parent : undefined), stored: async () => store }
  const observer = new Observer(authorOf(folder, "observer", author), host)

  /** Puts a message into the host's store, and shows it to the observer. */
  function stored(role, text) {
    const id = `msg_${store.size}`
    store.set(id, text)
    return observer.onHistory(session, [{ id, read: () => [{ role, text }] }])
  }

  function dispatch({ purpose = "step", block = BLOCK, agent = "build", wire = "m1", refused = undefined } = {}) {
    const items = RULES.filter((rule) => block.includes(rule)).map((rule, at) => {
      return { name: `rule-${at}.md`, form: "full", start: block.indexOf(rule), end: block.indexOf(rule) + rule.length }
    })
    const trace = items.map(({ name }) => ({
      id: `${name}#full`,
      decision: "admitted",
      reason: "earned",
      detail: null,
      cost: 5,
    }))
    const record = {
      block: refused ? "" : block,
      tokens: 100,
      budget: 8000,
      items,
      blocking: refused ? ["big.md"] : [],
      trace,
    }
    const bundle = injector.text("bundle", Buffer.from(JSON.stringify(record)))
    injector.append({ type: "dispatch", at: Date.now(), purpose, agent, model: "mock/m1", wire, bundle, refused })
  }

  async function call(given = {}) {
    const { purpose = "step", block = BLOCK, format = "chat", history = [["user", "hello"]], model = "m1" } = given
    const { hook = purpose === "title" ? "Make a title." : `You are an agent.\n\n${block}`, system = hook } = given
    if (given.dispatch !== false && purpose !== "title") dispatch({ purpose, block, ...given.dispatch })
    const identity = { purpose, agent: purpose === "title" ? "title" : "build", model: "mock/m1", wire: "m1" }
    const assembly = await observer.assembled(session, identity, [hook])
    if (given.seen === false) return assembly
    const { url, body } = BODIES[format](system, history, model)
    const raw = given.raw ?? JSON.stringify({ ...body, ...given.extra })
    const attempt = assembly.sent({
      url: given.frame ? undefined : `http://127.0.0.1${url}`,
      body: raw,
      wrapped: given.wrapped,
    })
    if (given.status === "failed") attempt.failed()
    else if (given.status !== "none") attempt.answered(given.status ?? 200, given.frame)
    return assembly
  }

  return {
    injector,
    observer,
    dispatch,
    stored,
    call,
    audit: (options = {}) => reconcile([readSession(folder, session)], options),
  }
}
