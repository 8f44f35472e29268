// What writers and readers of records must agree on.
import type { Block, RecordedBundle } from "./types.ts"

/** The version of everything that is written under the state folder. Every earlier one is read too. */
export const FORMAT = 2

/** The hidden agent under which V1 makes a router call. */
export const ROUTER_AGENT = "waybill-router"

/** A shorter sample of an absent turn counts only as the whole of a user's message. */
export const SHORTEST_SAMPLE = 12

/** The estimate behind recorded sizes, for where loading the tokenizer would cost more than the job. */
export function roughTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4)
}

/** The opening, if there is one, and then the supplements. */
export function blocksOf(bundle: RecordedBundle): Block[] {
  return [...(bundle.block ? [bundle] : []), ...(bundle.supplements ?? [])]
}

/** Texts that a session adds for itself, such as notes, are no rules. */
export const isRule = (item: string): boolean => !/^(?:note|thread|waybill):/.test(item)

/** Each file once. Pruned names are empty, and each may be another file. */
export const distinctFiles = (files: readonly string[]): string[] => [
  ...new Set(files.filter(Boolean)),
  ...files.filter((file) => !file),
]
