import { type HostServer, startServer } from "../../audit/host-server.ts"
import type { Host } from "../../records/types.ts"
import { type Finished, type ProcessOptions, runProcess } from "../../workspace/process.ts"
import type { Adapter, Line, SessionOptions, Sessions, Tools } from "./types.ts"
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

export type Server = HostServer & Omit<Sessions, "dispose">

/** One `opencode run` in `cwd`. The environment decides whose set-up it uses: a sandbox's, or the user's own. */
export function runHost(host: Host, prompt: string, options: RunOptions & ProcessOptions): Promise<Finished> {
  const flags = (["model", "agent", "title", "session", "format"] as const).flatMap((name) =>
    options[name] === undefined ? [] : `--${name}=${options[name]}`,
  )
  return runProcess(host.binary, ["run", ...ADAPTERS[host.line].standalone, ...flags], { ...options, input: prompt })
}

/** Its `stop` lets plugins dispose first. */
export async function serveHost(host: Host, options: ProcessOptions): Promise<Server> {
  const server = await startServer(host.binary, [], options)
  const { dispose, ...sessions } = ADAPTERS[host.line].sessions(server.request)
  return { ...server, ...sessions, stop: () => dispose().finally(server.stop) }
}
