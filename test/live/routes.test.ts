// Routes with a format or an envelope of their own. The logins are stand-ins that send what the real plugins do.
import { once } from "node:events"
import { createServer } from "node:http"
import { text } from "node:stream/consumers"
import { afterAll, describe, expect, test } from "vitest"
import { anthropic } from "../../qualification/provider/formats/anthropic.ts"
import { chat } from "../../qualification/provider/formats/chat.ts"
import { responses } from "../../qualification/provider/formats/responses.ts"
import { LINES, occurrences, RULE, useStage, WAYBILL } from "../support/stage.ts"

const events = (...all) => all.map((each) => `data: ${JSON.stringify(each)}\n\n`).join("")
const usage = { input: 100, output: 1005, cacheRead: 0, cacheWrite: 0 }
const answerIn = (format) => format.stream({ id: "1", model: "m1", pieces: ["ok"], calls: [], usage }).join("")
const sealed = { type: "compaction", id: "cmp_1", encrypted_content: "sealed" }
const COMPACTED = events(
  { type: "response.created", response: { id: "2" } },
  { type: "response.output_item.done", output_index: 0, item: sealed },
  {
    type: "response.completed",
    response: { id: "2", status: "completed", output: [sealed], usage: { input_tokens: 100, output_tokens: 5 } },
  },
)
const tokens = { input_tokens: 100, output_tokens: 5 }
const ANSWERS = [
  [
    /language-model/,
    events(
      { type: "text-start", id: "1" },
      { type: "text-delta", id: "1", delta: "ok" },
      { type: "text-end", id: "1" },
      {
        type: "finish",
        finishReason: { unified: "stop" },
        usage: { inputTokens: { total: 100 }, outputTokens: { total: 5 } },
      },
    ),
  ],
  [
    /v2\/chat$/,
    events(
      { type: "message-start", id: "1" },
      { type: "content-start", index: 0, delta: { message: { content: { type: "text", text: "" } } } },
      { type: "content-delta", index: 0, delta: { message: { content: { text: "ok" } } } },
      { type: "content-end", index: 0 },
      { type: "message-end", delta: { finish_reason: "COMPLETE", usage: { billed_units: tokens, tokens } } },
    ),
  ],
  [
    /v1internal/,
    events({ candidates: [{ content: { role: "model", parts: [{ text: "ok" }] }, finishReason: "STOP" }] }),
  ],
  ...[responses, anthropic].map((format) => [format.path, answerIn(format)]),
  [/./, answerIn(chat).replace('"prompt_tokens_details"', '"completion_tokens_details":{"reasoning_tokens":1000},$&')],
]

const received = []
const server = createServer(async (request, response) => {
  received.push({ path: request.url, body: await text(request) })
  response
    .writeHead(200, { "content-type": "text/event-stream" })
    .end(
      received.at(-1).body.includes("compaction_trigger")
        ? COMPACTED
        : ANSWERS.find(([path]) => path.test(request.url.split("?")[0]))[1],
    )
})
await once(server.listen(0, "127.0.0.1"), "listening")
afterAll(() => void server.close().closeAllConnections())
const url = `http://127.0.0.1:${server.address().port}`

/** Rewrites a request by the first part of its path. */
const LOGIN = `
const REWRITES = {
  assist: (body) => ["/v1internal:streamGenerateContent?alt=sse", { project: "SECRET", model: "m1", request: body }],
  cloudflare: (query) => ["/v1/${"a".repeat(32)}/gate", [{ provider: "compat", endpoint: "chat/completions", headers: { authorization: "SECRET" }, query }]],
  vertex: (body) => ["/v1/publishers/mistralai/models/m1:streamRawPredict", body],
  moving: ({ messages: [system, first, ...rest], ...body }) =>
    ["/v1/chat/completions", { ...body, messages: [{ role: "user", content: system.content + "\\n" + JSON.stringify(first.content) }, ...rest] }],
}
function rewrite(from, body) {
  const [path, changed] = REWRITES[new URL(from).pathname.split("/")[1]]?.(JSON.parse(body)) ?? []
  return path && [new URL(path, from).href, JSON.stringify(changed)]
}
export default {
  id: "login",
  async server() {
    const beneath = globalThis.fetch
    globalThis.fetch = (from, init) => {
      const [to, body] = (typeof init?.body === "string" && rewrite(from, init.body)) || []
      return to ? beneath(to, { ...init, body }) : beneath(from, init)
    }
    return {}
  },
  async setup({ session }) {
    await session?.hook("http.request", async (event) => {
      const [to, body] = rewrite(event.request.url, await event.request.clone().text()) || []
      if (to) event.request = new Request(to, { method: "POST", headers: event.request.headers, body })
    })
  },
}`

const route = (path, npm = "@ai-sdk/openai-compatible", model = "m1") => ({
  npm,
  options: { baseURL: url + path, apiKey: "unused" },
  models: { [model]: { limit: { context: 200_000, output: 4000 } } },
})
const provider = {
  vercel: route("/v1/ai", "@ai-sdk/gateway", "a/m1"),
  cohere: route("/v2", "@ai-sdk/cohere"),
  assist: route("/assist", "@ai-sdk/google"),
  cloudflare: route("/cloudflare"),
  vertex: route("/vertex"),
  moving: route("/moving"),
  plain: route("/v1"),
}

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line, {
    plugins: [WAYBILL, { source: LOGIN }],
    config: { provider, enabled_providers: [...Object.keys(provider), "openai"] },
  })
  let directory
  async function turn(name) {
    directory ??= stage.project("app", RULE)
    received.length = 0
    const id = await stage.session(directory, "Hello", { model: `${name}/${Object.keys(provider[name].models)[0]}` })
    expect(received.map(({ body }) => occurrences(body, "never edit generated files"))).toEqual([1])
    return id
  }

  test.each([
    ["vercel", line === "v1" ? /language-model/ : /v1/],
    ["cohere", /v2\/chat$/],
    ["assist", /v1internal/],
    ["cloudflare", /gate$/],
    ["vertex", /streamRawPredict/],
  ])("%s is delivered, and no key of an envelope is kept", async (name, path) => {
    const id = await turn(name)
    expect(received[0].path).toMatch(path)
    await expect.poll(() => stage.verdicts(directory, id)).toEqual(["delivered"])
    const { stdout } = await stage.waybill(directory, "show", id, "1", "--raw")
    expect([stdout.includes("generated files"), stdout.includes("SECRET")]).toEqual([true, false])
  })

  test("a login that moves the system text gives `relocated`, with nothing lost, and can be accepted", async () => {
    const id = await turn("moving")
    await expect
      .poll(async () => (await stage.audit(directory, id)).calls)
      .toMatchObject([{ verdict: "relocated", lost: [] }])
    const audit = (...flags) => stage.waybill(directory, "audit", id, "--records-only", ...flags)
    expect(await audit()).toMatchObject({ code: 3, stdout: expect.stringContaining("--accept relocated") })
    expect((await audit("--accept", "relocated", "--accept", "assembled")).code).toBe(0)
  })

  test.runIf(line === "v2")("a compaction by the provider itself is no phantom call", async () => {
    const providers = {
      openai: {
        settings: { baseURL: `${url}/v1`, transport: "http" },
        models: { m1: { settings: { compaction: { type: "native" } } } },
      },
    }
    const own = stage.project("native", { ...RULE, "opencode.json": JSON.stringify({ providers }) })
    const id = await stage.session(own, "Hello", { model: "openai/m1" })
    await stage.server.compact(id)
    expect(received.at(-1).body).toContain("compaction_trigger")
    await stage.server.prompt(id, "Go on")
    await expect
      .poll(() => stage.verdicts(own, id, { recordsOnly: false }), { timeout: 20_000 })
      .toEqual(Array(3).fill("delivered"))
  })

  test("reasoning counts as output", async () => {
    const id = await turn("plain")
    await expect.poll(async () => (await stage.audit(directory, id)).calls[0]?.usage?.output).toBe(1005)
  })
})
