import type { ContentPart, ContextMessage } from "../../../observer/hosts/v2-types.ts"
import type { Supplement } from "../../../records/types.ts"
import { type Ending, toSigns } from "../../../transport/anchors.ts"
import { textsByAnchor } from "../anchored.ts"

type Result = NonNullable<ContentPart["result"]>

/** `members` are a stored message and its tools' results. */
export function endingOf(members: readonly ContextMessage[]): Ending | undefined {
  const { role, content = [] } = members.at(-1) ?? {}
  if (role === "user") return { role, signs: toSigns(content[0]?.text ?? "") }
  const { id, result } = content.at(-1) ?? {}
  if (role !== "tool" || !result) return undefined
  return { role, signs: toSigns(Array.isArray(result.value) ? (result.value[0]?.text ?? "") : textOf(result), id) }
}

export function withSupplements(
  history: readonly ContextMessage[],
  supplements: readonly Supplement[],
): ContextMessage[] {
  const messages = [...history]
  for (const [{ message: id, place }, text] of textsByAnchor(supplements)) {
    const first = messages.findLastIndex((message) => message.id === id)
    let at = first
    for (let next = first + 1; next < messages.length && !messages[next]?.id; next++)
      if (messages[next]?.role === "tool") at = next
    const message = messages[at] as ContextMessage
    const { content } = message
    const last = content.at(-1) as ContentPart
    // On chat, the host joins a message's parts with nothing between them.
    if (place === "prompt") messages[at] = { ...message, content: [...content, { type: "text", text: `\n\n${text}` }] }
    else if (place !== "result")
      messages.splice(at + 1, 0, { role: place === "system" ? place : "user", content: [{ type: "text", text }] })
    else
      messages[at] = {
        ...message,
        content: content.with(-1, { ...last, result: append(last.result ?? {}, `\n\n${text}`) }),
      }
  }
  return messages
}

/** As the host would write it into a request. */
function textOf({ value }: Result): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "")
}

function append(result: Result, text: string): Result {
  if (result.type === "content" && Array.isArray(result.value))
    return { ...result, value: [...result.value, { type: "text", text }] }
  // Inside JSON the block would arrive escaped.
  return { ...result, type: result.type === "error" ? "error" : "text", value: textOf(result) + text }
}

/** The user's text and the results that the model will be sent. */
export function sentTexts(messages: readonly ContextMessage[]): string[] {
  const textsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value.map((part) => part?.text) : [value])
  return messages
    .flatMap(({ role, content }) => (role === "assistant" ? [] : content))
    .flatMap(({ text, result }) => textsOf(text ?? result?.value))
    .filter((text) => typeof text === "string")
}
