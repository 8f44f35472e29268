import type { SeenMessage } from "../echoes.ts"
import type { FinalHistory, ObservedHost } from "../observer.ts"
import type { ContextMessage, ObservedContext, StoredEntry } from "./v2-types.ts"

/** Plugins can store messages of these two types, so they vouch for nothing but a job's or the user's shell's result. */
function isHostsOwn({ type, text = "" }: StoredEntry): boolean {
  return type === "synthetic" ? /^(?:<subagent |<shell |The following shell command)/.test(text) : type !== "system"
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
  const prose: string[] = []
  for (const { content } of messages) for (const { text } of content) if (text) prose.push(text)
  return { ids: () => messages.flatMap(({ id }) => id ?? []), prose, question }
}
