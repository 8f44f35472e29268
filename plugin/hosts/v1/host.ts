import { fileURLToPath } from "node:url"
import type { PluginInput } from "@opencode-ai/plugin"
import type { Message as Info, Part } from "@opencode-ai/sdk"
import type { HostPort, Message, Utterance } from "../../host.ts"
import { mcpToolName } from "../../host.ts"
import { readToolCall, type ToolNames } from "../tool-calls.ts"
import { endingOf } from "./supplements.ts"
import type { MessageWithParts } from "./types.ts"

export const V1_TOOLS: ToolNames = {
  delegate: { name: "task", agent: "subagent_type", resumes: "task_id" },
  kinds: new Map(),
}

export function hostPort({ client, directory }: PluginInput): HostPort {
  const wholeHistory = async (id: string): Promise<Message[]> =>
    (await client.session.messages({ path: { id }, throwOnError: true })).data.map(toMessage)
  return {
    line: "v1",
    // V1 tells a plugin nothing of its version, but its binary is built with it in the user agent.
    version: /(?:opencode|kilo)\/(\S+)/.exec(process.execArgv.join(" "))?.[1] ?? "unknown",
    binary: process.execPath,
    directory,
    instance: client,
    async session(id) {
      const { data } = await client.session.get({ path: { id }, throwOnError: true })
      return { parent: data.parentID, origin: undefined, shared: Boolean(data.share) }
    },
    lacks: async (id) => (await client.session.get({ path: { id } })).response.status === 404,
    wholeHistory,
    storedIds: async (session) => (await wholeHistory(session)).map(({ id }) => id),
    async tools() {
      const [tools, servers] = await Promise.all([
        client.tool.ids({ throwOnError: true }),
        client.mcp.status({ throwOnError: true }),
      ])
      return [
        ...tools.data,
        ...Object.entries(servers.data).flatMap(([name, { status }]) =>
          status === "connected" ? mcpToolName(name) : [],
        ),
      ]
    },
    async notify(message) {
      // `run` shows no toast, and its plugins share its process.
      if (process.argv.includes("run")) process.stderr.write(`Waybill: ${message}\n`)
      await client.tui.showToast({ body: { title: "Waybill", message, variant: "warning", duration: 10_000 } })
    },
  }
}

export function toMessage({ info, parts }: MessageWithParts): Message {
  return {
    id: info.id,
    kind: kindOf({ info, parts }),
    read: () => parts.flatMap((part) => toUtterances(info.role, part)),
    ending: () => endingOf({ info, parts }),
  }
}

function kindOf({ info, parts }: MessageWithParts): Message["kind"] {
  if (info.role !== "user") return info.summary ? "summary" : undefined
  if (parts.some(({ type }) => type === "compaction")) return "summary"
  return parts.some((part) => part.type !== "text" || !part.synthetic) ? "prompt" : undefined
}

function toUtterances(role: Info["role"], part: Part): Utterance[] {
  if (part.type === "text") return [{ role, text: part.text, synthetic: part.synthetic }]
  if (part.type === "reasoning") return [{ role, text: part.text }]
  if (part.type === "file" && part.url.startsWith("file:")) return [{ role, text: "", file: fileURLToPath(part.url) }]
  if (part.type !== "tool") return []
  const { state } = part
  const result = state.status === "completed" ? state.output : state.status === "error" ? state.error : ""
  return [
    { role, text: JSON.stringify(state.input), call: readToolCall(V1_TOOLS, part.tool, state.input) },
    // Of a command that was interrupted, the model is sent what it had printed.
    { role: "tool", text: result, data: state.status === "error" ? [result, state.metadata?.output] : undefined },
  ]
}
