// Stand-ins that call the plugin's hooks in each host's order and shapes. The live tests keep them honest.
import { join } from "node:path"
import { onTestFinished, vi } from "vitest"
import { auditWorktree } from "../../audit/worktree-audit.ts"
import { scratch } from "./command.ts"

const URL = "http://127.0.0.1/v1/chat/completions"
const MODEL = { providerID: "chat", id: "m1", modelID: "m1", api: { id: "m1" }, limit: { context: 200_000 } }

// It opens no socket, and it is not native, so the best verdict here is `assembled`.
globalThis.fetch = async () => new Response("{}")

/** A history is a list of `{ id, prompt }`, `{ id, summary }` and `{ id, tool, input, result }`. Gives the chat messages that were sent. */
async function startV1(plugin, directory, world) {
  const toStored =
    (sessionID) =>
    ({ id, prompt, summary, tool, input, result }) => ({
      info: {
        id,
        sessionID,
        role: tool ? "assistant" : "user",
        agent: "build",
        model: { providerID: "chat", modelID: "m1" },
        time: { created: 0 },
      },
      parts: [
        tool
          ? {
              type: "tool",
              tool,
              callID: `call_${id}`,
              state: { status: "completed", input, output: result, time: {} },
            }
          : summary
            ? { type: "compaction", text: summary }
            : { type: "text", text: prompt },
      ],
    })
  const client = world.client ?? {
    session: {
      get: async ({ path }) => ({ data: { parentID: await world.parentOf(path.id) }, response: { status: 200 } }),
      messages: async ({ path }) => ({ data: world.stored.map(toStored(path.id)) }),
    },
    app: { agents: async () => ({ data: [{ name: "title", prompt: "You are a title generator." }] }) },
    tui: { showToast: async ({ body }) => world.notices.push(body.message) },
  }
  const hooks = await plugin.server({ client, directory }, world.options)
  return {
    client,
    close: () => hooks.dispose?.(),
    prompt: (sessionID, id, text) =>
      hooks["chat.message"]?.({ sessionID }, { message: { id }, parts: [{ type: "text", text }] }),
    async call(sessionID, history, agent) {
      const messages = history.map(toStored(sessionID))
      if (agent !== "title") await hooks["experimental.chat.messages.transform"]?.({}, { messages })
      messages.splice(0, messages.length, ...messages.filter(({ info }) => !world.dropped.includes(info.id)))
      const system = [agent === "title" ? "You are a title generator." : `${world.system}\n<env>\n</env>`]
      await hooks["experimental.chat.system.transform"]?.({ sessionID, model: MODEL }, { system })
      await hooks["chat.params"]?.({ sessionID, agent, model: MODEL }, {})
      const sent = messages.map(({ parts }) =>
        parts[0].type === "tool"
          ? { role: "tool", tool_call_id: parts[0].callID, content: parts[0].state.output }
          : { role: "user", content: parts.map(({ text }) => text).join("") },
      )
      const body = { model: "m1", messages: [{ role: "system", content: system.join("\n") }, ...world.onWire(sent)] }
      await fetch(URL, { method: "POST", headers: { "x-opencode-session-id": sessionID }, body: JSON.stringify(body) })
      return body.messages
    },
    async beforeTool(sessionID, tool, args) {
      await hooks["tool.execute.before"]({ sessionID, tool, callID: "call" }, { args })
      return args
    },
    afterTool: (sessionID, tool, args) => hooks["tool.execute.after"]({ sessionID, tool, callID: "call", args }, {}),
  }
}

async function startV2(plugin, directory, world) {
  const hooks = {}
  const hook = async (name, each) => Object.assign(hooks, { [name]: each })
  const close = await plugin.setup({
    app: { version: "2.2.5" },
    location: { directory },
    options: world.options,
    model: { list: async () => ({ data: [MODEL] }) },
    rpc: { register: async () => ({ events: { emit: async (_, { message }) => world.notices.push(message) } }) },
    tool: { hook, transform: async () => {} },
    session: {
      hook,
      get: async ({ sessionID }) => ({ parentID: await world.parentOf(sessionID) }),
      context: async () => world.stored.map((each) => ({ ...each, type: "assistant" })),
    },
    event: { subscribe: () => [] },
  })
  const toContext = ({ id, summary, prompt = `<conversation-checkpoint>${summary}`, tool, input, result }) =>
    tool
      ? [
          { id, role: "assistant", content: [{ type: "tool-call", id: `call_${id}`, name: tool, input }] },
          {
            role: "tool",
            content: [{ type: "tool-result", id: `call_${id}`, result: { type: "text", value: result } }],
          },
        ]
      : { id, role: "user", metadata: {}, content: [{ type: "text", text: prompt }] }
  return {
    close,
    prompt: (sessionID, messageID, text) => hooks.prompt?.({ sessionID, messageID, prompt: { text } }),
    async call(sessionID, history, agent) {
      const call = { sessionID, agent, model: MODEL, kind: agent === "title" ? agent : "primary" }
      const event = { ...call, system: [{ type: "text", text: world.system }], messages: history.flatMap(toContext) }
      await hooks[agent === "title" ? agent : "context"]?.(event)
      const goes = ({ id, content }) => !world.dropped.some((each) => each === id || `call_${each}` === content[0].id)
      event.messages = event.messages.filter(goes)
      await hooks["model.request"]?.(call)
      const sent = event.messages
        .filter(({ role }) => role !== "assistant")
        .map(({ role, content }) =>
          role === "tool"
            ? { role, tool_call_id: content[0].id, content: content[0].result.value }
            : { role, content: content.map(({ text }) => text).join("") },
        )
      const messages = [
        { role: "system", content: event.system.map(({ text }) => text).join("\n") },
        ...world.onWire(sent),
      ]
      const request = new Request(URL, { method: "POST", body: JSON.stringify({ model: "m1", messages }) })
      await hooks["http.request"]?.({ ...call, request })
      await hooks["http.response"]?.({ ...call, request, response: new Response("{}") })
      return messages
    },
    async beforeTool(sessionID, tool, input) {
      const event = { sessionID, tool, id: "call", input }
      await hooks["execute.before"](event)
      return event.input
    },
    afterTool: (sessionID, tool, input) => hooks["execute.after"]({ sessionID, tool, id: "call", input, result: {} }),
  }
}

/** A project with the plugin loaded, in a home of its own. */
export async function standIn(
  line,
  files,
  { home = scratch(), directory = scratch({ ".git/HEAD": "", ...files }), ...given } = {},
) {
  const env = {
    HOME: home,
    XDG_STATE_HOME: join(home, "state"),
    XDG_CONFIG_HOME: join(home, "config"),
    XDG_CACHE_HOME: join(home, "cache"),
  }
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  const world = {
    options: {},
    system: "You are an agent.",
    stored: [],
    notices: [],
    parentOf: () => undefined,
    /** The ids of the messages that a later plugin takes out. */
    dropped: [],
    /** What a later plugin makes of the chat messages. */
    onWire: (messages) => messages,
    ...given,
  }
  const { default: plugin } = await import("../../plugin/server.ts")
  const host = await (line === "v1" ? startV1 : startV2)(plugin, directory, world)
  onTestFinished(host.close)
  return {
    ...host,
    home,
    directory,
    world,
    /** The host's store holds the history, unless the test says what it holds. */
    call(history, { session = "ses", agent = "build", stored = history } = {}) {
      world.stored = stored
      // Each call has an async context of its own, as in the host.
      return new Promise((resolve) => setImmediate(() => resolve(host.call(session, history, agent))))
    },
    async receipts(session = "ses") {
      // V2's observer records each request a turn of the event loop after the one before.
      for (let turn = 0; turn < 100; turn++) await new Promise(setImmediate)
      return (await auditWorktree({ directory, env, session, recordsOnly: true })).calls
    },
  }
}
