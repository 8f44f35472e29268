import { once } from "node:events"
import { brotliCompressSync, gzipSync } from "node:zlib"
import { expect, onTestFinished, test } from "vitest"
import WebSocket from "ws"
import { conversations, startProvider } from "../../qualification/provider/index.ts"

async function start(script) {
  const provider = await startProvider({ script })
  onTestFinished(provider.close)
  const send = (path, body, headers) => fetch(provider.url + path, { method: "POST", body, headers })
  return { ...provider, send, post: (path, body, headers) => send(path, JSON.stringify(body), headers) }
}

const user = (content) => ({ role: "user", content })
const system = (content) => ({ role: "system", content })
const CHAT = "/v1/chat/completions"

// The path, the list's key, a call and its result.
const PAIRS = {
  chat: [
    CHAT,
    "messages",
    { role: "assistant", tool_calls: [{ id: "c", function: { name: "read", arguments: "{}" } }] },
    { role: "tool", tool_call_id: "c", content: "found" },
  ],
  responses: [
    "/v1/responses",
    "input",
    { type: "function_call", call_id: "c", name: "read", arguments: "{}" },
    { type: "function_call_output", call_id: "c", output: "found" },
  ],
  anthropic: [
    "/v1/messages",
    "messages",
    { role: "assistant", content: [{ type: "tool_use", id: "c", name: "read", input: {} }] },
    user([{ type: "tool_result", tool_use_id: "c", content: "found" }]),
  ],
  google: [
    "/v1/models/m:streamGenerateContent",
    "contents",
    { role: "model", parts: [{ functionCall: { name: "read" } }] },
    { role: "user", parts: [{ functionResponse: { name: "read", response: { content: "found" } } }] },
  ],
  bedrock: [
    "/model/m/converse-stream",
    "messages",
    { role: "assistant", content: [{ toolUse: { toolUseId: "c", name: "read", input: {} } }] },
    user([{ toolResult: { toolUseId: "c", content: [{ text: "found" }] } }]),
  ],
}

test.each(Object.entries(PAIRS))(
  "%s accepts a tool call only with its result",
  async (format, [path, key, call, result]) => {
    const { post, requests } = await start()
    const statuses = []
    for (const list of [[call, result], [call], [result], [result, call], [call, result, result]]) {
      statuses.push((await post(path, { model: "m", [key]: list })).status)
    }
    expect(statuses).toEqual([200, 400, 400, 400, 400])
    expect(requests.map(({ status }) => status)).toEqual(statuses)
    expect(requests[0]).toMatchObject({
      format,
      model: "m",
      messages: [{ role: "assistant" }, { role: "tool", text: "found" }],
    })
  },
)

test("chat takes one system message, at the start", async () => {
  const { post, requests } = await start()
  await post(CHAT, { model: "m", messages: [system("a"), user("b")] })
  await post(CHAT, { model: "m", messages: [system("a"), system("b"), user("c")] })
  await post(CHAT, { model: "m", messages: [system("a"), user("b"), system("c")] })
  expect(requests.map(({ status }) => status)).toEqual([200, 400, 400])
})

test("logs the exact text of a compressed body, and of one it cannot read", async () => {
  const { send, requests } = await start()
  const raw = '{ "model":"m",\r\n"messages":[{"role":"user","content":"\\u00e9 🌲"}] }'
  await send(CHAT, gzipSync(raw), { "content-encoding": "gzip" })
  await send(CHAT, brotliCompressSync(raw), { "content-encoding": "br" })
  await send(CHAT, "{ torn")
  expect(requests).toMatchObject([
    { raw, status: 200 },
    { raw, status: 200 },
    { raw: "{ torn", status: 400 },
  ])
})

test("a WebSocket continuation is logged with its chain, and refused without one", async () => {
  const { url, requests } = await start(() => "reply")
  const socket = new WebSocket(`${url.replace("http", "ws")}/v1/responses`)
  await once(socket, "open")
  async function ask(text, previous_response_id) {
    socket.send(JSON.stringify({ type: "response.create", model: "m", input: [user(text)], previous_response_id }))
    return JSON.parse((await once(socket, "message"))[0])
  }
  const { response } = await ask("one")
  await ask("two", response.id)
  await ask("three", "unknown")
  await expect.poll(() => requests.map(({ status }) => status)).toEqual([200, 200, 400])
  expect(requests[1].messages.map(({ text }) => text)).toEqual(["one", "reply", "two"])
})

test("each session has its own place in a conversation", async () => {
  const { post } = await start(conversations({ task: ["alpha", "beta"], "task two": ["gamma"] }))
  const said = []
  for (const [session, prompt] of [
    ["a", "task"],
    ["b", "task"],
    ["a", "task"],
    ["a", "task"],
    ["a", "task two"],
  ]) {
    const response = await post(CHAT, { model: "m", messages: [user(prompt)] }, { "x-opencode-session-id": session })
    said.push(/"content":"(\w+)"/.exec(await response.text())[1])
  }
  expect(said).toEqual(["alpha", "alpha", "beta", "ok", "gamma"])
})

test("anything but a model request is a stray", async () => {
  const { url, strays } = await start()
  expect((await fetch(`${url}/some-package`)).status).toBe(404)
  expect(strays).toEqual(["GET /some-package"])
})
