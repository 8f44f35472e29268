import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import zlib from "node:zlib"
import { type WebSocket, WebSocketServer } from "ws"
import { createBackend } from "./backend.ts"
import { anthropic } from "./formats/anthropic.ts"
import { bedrock } from "./formats/bedrock.ts"
import { chat } from "./formats/chat.ts"
import { google } from "./formats/google.ts"
import { responseEvents, responses } from "./formats/responses.ts"
import type { ProviderRequest, Script } from "./types.ts"

export { conversations } from "./conversations.ts"
export type { ProviderRequest, Script, ScriptedCall } from "./types.ts"

export interface Provider {
  url: string
  /** Every model request, in order of arrival. */
  requests: ProviderRequest[]
  /** Whatever else was asked of it, and refused. A sandbox sends all its downloads here. */
  strays: string[]
  close(): Promise<void>
}

const FORMATS = [chat, responses, anthropic, google, bedrock]

type Decoder = (bytes: Buffer) => Buffer
const DECODERS: Record<string, Decoder | undefined> = {
  identity: (bytes) => bytes,
  gzip: zlib.gunzipSync,
  deflate: zlib.inflateSync,
  br: zlib.brotliDecompressSync,
  // Node has it from 22.15.
  zstd: (zlib as { zstdDecompressSync?: Decoder }).zstdDecompressSync,
}

const pathOf = (request: IncomingMessage): string => request.url?.split("?")[0] ?? ""

async function pace<Chunk>(chunks: Chunk[], delay: number, send: (chunk: Chunk) => void): Promise<void> {
  for (const [at, chunk] of chunks.entries()) {
    if (delay > 0 && at > 0) await sleep(delay, undefined, { ref: false })
    send(chunk)
  }
}

/** A model provider on loopback that answers as `script` says. */
export async function startProvider({ script = () => undefined }: { script?: Script } = {}): Promise<Provider> {
  const { requests, decide } = createBackend(script)
  const strays: string[] = []

  async function overHttp(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = pathOf(request)
    const format = FORMATS.find((format) => format.path.test(path))
    if (!format || request.method !== "POST") {
      strays.push(`${request.method} ${path}`)
      return void response.writeHead(404).end()
    }
    const encoding = request.headers["content-encoding"] ?? "identity"
    const decode = DECODERS[encoding]
    if (!decode) throw new Error(`This Node cannot decode ${encoding}.`)
    const raw = decode(await buffer(request)).toString()

    const outcome = await decide({ format, transport: "http", path, headers: request.headers, raw })
    if (outcome.kind === "drop") response.destroy()
    if (outcome.kind === "error") {
      const { status, error } = outcome
      const json = JSON.stringify({ type: "error", message: error.message, error })
      const [type, body] =
        status === 200 ? [format.contentType, `event: error\ndata: ${json}\n\n`] : ["application/json", json]
      response.writeHead(status, { "content-type": type, "retry-after-ms": "1" }).end(body)
    }
    if (outcome.kind === "answer") {
      response.writeHead(200, { "content-type": format.contentType })
      await pace(format.stream(outcome.answer), outcome.chunkDelay, (chunk) => response.write(chunk))
      response.end()
    }
  }

  async function overWebSocket(socket: WebSocket, upgrade: IncomingMessage, raw: string): Promise<void> {
    const { headers } = upgrade
    const send = (event: object): void => socket.send(JSON.stringify(event))
    const outcome = await decide({ format: responses, transport: "websocket", path: pathOf(upgrade), headers, raw })
    if (outcome.kind === "drop") socket.terminate()
    if (outcome.kind === "error") {
      if (outcome.status === 200) send({ type: "response.created", response: { id: "resp_failed" } })
      send({ type: "error", status: outcome.status, error: outcome.error, headers: { "retry-after-ms": "1" } })
    }
    if (outcome.kind === "answer") await pace(responseEvents(outcome.answer), outcome.chunkDelay, send)
  }

  const server = createServer((request, response) =>
    overHttp(request, response).catch((error) => {
      strays.push(`${request.method} ${pathOf(request)}: ${error}`)
      response.writeHead(400).end(String(error))
    }),
  )
  // An idle connection closed by us just as the host reuses it would show as a retry that nobody scripted.
  server.keepAliveTimeout = 0
  server.on("connect", (request, socket) => {
    strays.push(`CONNECT ${request.url}`)
    socket.on("error", () => socket.destroy()).end("HTTP/1.1 403 Forbidden\r\n\r\n", () => socket.destroy())
  })
  const sockets = new WebSocketServer({ server })
  sockets.on("connection", (socket, upgrade) => {
    socket.on("message", (data) => overWebSocket(socket, upgrade, data.toString()))
    socket.on("error", () => socket.terminate())
  })
  await once(server.listen(0, "127.0.0.1"), "listening")

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    strays,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve())
        server.closeAllConnections()
        for (const socket of sockets.clients) socket.terminate()
      }),
  }
}
