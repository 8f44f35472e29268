import { roughTokens } from "../../records/format.ts"
import type { Part } from "./formats.ts"

/** How large one element of a request is. */
export interface Size {
  /** The words that the model must be shown: not its own replies and reasoning, nor tools, which a template may drop. */
  words: number
  /** The length of those words and of the tools. */
  bytes: number
  /** The length of everything, images too. */
  all: number
  /** An estimate for all its text. */
  tokens: number
  /** 1 if it holds a user's words, else 0. */
  prompts: number
}

export function sizeOf(parts: readonly Part[]): Size {
  const size = { words: 0, bytes: 0, all: 0, tokens: 0, prompts: 0 }
  for (const { role, text } of parts) {
    size.all += text.length
    if (role !== "other") size.tokens += roughTokens(text)
    if (role === "user") size.prompts = 1
    if (role === "assistant" || role === "other") continue
    const words = text.match(/[!-\uffff]+/g)?.length ?? 0
    if (role !== "tools") size.words += words
    // Long runs of one character, and data, take far fewer tokens than their length says.
    size.bytes += role === "tools" ? text.length : Math.min(text.length, 8 * words)
  }
  return size
}
