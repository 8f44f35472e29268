import type { AnyRecord, Receipt, SessionRecords } from "../records/types.ts"

/** How one child kept its contract. What its own sub-agents did counts as its doing. */
export interface ContractReport {
  session: string
  contract: string
  /** Tool calls that were stopped at the boundary. */
  stopped: number
  /** Files in the worktree that its shell changed outside `writes`. */
  breaches: string[]
  /** The same, but another agent's shell ran at the time. */
  doubtful: string[]
  /** Whether the changes of some shell command could not be looked for. */
  unchecked: boolean
  returns: { missing: string[]; characters: number; long: boolean }[]
}

/** Marks a bound session's receipts with their contract. A contract's child gets a report as well. */
export function reportContract({ session, journals }: SessionRecords, receipts: readonly Receipt[]): ContractReport[] {
  const records: AnyRecord[] = journals.flatMap(({ header, records }) => (header.writer === "injector" ? records : []))
  const bound = records.findLast((record) => record.type === "contract")
  if (!bound) return []
  for (const receipt of receipts) receipt.contract = bound.name
  const last = receipts.at(-1)
  if (bound.child !== session || !last) return []

  const found = records.filter((record) => record.type === "breach")
  let pruned = 0
  const orPruned = (name: string): string => name || `(pruned name ${++pruned})`
  const breaches = new Set(found.flatMap(({ files }) => files.map(orPruned)))
  const report: ContractReport = {
    session,
    contract: bound.name,
    stopped: records.filter(({ type }) => type === "stopped").length,
    breaches: [...breaches],
    doubtful: [...new Set(found.flatMap(({ doubtful }) => doubtful.map(orPruned)))].filter(
      (file) => !breaches.has(file),
    ),
    unchecked: found.some(({ unchecked }) => unchecked),
    returns: records.flatMap((record) =>
      record.type === "return" ? { missing: record.missing, characters: record.characters, long: record.long } : [],
    ),
  }
  last.notes = [...last.notes, ...notesOn(report)]
  return [report]
}

/** A model chose the files' names, so a receipt has only their number. */
function notesOn({ breaches, doubtful, unchecked, returns }: ContractReport): string[] {
  const files = ({ length }: readonly string[]): string => (length === 1 ? "1 file" : `${length} files`)
  return [
    breaches.length > 0 && `Its shell changed ${files(breaches)} outside its contract's \`writes\`.`,
    doubtful.length > 0 &&
      `Its shell, or another that ran at once, changed ${files(doubtful)} outside its contract's \`writes\`.`,
    unchecked && "What its shell changed could not be checked.",
    returns.some(({ missing }) => missing.length > 0) && "Its return was missing sections that its contract names.",
    returns.some(({ long }) => long) && "Its return was longer than a page.",
  ].filter((note) => note !== false)
}
