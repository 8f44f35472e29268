import type { Part } from "../../reconcile/wire/formats.ts"
import type { RecordedBundle } from "../../records/types.ts"

/** Whose text a request holds, in the order a provider caches it. */
export const SOURCES = ["tools", "host", "instructions", "item", "delimiters", "other", "history", "results"] as const

/** `data` is an image, a file or sealed reasoning, whose tokens only the provider can count. */
export type Source = (typeof SOURCES)[number] | "data"
export type Tally = Record<Source, number>

/** A stretch of one source's text. */
export interface Span {
  source: Source
  role: Part["role"]
  /** The item or instruction file. It is fit for sharing, which `text` is not. */
  name: string | null
  text: string
  tokens: number
}

/** Our own blocks come with the count that the budget was charged. */
export type Piece = Pick<Span, "source" | "name" | "text"> & { tokens?: number }

export interface LayoutOptions {
  worktree: string
  /** What the injector dispatched for this call, which tells where each item lies. */
  bundle: RecordedBundle | undefined
  countTokens(text: string): number
}
