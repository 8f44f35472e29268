import { spawn } from "node:child_process"
import { once } from "node:events"
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as z from "zod/mini"
import type { HostSession, HostStep } from "../reconcile/witness.ts"
import type { Host } from "../records/types.ts"

export interface Asking {
  host: Pick<Host, "line" | "binary">
  directory: string
  env: NodeJS.ProcessEnv
}

const listed = z.array(z.object({ id: z.string(), updated: z.number(), directory: z.string() }))

/** The project's top-level sessions as the host itself knows them, the latest first. */
export async function hostSessions(asking: Asking): Promise<z.infer<typeof listed>> {
  const answer = await ask(asking, ["session", "list", "--format", "json", "--max-count", "1000000"])
  // V1 prints nothing at all when there are none.
  return listed.parse(JSON.parse(answer.trim() || "[]")).sort((a, b) => b.updated - a.updated)
}

const time = z.object({ created: z.number(), completed: z.optional(z.number()) })
const link = z.optional(z.string())
const part = z.object({
  type: z.string(),
  state: z.optional(
    z.object({ metadata: z.catch(z.optional(z.object({ sessionId: link, sessionID: link })), undefined) }),
  ),
  tool: link,
  name: link,
})
const info = z.object({ time, parentID: link })

const exportOfV1 = z.object({
  info,
  messages: z.array(
    z.object({
      info: z.object({
        id: z.string(),
        time,
        agent: link,
        providerID: link,
        modelID: link,
        error: z.optional(z.object({ name: link })),
      }),
      parts: z.array(part),
    }),
  ),
})

const exportOfV2 = z.object({
  info,
  messages: z.array(
    z.object({
      id: z.string(),
      type: z.string(),
      time,
      agent: link,
      model: z.optional(z.object({ providerID: z.string(), id: z.string() })),
      content: z.catch(z.array(part), []),
    }),
  ),
})

type Stored = HostStep & { parts: z.infer<typeof part>[] }

/** One session's model steps, and the sub-agents it started, from the host's own store. */
export async function hostSession(asking: Asking, session: string): Promise<HostSession & { children: string[] }> {
  const isV1 = asking.host.line === "v1"
  const answer = JSON.parse(await ask(asking, isV1 ? ["export", session] : ["session", "export", session]))
  const { time, parentID } = info.parse(answer.info)
  // A fork begins with copies of its origin's messages, which were not calls of its own.
  const steps = (isV1 ? stepsOfV1(answer) : stepsOfV2(answer)).filter(({ start }) => start >= time.created)
  const delegations = steps
    .flatMap(({ parts }) => parts)
    .filter(({ tool, name }) => tool === "task" || name === "subagent")
  return {
    session,
    parent: parentID ?? null,
    steps: steps.map(({ parts: _, ...step }) => step),
    children: delegations.flatMap(({ state }) => state?.metadata?.sessionId ?? state?.metadata?.sessionID ?? []),
  }
}

function stepsOfV1(answer: unknown): Stored[] {
  // A shell command that the user runs is stored as an assistant's message too, but it starts no step.
  const { messages } = exportOfV1.parse(answer)
  return messages
    .filter(({ info, parts }) => info.error?.name === "APIError" || parts.some(({ type }) => type === "step-start"))
    .map(({ info: { id, time, agent = "", providerID, modelID }, parts }) => {
      const purpose = agent === "compaction" ? agent : "step"
      return {
        id,
        purpose,
        start: time.created,
        end: time.completed ?? null,
        agent,
        model: `${providerID}/${modelID}`,
        parts,
      }
    })
}

function stepsOfV2(answer: unknown): Stored[] {
  const { messages } = exportOfV2.parse(answer)
  return messages
    .filter(({ type, model }) => type === "assistant" || (type === "compaction" && model))
    .map(({ id, type, time, agent = "", model, content: parts }) => {
      return {
        id,
        purpose: type === "compaction" ? type : "step",
        start: time.created,
        end: time.completed ?? null,
        agent,
        model: `${model?.providerID}/${model?.id}`,
        parts,
      }
    })
}

/** The answer goes to a file, because the hosts exit before a pipe has taken all of a long one. */
async function ask({ host, directory, env }: Asking, command: string[]): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "waybill-"))
  const [out, errors] = [join(folder, "out"), join(folder, "errors")]
  const files = [out, errors].map((path) => openSync(path, "w", 0o600))
  try {
    // Neither line may start plugins or a background service just to answer.
    const args = [...command, host.line === "v1" ? "--pure" : "--standalone"]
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
