import { distinctFiles, recordsOf } from "../records/format.ts"
import type { Receipt, SessionRecords } from "../records/types.ts"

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
  const bound = recordsOf(journals, "contract").at(-1)
  if (!bound?.child) return []
  for (const receipt of receipts) receipt.contract = bound.name
  if (bound.child !== session || receipts.length === 0) return []

  const found = recordsOf(journals, "breach")
  const report: ContractReport = {
    session,
    contract: bound.name,
    stopped: recordsOf(journals, "stopped").length,
    breaches: distinctFiles(found.flatMap(({ files }) => files)),
    others: [...new Set(found.flatMap(({ others = [] }) => others))],
    unchecked: found.some(({ unchecked }) => unchecked),
    returns: recordsOf(journals, "return").map(({ missing, characters, long }) => ({ missing, characters, long })),
  }
  return [report]
}
