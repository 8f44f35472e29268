import { get, type IncomingMessage } from "node:http"
import { createInterface } from "node:readline"
import { Agent, fetch } from "undici"
import { privateServer } from "../../audit/host-server.ts"
import { type Finished, type ProcessOptions, runProcess, startProcess } from "./process.ts"
import type { Adapter, Host, HostEvent, HostRequest, Line, SessionOptions, Sessions, Tools } from "./types.ts"
import { v1 } from "./v1.ts"
import { v2 } from "./v2.ts"

export const ADAPTERS: Record<Line, Adapter> = { v1, v2 }

export const toolsFor = (line: Line): Tools => ADAPTERS[line].tools

export interface RunOptions extends SessionOptions {
  /** Continues this session. */
  session?: string
  /** With `json`, the host prints one event a line. */
  format?: "json"
}

export interface Server extends Omit<Sessions, "dispose"> {
  url: string
  request: HostRequest
  pid: number | undefined
  /** Every event so far, of all projects, under the host's own names. */
  events: HostEvent[]
  /** What the host has printed. */
  output(): string
  /** Lets plugins dispose first. */
  stop(): Promise<void>
  kill(): Promise<void>
}

/** One `opencode run` in `cwd`. The environment decides whose set-up it uses: a sandbox's, or the user's own. */
export function runHost(host: Host, prompt: string, options: RunOptions & ProcessOptions): Promise<Finished> {
  const flags = (["model", "agent", "title", "session", "format"] as const).flatMap((name) =>
    options[name] === undefined ? [] : `--${name}=${options[name]}`,
  )
  return runProcess(host.binary, ["run", ...ADAPTERS[host.line].standalone, ...flags], { ...options, input: prompt })
}

/** A host answers when the turn is over, and by default `fetch` gives up after five minutes. */
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 })

function connect(url: string, authorization: string): HostRequest {
  return async (method, path, body) => {
    const headers = { authorization, "content-type": "application/json" }
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body), dispatcher })
    const text = await response.text()
    if (!response.ok) throw new Error(`${method} ${path} was answered with ${response.status} ${text}`)
    return text ? JSON.parse(text) : undefined
  }
}

/** Resolves once the first event is in, so that none after it is missed. */
function follow(url: string, authorization: string, take: (json: unknown) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    function read(response: IncomingMessage): void {
      if (response.statusCode !== 200) reject(new Error(`${url} was answered with ${response.statusCode}`))
      const lines = createInterface({ input: response })
      lines.on("error", reject).on("line", (line) => {
        if (!line.startsWith("data:")) return
        take(JSON.parse(line.slice("data:".length)))
        resolve()
      })
    }
    get(url, { headers: { authorization }, agent: false }, read).on("error", reject)
  })
}

export async function serveHost(host: Host, options: ProcessOptions): Promise<Server> {
  const adapter = ADAPTERS[host.line]
  const { args, env, authorization } = await privateServer()
  const running = startProcess(host.binary, args, { ...options, env: { ...options.env, ...env } })
  const events: HostEvent[] = []

  async function start(): Promise<string> {
    const url = await running.printed(/(?<=listening on )http:\S+(?=\s)/)
    await follow(url + adapter.eventPath, authorization, (json) => events.push(adapter.readEvent(json)))
    return url
  }
  const url = await running.wait(`Starting OpenCode ${host.version}`, start()).catch(async (error) => {
    await running.kill()
    throw error
  })

  const request = connect(url, authorization)
  const limited = Object.entries({ ...adapter.sessions(request), request }).map(
    ([name, method]: [string, (...args: never[]) => Promise<unknown>]) => [
      name,
      (...args: never[]) => running.wait(`OpenCode's ${name}`, method(...args)),
    ],
  )
  const { dispose, ...methods } = Object.fromEntries(limited) as Sessions & Pick<Server, "request">
  const { pid, output, kill } = running
  return { ...methods, url, events, pid, output, kill, stop: () => dispose().finally(running.stop) }
}
