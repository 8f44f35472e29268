import type { Part, TextPart, ToolPart, ToolState } from "@opencode-ai/sdk"
import type { Supplement } from "../../../records/types.ts"
import { type Ending, toSigns } from "../../../transport/anchors.ts"
import { textsByAnchor } from "../anchored.ts"
import type { MessageWithParts } from "./types.ts"

const isResult = (part: Part): part is ToolPart => part.type === "tool" && !part.metadata?.providerExecuted

export function endingOf({ info, parts }: MessageWithParts): Ending | undefined {
  if (info.role === "user")
    return { role: "user", signs: toSigns(parts.find((part) => part.type === "text")?.text ?? "") }
  const last = parts.findLast(isResult)
  // The host leaves out a message that failed, unless the user stopped it.
  if (!last || (info.error && info.error.name !== "MessageAbortedError")) return undefined
  const { state, callID } = last
  if (state.status === "error") return { role: "tool", signs: toSigns(printedBy(state) ?? state.error, callID) }
  if (state.status !== "completed") return undefined
  return { role: "tool", signs: toSigns(state.output, callID), isPruned: Boolean(state.time.compacted) }
}

/** Only a change to the array is seen. The messages themselves are replaced, since the host has other uses for them. */
export function addSupplements(messages: MessageWithParts[], supplements: readonly Supplement[]): void {
  for (const [{ message: id, place }, text] of textsByAnchor(supplements)) {
    const at = messages.findLastIndex(({ info }) => info.id === id)
    const { info, parts } = messages[at] as MessageWithParts
    const own = place === "message" ? `${id}w` : id
    const part: TextPart = {
      id: `prt_${id}w`,
      sessionID: info.sessionID,
      messageID: own,
      type: "text",
      synthetic: true,
      text,
    }
    if (place === "prompt") messages[at] = { info, parts: [...parts, { ...part, text: `\n\n${text}` }] }
    else if (place === "result") {
      const last = parts.findLast(isResult) as ToolPart
      messages[at] = {
        info,
        parts: parts.with(parts.indexOf(last), { ...last, state: append(last.state, `\n\n${text}`) }),
      }
    } else {
      const prompt = messages.findLast((each, index) => index < at && each.info.role === "user")
      messages.splice(at + 1, 0, {
        info: { ...(prompt?.info ?? info), role: "user", id: own } as MessageWithParts["info"],
        parts: [part],
      })
    }
  }
}

/** Of a command that was interrupted, the model is sent what it had printed. */
function printedBy({ metadata }: ToolState & { status: "error" }): string | undefined {
  return metadata?.interrupted && typeof metadata.output === "string" ? metadata.output : undefined
}

function append(state: ToolState, text: string): ToolState {
  if (state.status === "completed") return { ...state, output: state.output + text }
  if (state.status !== "error") return state
  const printed = printedBy(state)
  return printed === undefined
    ? { ...state, error: state.error + text }
    : { ...state, metadata: { ...state.metadata, output: printed + text } }
}

/** The user's text and the results that the model will be sent. */
export function sentTexts(messages: readonly MessageWithParts[]): string[] {
  return messages.flatMap(({ info, parts }) =>
    parts.flatMap((part) => {
      if (part.type === "text") return info.role === "user" && !part.ignored ? part.text : []
      if (part.type !== "tool") return []
      const { state } = part
      if (state.status === "error") return printedBy(state) ?? state.error
      return state.status === "completed" && !state.time.compacted ? state.output : []
    }),
  )
}
