import type { SeenMessage } from "../echoes.ts"
import type { FinalHistory, ObservedHost } from "../observer.ts"
import type { ContextMessage, ObservedContext, StoredEntry } from "./v2-types.ts"

/**
 * Plugins can store `system` and `synthetic` messages, so a block in one is no echo. The exceptions are those that the
 * host writes: the result of a job or of the user's shell, and a subfolder's instruction file.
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
  return {
    question,
    ids: () => messages.flatMap(({ id }) => id ?? []),
    forEachText(visit) {
      for (const { id, role, content } of messages) {
        for (const { text, result } of content) {
          const value = text ?? result?.value
          const texts = Array.isArray(value) ? value.map((part) => part?.text).join("") : value
          // A message is visited even if it only calls a tool, since its results come without an id.
          visit(typeof texts === "string" ? texts : "", role, id)
        }
      }
    },
  }
}
