import type { Identity, Purpose } from "../../records/types.ts"
import type { HostPort, Message, Utterance } from "../host.ts"
import { NOTICES } from "./notices.ts"
import type { ContentPart, Context, ContextMessage, HostEvent, ModelRef, RequestEvent } from "./types.ts"

export function hostPort({ app, location, session, rpc }: Context): HostPort {
  let notices: ReturnType<typeof rpc.register> | undefined
  return {
    line: "v2",
    version: app.version,
    binary: process.execPath,
    directory: location.directory,
    async session(sessionID) {
      const { parentID, fork, share } = await session.get({ sessionID })
      return { parent: parentID, origin: fork?.sessionID, shared: Boolean(share) }
    },
    async stored(sessionID) {
      // Plugins can store messages of these two types, so they vouch for nothing.
      const own = (await session.context({ sessionID })).filter(({ type }) => type !== "synthetic" && type !== "system")
      return own.map((message) => ({ id: message.id, read: () => [{ role: "tool", text: JSON.stringify(message) }] }))
    },
    async notify(message, sessionID) {
      notices ??= rpc.register(NOTICES, {})
      await (await notices).events.emit("notice", sessionID ? { message, sessionID } : { message })
    },
  }
}

export function purposeOf({ kind }: RequestEvent): Purpose {
  return kind === "primary" ? "step" : kind
}

export type ModelFacts = Pick<Identity, "model" | "wire"> & { window: number }

/** Hooks name a model by its key in the config. Its name on the wire and its window are in the host's long list. */
export class Models {
  readonly #context: Context
  readonly #known = new Map<string, ModelFacts>()

  constructor(context: Context) {
    this.#context = context
  }

  async facts({ providerID, id }: ModelRef): Promise<ModelFacts> {
    const model = `${providerID}/${id}`
    const known = this.#known.get(model)
    if (known) return known
    const listed = (await this.#context.model.list()).data.find(
      (each) => each.providerID === providerID && each.id === id,
    )
    const facts = { model, wire: listed?.modelID ?? null, window: listed?.limit?.context ?? 0 }
    if (listed) this.#known.set(model, facts)
    return facts
  }

  notice({ type }: HostEvent): void {
    if (/^(model|provider|config)\./.test(type)) this.#known.clear()
  }
}

/** Joins each tool result to the message that called for it, as the host's store does. */
export function toMessages(history: readonly ContextMessage[]): Message[] {
  const groups: { id: string; members: ContextMessage[] }[] = []
  for (const message of history) {
    if (message.id) groups.push({ id: message.id, members: [message] })
    else if (message.role === "tool") groups.at(-1)?.members.push(message)
  }
  return groups.map(({ id, members }) => ({
    id,
    kind: kindOf(members[0] as ContextMessage),
    read: () => members.flatMap(({ role, content }) => content.map((part, at) => toUtterance(role, part, at))),
  }))
}

function kindOf({ role, content, metadata }: ContextMessage): Message["kind"] {
  if (role !== "user") return undefined
  const text = content[0]?.text ?? ""
  if (text.startsWith("<conversation-checkpoint>")) return "summary"
  if (text.startsWith("The working directory has been changed")) return "standing"
  // The host gives no metadata to the messages that it writes itself.
  return metadata ? "prompt" : text.startsWith("Instructions from: ") ? "standing" : undefined
}

function toUtterance(
  speaker: ContextMessage["role"],
  { text, name, input, result }: ContentPart,
  at: number,
): Utterance {
  const role = speaker === "system" ? "user" : speaker
  if (input) return { role, text: JSON.stringify(input), call: input, tool: name }
  // Only the first part of a prompt is typed. Attachments follow it.
  return { role, text: text ?? JSON.stringify(result ?? ""), synthetic: speaker === "system" || at > 0 }
}
