import type { AnyRecord, Receipt, SessionRecords } from "../records/types.ts"

/** How one child kept its contract. What its own sub-agents did counts as its doing. */
export interface ContractReport {
  session: string
  contract: string
  /** Tool calls that were stopped at the boundary. */
  stopped: number
  /** The files that changed outside `writes` while it ran, whoever changed them. */
  breaches: string[]
  /** The other agents that could change files meanwhile. */
  others: string[]
  /** Whether the changes of some shell command could not be looked for. */
  unchecked: boolean
  returns: { missing: string[]; characters: number; long: boolean }[]
}

/** Marks a bound session's receipts with their contract. A contract's child gets a report as well. */
export function reportContract({ session, journals }: SessionRecords, receipts: readonly Receipt[]): ContractReport[] {
  const records: AnyRecord[] = journals.flatMap(({ header, records }) => (header.writer === "injector" ? records : []))
  const bound = records.findLast((record) => record.type === "contract")
  if (!bound?.child) return []
  for (const receipt of receipts) receipt.contract = bound.name
  const last = receipts.at(-1)
  if (bound.child !== session || !last) return []

  const found = records.filter((record) => record.type === "breach")
  const files = found.flatMap(({ files, doubtful = [] }) => [...files, ...doubtful])
  const report: ContractReport = {
    session,
    contract: bound.name,
    stopped: records.filter(({ type }) => type === "stopped").length,
    // A pruned name is empty.
    breaches: [...new Set(files.filter(Boolean)), ...files.filter((file) => !file)],
    others: [...new Set(found.flatMap(({ others = [], doubtful }) => (doubtful?.length ? "another shell" : others)))],
    unchecked: found.some(({ unchecked }) => unchecked),
    returns: records.flatMap((record) =>
      record.type === "return" ? { missing: record.missing, characters: record.characters, long: record.long } : [],
    ),
  }
  last.notes = [...last.notes, ...notesOn(report)]
  return [report]
}

/** A model chose the files' names, so a receipt has only their number. */
function notesOn({ breaches: { length }, unchecked, returns }: ContractReport): string[] {
  return [
    length > 0 &&
      `While it ran, ${length === 1 ? "1 file" : `${length} files`} changed outside its contract's \`writes\`.`,
    unchecked && "What its shell changed could not be checked.",
    returns.some(({ missing }) => missing.length > 0) && "Its return was missing sections that its contract names.",
    returns.some(({ long }) => long) && "Its return was longer than a page.",
  ].filter((note) => note !== false)
}
