// What writers and readers of records must agree on.
import type { AnyRecord, Block, Journal, RecordedBundle, Usage, WithJournal } from "./types.ts"

/** The version of everything that is written under the state folder. Every earlier one is read too. */
export const FORMAT = 4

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

/** An item is a rule unless its bundle, or its receipt, lists it as an addition. */
export const isRule = (item: string, { additions }: Pick<RecordedBundle, "additions">): boolean =>
  !additions?.includes(item)

/** The item of a trace's id, which is `NAME#FORM`. */
export const itemOf = (id: string): string => id.slice(0, id.lastIndexOf("#"))

/** The tokens of a request as the provider counted them, cached ones included. */
export const inputOf = ({ input, read, write }: Usage): number => input + read + write

/** The records of one type, in the order of their journals. */
export function recordsOf<Type extends AnyRecord["type"]>(journals: readonly Journal[], type: Type) {
  return journals.flatMap((journal) =>
    journal.records.flatMap((record) => (record.type === type ? ({ ...record, journal } as WithJournal<Type>) : [])),
  )
}

/** Each file once. Pruned names are empty, and each may be another file. */
export const distinctFiles = (files: readonly string[]): string[] => [
  ...new Set(files.filter(Boolean)),
  ...files.filter((file) => !file),
]
