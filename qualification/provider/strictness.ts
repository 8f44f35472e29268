import type { Conversation, FormatName, ProviderRequest } from "./types.ts"

const TITLE = /^You (are a title generator|name conversations so the user can find them)\b/
const V1_COMPACTION = /^You are a context summarization agent\b/m
const V2_COMPACTION =
  /^(You MUST summarize the conversation above|Update the existing checkpoint in the conversation|The previous response did not fill in the required summary)/m

/** Judged by the hosts' wording, and only where they put it, so that a tool result cannot imitate it. */
export function purposeOf({ system, messages }: Conversation): ProviderRequest["purpose"] {
  if (system.some((text) => TITLE.test(text))) return "title"
  if (system.some((text) => V1_COMPACTION.test(text))) return "compaction"
  const last = messages.at(-1)
  return last?.role === "user" && V2_COMPACTION.test(last.text) ? "compaction" : "step"
}

/** What a strict backend would refuse in this conversation, if anything. */
export function objection(format: FormatName, { system, messages }: Conversation): string | undefined {
  if (format === "chat" && (system.length > 1 || messages.some(({ role }) => role === "system"))) {
    return "There may be only one system message, and it must come first."
  }
  let open: string[] = []
  for (const { role, calls = [], answers = "" } of messages) {
    if (role === "tool") {
      if (!open.includes(answers)) return "A tool result has no call before it."
      open.splice(open.indexOf(answers), 1)
    } else if (open.length > 0) break
    else open = calls.map((call) => call.id)
  }
  return open.length > 0 ? "A tool call is not followed by its result." : undefined
}
