import { spawn } from "node:child_process"
import { once } from "node:events"
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as z from "zod/mini"
import type { HostSession } from "../reconcile/host-steps.ts"
import type { Host } from "../records/types.ts"
import { STORES } from "./host-stores.ts"

export interface HostQuery {
  host: Pick<Host, "line" | "binary">
  directory: string
  env: NodeJS.ProcessEnv
}

const listed = z.array(z.object({ id: z.string(), updated: z.number(), directory: z.string() }))

/** The project's top-level sessions as the host itself knows them, the latest first. */
export async function hostSessions(query: HostQuery): Promise<z.infer<typeof listed>> {
  const answer = await ask(query, ["session", "list", "--format", "json", "--max-count", "1000000"])
  // V1 prints nothing at all when there are none.
  return listed.parse(JSON.parse(answer.trim() || "[]")).sort((a, b) => b.updated - a.updated)
}

const exported = z.object({
  info: z.object({ time: z.object({ created: z.number() }), parentID: z.optional(z.string()) }),
  messages: z.array(z.unknown()),
})

/** One session's model steps, and the sub-agents it started, from the host's own store. */
export async function hostSession(query: HostQuery, session: string): Promise<HostSession & { children: string[] }> {
  const { exportCommand, read } = STORES[query.host.line]
  const { info, messages } = exported.parse(JSON.parse(await ask(query, [...exportCommand, session])))
  // A fork begins with copies of its origin's messages, which were not calls of its own.
  const own = messages.map(read).filter(({ step }) => step && step.start >= info.time.created)
  return {
    session,
    parent: info.parentID ?? null,
    steps: own.flatMap(({ step }) => step ?? []),
    children: own.flatMap(({ calls }) => calls.flatMap(({ child }) => child ?? [])),
  }
}

/** The answer goes to a file, because the hosts exit before a pipe has taken all of a long one. */
async function ask({ host, directory, env }: HostQuery, command: string[]): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "waybill-"))
  const [out, errors] = [join(folder, "out"), join(folder, "errors")]
  const files = [out, errors].map((path) => openSync(path, "w", 0o600))
  try {
    const args = [...command, STORES[host.line].aloneFlag]
    const options = { cwd: directory, env: { ...env, PWD: directory }, timeout: 60_000 }
    const [code] = await once(spawn(host.binary, args, { ...options, stdio: ["ignore", ...files] }), "close")
    if (code !== 0) {
      const isUnknown = /not found/i.test(readFileSync(errors, "utf8")) && command.includes("export")
      throw new Error(isUnknown ? `it has no session ${command.at(-1)}` : `\`opencode ${command.join(" ")}\` failed`)
    }
    return readFileSync(out, "utf8")
  } finally {
    for (const file of files) closeSync(file)
    rmSync(folder, { recursive: true, force: true })
  }
}
