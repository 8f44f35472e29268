import type { AnyRecord, Journal, SessionRecords } from "../records/types.ts"

/** Signs that some of a session's evidence is gone. Any one of them keeps an audit from passing. */
export function findGaps({ journals, damage, keptReceipts }: SessionRecords): string[] {
  const kept = keptReceipts.flatMap(({ gaps, receipts }) => [
    ...gaps,
    ...receipts.flatMap(({ id }) => recordGone(id, journals)),
  ])
  const files = new Set(journals.map(({ id }) => id))
  const torn = [...files].flatMap((file) => gapsIn(journals.filter(({ id }) => id === file)))
  return [...new Set([...damage, ...kept, ...torn])]
}

/** A kept receipt is shown only if its call's record is found, so losing that record would hide the receipt. */
function recordGone(call: string, journals: readonly Journal[]): string[] {
  const [journal, n] = call.split(":")
  const isThere = journals.some(({ id, records }) => id === journal && (records.at(-1)?.n ?? 0) >= Number(n))
  return isThere ? [] : [`Records of ${journal} have gone since its text was pruned.`]
}

function gapsIn(parts: readonly Journal[]): string[] {
  const inOrder = parts.toSorted((a, b) => a.header.n - b.header.n)
  const { id, header, lastText } = inOrder[0] as Journal
  const { next = 1 } = header
  const records = inOrder.flatMap((part) => part.records)
  const at = records.findIndex(({ n }, index) => n !== (index && index + next - 1))
  if (at >= 0) return [`Record ${at && at + next - 1} of ${id} is missing or out of place.`]
  // Numbers cannot show that the last records are gone, but the text they named is still there.
  const named = records.reduce((last, record) => Math.max(last, textOf(record)), -1)
  return lastText > named ? [`The last records of ${id} are missing.`] : []
}

function textOf(record: AnyRecord): number {
  if (record.type === "dispatch") return Math.max(record.bundle, record.threads?.samples ?? -1)
  if (record.type === "thread") return record.name
  if (record.type === "hook") return Math.max(record.system, record.quotes ?? -1)
  if (record.type === "write") return record.versions ?? -1
  if (record.type === "request") return record.body
  return "text" in record ? record.text : -1
}
