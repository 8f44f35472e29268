import type { SeenMessage } from "../echoes.ts"
import type { FinalHistory, ObservedHost } from "../observer.ts"
import type { ContentPart, ContextMessage, ObservedContext, StoredEntry } from "./v2-types.ts"

/**
 * Plugins can store messages of these two types, so they vouch for nothing but a job's or the user's shell's result, and
 * a subfolder's instruction file.
 */
function isHostsOwn({ type, text = "", metadata }: StoredEntry): boolean {
  if (type !== "synthetic") return type !== "system"
  return Boolean(metadata?.instruction) || /^(?:<subagent |<shell |The following shell command)/.test(text)
}

function textOf(entry: StoredEntry): string {
  const attached = (entry.files ?? []).map(({ data = "" }) => Buffer.from(data, "base64").toString())
  return [JSON.stringify(entry), ...attached].join("\n")
}

export function observedHost({ session }: ObservedContext): ObservedHost {
  return {
    parentOf: async (sessionID) => (await session.get({ sessionID })).parentID,
    stored: async (sessionID) =>
      new Map((await session.context({ sessionID })).filter(isHostsOwn).map((each) => [each.id, textOf(each)])),
  }
}

/** A tool's result has no id: the host stores it with the message that called for it. */
export function storedMessages(messages: readonly ContextMessage[]): SeenMessage[] {
  const groups: ContextMessage[][] = []
  for (const message of messages) {
    if (message.id) groups.push([message])
    else if (message.role === "tool") groups.at(-1)?.push(message)
  }
  return groups.map((group) => ({
    id: group[0]?.id ?? "",
    read: () =>
      group.flatMap(({ role, content }) =>
        role === "system"
          ? []
          : content.map(({ text, input, result }) => ({ role, text: text ?? JSON.stringify(input ?? result) ?? "" })),
      ),
  }))
}

export function finalHistory(messages: readonly ContextMessage[], question: string | undefined): FinalHistory {
  const seen = messages.map(({ id, role, content }) => ({
    id,
    said: content.flatMap(textsOf).map((text) => ({ role: role === "system" ? ("user" as const) : role, text })),
  }))
  return { messages: seen, question }
}

/** Without a tool's arguments or a structured result, which would have to be encoded again on every call. */
function textsOf({ text, result }: ContentPart): string[] {
  const value = text ?? result?.value
  return typeof value === "string" ? [value] : Array.isArray(value) ? value.flatMap((part) => part?.text ?? []) : []
}
