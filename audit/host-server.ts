import { randomUUID } from "node:crypto"
import { once } from "node:events"
import http, { type IncomingMessage } from "node:http"
import { type AddressInfo, createServer } from "node:net"
import { text } from "node:stream/consumers"
import { withForks } from "../workspace/opencode/forks.ts"
import { type ProcessOptions, startProcess } from "../workspace/process.ts"

/** A running server's HTTP API. It gives the JSON answer. If that has an error status, the `cause` is an `HttpError`. */
export type HostRequest = <Result = unknown>(method: string, path: string, body?: unknown) => Promise<Result>

export class HttpError extends Error {
  readonly status: number

  constructor(status: number, body: string) {
    super(`HTTP ${status} ${body}`)
    this.status = status
  }
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1")
  await once(probe, "listening")
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), "close")
  return port
}

/** Not with `fetch`, which gives up after five minutes: a host answers only when the turn is over. */
async function send(url: string, auth: string, method: string, body: unknown) {
  const options = { method, auth, headers: { "content-type": "application/json" }, agent: false }
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    http.request(url, options, resolve).on("error", reject).end(JSON.stringify(body))
  })
  const { statusCode = 0 } = response
  const answer = await text(response)
  if (statusCode >= 300) throw new HttpError(statusCode, answer)
  return answer ? JSON.parse(answer) : undefined
}

/** Starts a host's server on loopback behind a password, since whoever reaches it can run its tools. */
export async function startServer(binary: string, flags: string[], options: ProcessOptions) {
  // V1 takes port 0 to mean its usual port, where the user's own clients would find it.
  const port = await freePort()
  const password = randomUUID()
  const login = {
    OPENCODE_SERVER_USERNAME: "opencode",
    OPENCODE_SERVER_PASSWORD: password,
    OPENCODE_PASSWORD: password,
  }
  const args = ["serve", "--hostname=127.0.0.1", `--port=${port}`, ...flags]
  const running = startProcess(binary, args, { ...options, env: { ...options.env, ...withForks(login) } })
  const url = `http://127.0.0.1:${port}`
  await running.wait("Starting OpenCode", running.untilPrinted(url)).catch(async (error) => {
    await running.kill()
    throw error
  })
  const auth = `opencode:${password}`
  const request: HostRequest = (method, path, body) =>
    running.wait(`OpenCode's ${method} ${path}`, send(url + path, auth, method, body))
  return { ...running, url, auth, request }
}

export type HostServer = Awaited<ReturnType<typeof startServer>>
