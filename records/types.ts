import type * as z from "zod/mini"
import type * as receiptSchema from "./receipt-schema.ts"
import type * as schema from "./schema.ts"

export type AnyRecord = z.infer<typeof schema.record>
export type RecordOf<Type extends AnyRecord["type"]> = Extract<AnyRecord, { type: Type }>
/** A record, with the journal that holds its texts. */
export type WithJournal<Type extends AnyRecord["type"]> = RecordOf<Type> & { journal: Journal }
export type Header = RecordOf<"open">
export type Purpose = z.infer<typeof schema.purpose>
export type Host = z.infer<typeof schema.host>
export type Usage = z.infer<typeof schema.usage>
export type Price = z.infer<typeof schema.price>
export type Echo = z.infer<typeof schema.echo>
export type RecordedBundle = z.infer<typeof schema.bundle>
export type Block = Pick<RecordedBundle, "block" | "tokens" | "items">
export type Supplement = NonNullable<RecordedBundle["supplements"]>[number]
export type Anchor = Supplement["anchor"]
export type Place = Anchor["place"]
export type Basis = NonNullable<RecordedBundle["basis"]>
export type FoldCause = z.infer<typeof schema.foldCause>
export type Touch = z.infer<typeof schema.touch>
export type UnseenCause = z.infer<typeof schema.unseenCause>
export type CheckResult = z.infer<typeof schema.checkResult>
export type Versions = z.infer<typeof schema.versions>
export type Quote = z.infer<typeof schema.quotes>[number]
export type Verdict = z.infer<typeof receiptSchema.verdict>
export type Receipt = z.infer<typeof receiptSchema.receipt>
export type KeptReceipts = z.infer<typeof receiptSchema.keptReceipts>

/** Whose call it is, and what for. */
export type Identity = Pick<RecordOf<"hook">, "purpose" | "agent" | "model" | "wire">

/** A stretch that a text shares with its base: `length` bytes, at `to` in the text and at `from` in the base. */
export type SharedRange = [to: number, from: number, length: number]

export interface Text {
  /** Valid only until the journal's next `text` call, which may reuse the memory. */
  bytes: Buffer
  base: number | null
  copies: readonly SharedRange[]
}

/** One writer's records of one session. A journal that a later process went on with is several of these, with one `id`.
 The readers of texts return nothing for a text that is lost or damaged. */
export interface Journal {
  id: string
  header: Header
  records: readonly AnyRecord[]
  /** The number of the last frame in the text file, or -1. */
  lastText: number
  text(ref: number): Text | undefined
  bundle(ref: number): RecordedBundle | undefined
  system(ref: number): string[] | undefined
  quotes(ref: number): Quote[] | undefined
  versions(ref: number): Versions | undefined
}

export interface SessionRecords {
  session: string
  journals: readonly Journal[]
  keptReceipts: readonly KeptReceipts[]
  /** Files or lines that could not be read. */
  damage: readonly string[]
}
