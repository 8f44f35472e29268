// The model, behind a relay that keeps each answer short and times it, and can script the steps that lead up to a question.
import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { existsSync, renameSync } from "node:fs"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { dirname, join } from "node:path"
import { json } from "node:stream/consumers"
import { chat } from "../../qualification/provider/formats/chat.ts"
import type { Conversation, ScriptedCall } from "../../qualification/provider/types.ts"
import { install, serve, startOllama } from "./ollama.ts"

export interface Endpoint {
  url: string
  /** For each call that the model answered, the milliseconds to its first token. */
  waits: number[]
  close(): Promise<void>
}

/** Gives the reply of a step that only sets a question up, or nothing for one that the model is to answer. */
export type Lead = (request: Conversation) => string | ScriptedCall | undefined

/** Eight bits make a small model five times as fast on a processor. */
async function serveFromHub(model: string): Promise<{ url: string; stop(): Promise<void> }> {
  const ollama = await startOllama(model)
  await ollama.stop()
  const [server, weights] = [install("llama-server", "llama.cpp=*=cpu*"), `${ollama.weights}.q8.gguf`]
  if (!existsSync(weights)) {
    execFileSync(join(dirname(server), "llama-quantize"), [ollama.weights, `${weights}.part`, "Q8_0"], {
      stdio: "pipe",
    })
    renameSync(`${weights}.part`, weights)
  }
  const flags = ["--host", "127.0.0.1", "--ctx-size", "8192", "--parallel", "1", "--cache-ram", "0", "--jinja"]
  const { url, stop } = await serve(
    server,
    (port) => ({ args: ["--model", weights, "--port", `${port}`, ...flags] }),
    "/health",
  )
  return { url: `${url}/v1`, stop }
}

/** `model` is a name on the hub, or `URL#NAME` for a server in OpenAI's chat format, whose key is in OPENAI_API_KEY. */
export async function openEndpoint(model: string, lead: Lead = () => undefined): Promise<Endpoint> {
  const [given, name = "local"] = /^https?:/.test(model) ? model.split("#") : []
  const upstream = given ? { url: given, stop: async () => {} } : await serveFromHub(model)
  const key = given && process.env.OPENAI_API_KEY
  const waits: number[] = []
  const relay = createServer(async (request, response) => {
    const {
      tools: _,
      tool_choice: _choice,
      max_completion_tokens: _most,
      ...body
    } = (await json(request)) as Record<string, unknown>
    const reply = lead(chat.read(body, ""))
    if (reply) {
      const [pieces, calls] = typeof reply === "string" ? [[reply], []] : [[], [{ ...reply, id: "call_1" }]]
      const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }
      response.writeHead(200, { "content-type": chat.contentType })
      return void response.end(chat.stream({ id: "1", model: name, pieces, calls, usage }).join(""))
    }
    const start = performance.now()
    const answer = await fetch(`${upstream.url}/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ ...body, model: name, temperature: 0, max_tokens: 32 }),
    })
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "" })
    let wait: number | undefined
    for await (const chunk of answer.body ?? []) {
      if (/"content":"[^"]/.test(Buffer.from(chunk).toString())) wait ??= performance.now() - start
      response.write(chunk)
    }
    waits.push(wait ?? performance.now() - start)
    response.end()
  })
  await once(relay.listen(0, "127.0.0.1"), "listening")
  return {
    url: `http://127.0.0.1:${(relay.address() as AddressInfo).port}/v1`,
    waits,
    async close() {
      relay.close().closeAllConnections()
      await upstream.stop()
    },
  }
}
