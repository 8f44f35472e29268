import { estimateTokens } from "./tokens.ts"
import type { Candidate } from "./types.ts"

/** Both tags with their numbers, the `source` attribute's name, and the line breaks. */
const FRAME_TOKENS = 11
const ATTRIBUTE_TOKENS = 3
export const FULL_RANK = 3

/** Markup, and whatever could break the line or reorder it. */
const UNSAFE = /["&<>\p{Cc}\u2028-\u202e\u2066-\u2069]/u
const ALL_UNSAFE = new RegExp(UNSAFE, "gu")

function quoted(value: string): string {
  return UNSAFE.test(value) ? value.replace(ALL_UNSAFE, (character) => `&#${character.charCodeAt(0)};`) : value
}

/** The form's name, unless it is the full text. */
function reducedForm({ representation_id, form_rank }: Candidate): string | null {
  if (representation_id !== "full") return representation_id
  return form_rank < FULL_RANK ? "partial" : null
}

/** The attributes of an item's opening tag: always one line, with no angle bracket. */
export function label(candidate: Candidate): string {
  const form = reducedForm(candidate)
  let text = `source="${quoted(candidate.source_ref)}"`
  if (candidate.applies_to) text += ` for="${quoted(candidate.applies_to)}"`
  if (candidate.origin) text += ` origin="${quoted(candidate.origin)}"`
  if (form !== null) text += ` form="${quoted(form)}"`
  return text
}

/** What the render spends on an item besides its content. It depends on no other item, so costs add up exactly. */
export function labelTokens(candidate: Candidate): number {
  const form = reducedForm(candidate)
  let tokens = FRAME_TOKENS + estimateTokens(quoted(candidate.source_ref))
  if (candidate.applies_to) tokens += ATTRIBUTE_TOKENS + estimateTokens(quoted(candidate.applies_to))
  if (candidate.origin) tokens += ATTRIBUTE_TOKENS + estimateTokens(quoted(candidate.origin))
  if (form !== null) tokens += ATTRIBUTE_TOKENS + estimateTokens(quoted(form))
  return tokens
}
