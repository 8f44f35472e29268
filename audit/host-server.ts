import { spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { type AddressInfo, createServer } from "node:net"
import type { Host } from "../records/types.ts"
import { family, killAll } from "../workspace/process-tree.ts"
import { STORES } from "./host-stores.ts"

export interface HostQuery {
  host: Pick<Host, "line" | "binary">
  directory: string
  env: NodeJS.ProcessEnv
}

export interface HostServer {
  /** Undefined for what the host does not have. */
  get(path: string): Promise<unknown>
  stop(): void
}

const PATIENCE = 60_000

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1")
  await once(probe, "listening")
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), "close")
  return port
}

/** How to start a host's server on loopback behind a password, since whoever reaches it can run its tools. */
export async function privateServer(): Promise<{ args: string[]; env: NodeJS.ProcessEnv; authorization: string }> {
  // V1 takes port 0 to mean its usual port, where the user's own clients would find it.
  const port = await freePort()
  const password = randomUUID()
  return {
    args: ["serve", "--hostname=127.0.0.1", `--port=${port}`],
    env: { OPENCODE_SERVER_USERNAME: "opencode", OPENCODE_SERVER_PASSWORD: password, OPENCODE_PASSWORD: password },
    authorization: `Basic ${btoa(`opencode:${password}`)}`,
  }
}

/** One start of the host answers for all its sessions. */
export async function startServer({ host, directory, env }: HostQuery): Promise<HostServer> {
  const { args, env: secrets, authorization } = await privateServer()
  const options = { cwd: directory, env: { ...env, ...secrets, PWD: directory } }
  const child = spawn(host.binary, [...args, ...STORES[host.line].serverFlags], {
    ...options,
    stdio: ["pipe", "pipe", "ignore"],
  })
  // The binary may be a launcher, as npm's is, whose child would go on running.
  const stop = (): void => killAll(child.pid && child.exitCode === null ? family(child.pid) : [])
  process.once("exit", stop)
  child.once("close", () => process.off("exit", stop))
  const timer = setTimeout(stop, PATIENCE)
  const url = await new Promise<string>((resolve, reject) => {
    let printed = ""
    child.stdout.on("data", (chunk) => {
      printed += chunk
      const found = /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec(printed)
      if (found) resolve(found[0])
    })
    child.once("error", reject).once("close", () => reject(new Error("`opencode serve` did not start")))
  }).finally(() => clearTimeout(timer))
  return {
    stop,
    async get(path) {
      const response = await fetch(url + path, { headers: { authorization }, signal: AbortSignal.timeout(PATIENCE) })
      if (response.ok) return response.json()
      await response.body?.cancel()
      if (response.status !== 404) throw new Error(`it answered ${response.status}`)
      return undefined
    },
  }
}
