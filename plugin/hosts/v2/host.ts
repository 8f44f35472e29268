import type { ContentPart, ContextMessage, ModelRef } from "../../../observer/hosts/v2-types.ts"
import type { Identity, Place } from "../../../records/types.ts"
import { placeAfterResult } from "../../../transport/places.ts"
import { lazy } from "../../../workspace/lazy.ts"
import type { CallFacts, HostPort, Message, Utterance } from "../../host.ts"
import { mcpToolName } from "../../host.ts"
import { readToolCall, type ToolNames } from "../tool-calls.ts"
import { NOTICES } from "./notices.ts"
import { endingOf } from "./supplements.ts"
import type { Context } from "./types.ts"

export const V2_TOOLS: ToolNames = {
  delegate: { name: "subagent", agent: "agent", resumes: "sessionID" },
  kinds: new Map([
    ["execute", "script"],
    ["opencode_session_move", "move"],
    ["opencode_worktree_create", "move"],
    ["opencode_worktree_remove", "move"],
  ]),
}

/** Notices are kept for `run`, which shows none as they come. */
const MOST_KEPT = 20

export function hostPort({
  app,
  location,
  session,
  rpc,
  tool,
  mcp,
}: Context): HostPort & { told: ReadonlySet<string> } {
  const notices = lazy(() => rpc.register(NOTICES, {}))
  const told = new Set<string>()
  return {
    told,
    line: "v2",
    version: app.version,
    binary: process.execPath,
    directory: location.directory,
    instance: globalThis,
    async session(sessionID) {
      const { parentID, fork, share } = await session.get({ sessionID })
      return { parent: parentID, origin: fork?.sessionID, shared: Boolean(share) }
    },
    lacks: (sessionID) =>
      session.get({ sessionID }).then(
        () => false,
        (error) => /^Session\.?NotFoundError$/.test(error?._tag),
      ),
    storedIds: async (sessionID) => (await session.context({ sessionID })).map(({ id }) => id),
    async tools() {
      const [tools, servers] = await Promise.all([tool.list(), mcp.list()])
      return [
        ...tools.map(({ id }) => id),
        ...servers.data.flatMap(({ name, status }) => (status.status === "connected" ? mcpToolName(name) : [])),
      ]
    },
    async notify(message, sessionID) {
      if (told.size < MOST_KEPT) told.add(message)
      await (await notices()).events.emit("notice", sessionID ? { message, sessionID } : { message })
    },
  }
}

/** How the host begins the result of a background job or of the user's own shell command. */
const RESULT = /^(?:<subagent |<shell |The following shell command)/

/** The host puts this above a sub-agent's first prompt. */
const SUB_AGENT_LINE = /^You are a subagent spawned by another session\.\n/

export type ModelFacts = Pick<Identity, "model" | "wire"> &
  Pick<CallFacts, "window" | "inputLimit"> & { afterResult: Place }

/** Hooks name a model by its key in the config. Its name on the wire and its window are in the host's long list. */
export async function modelFacts(
  host: Context,
  { providerID, id }: ModelRef,
  known: Map<string, ModelFacts>,
): Promise<ModelFacts> {
  const model = `${providerID}/${id}`
  const listed = known.has(model)
    ? undefined
    : (await host.model.list()).data.find((each) => each.providerID === providerID && each.id === id)
  if (listed)
    known.set(model, {
      model,
      wire: listed.modelID ?? null,
      window: listed.limit?.context ?? 0,
      inputLimit: listed.limit?.input,
      afterResult: placeAfterResult({
        wire: listed.modelID ?? id,
        adapter: listed.package ?? "",
        provider: providerID,
        // For any other package it turns one into a user's text, with its markup escaped.
        hasSystemMessages: listed.package?.startsWith("@opencode/ai/") ?? false,
      }),
    })
  return known.get(model) ?? { model, wire: null, window: 0, afterResult: "result" }
}

/** Joins each tool result to the message that called for it, as the host's store does. */
export function toMessages(history: readonly ContextMessage[]): Message[] {
  const groups: { id: string; members: ContextMessage[] }[] = []
  let stored: (typeof groups)[number] | undefined
  for (const message of history) {
    if (message.id) {
      stored = { id: message.id, members: [message] }
      groups.push(stored)
    } else if (stored && message.role === "tool") stored.members.push(message)
    // The host's own updates, and a provider's own compaction. Anything else without an id is a plugin's.
    else if (!stored || message.role === "system") groups.push({ id: "", members: [message] })
  }
  return groups.map(({ id, members }) => {
    const kind = id ? kindOf(members[0] as ContextMessage) : "reminder"
    // Only the first part of a prompt is typed. Attachments follow it.
    const read = (): Utterance[] =>
      members.flatMap(({ role, content }) =>
        content.map((part, at) => toUtterance(role, part, kind === "prompt" && at === 0)),
      )
    return { id, kind, read, ending: () => endingOf(members) }
  })
}

/** Takes stored messages out of a history, each with its tools' results. */
export function without(history: readonly ContextMessage[], absent: ReadonlySet<string>): ContextMessage[] {
  let isAbsent = false
  return history.filter(({ id, role }) => {
    if (id) isAbsent = absent.has(id)
    return !isAbsent || (!id && role !== "tool")
  })
}

function kindOf({ role, content, metadata }: ContextMessage): Message["kind"] {
  if (role !== "user") return role === "system" ? "reminder" : undefined
  const text = content[0]?.text ?? ""
  if (text.startsWith("<conversation-checkpoint>")) return "summary"
  if (text.startsWith("The working directory has been changed")) return "reminder"
  if (RESULT.test(text)) return undefined
  // What else the host writes has no metadata, and may hold for every thread, as the reminder of plan mode does.
  return metadata ? "prompt" : "reminder"
}

function toUtterance(speaker: ContextMessage["role"], part: ContentPart, isTyped: boolean): Utterance {
  const { text, name, input, result } = part
  const role = speaker === "system" ? "user" : speaker
  if (input) return { role, text: JSON.stringify(input), call: readToolCall(V2_TOOLS, name ?? "", input) }
  if (result) return { role, text: JSON.stringify(result), data: result.value }
  return { role, text: text?.replace(SUB_AGENT_LINE, "") ?? "", synthetic: role === "user" && !isTyped }
}
