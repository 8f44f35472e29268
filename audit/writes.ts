// The account by write: which rules were for the files that a call changed, and what its model had of each.

import type { Examined } from "../reconcile/examine.ts"
import { isRule } from "../records/format.ts"
import type { CheckResult, Receipt } from "../records/types.ts"
import { groupBy } from "../workspace/lists.ts"
import { type Had, hadIn, hadOfRules } from "./had.ts"

export interface WriteRule {
  item: string
  /** `offered`: it is sent on request, and the call does not hold its text. */
  had: Had | "offered"
  /** Of its text as it was then. */
  digest?: string
  /** What its checks made of this change. */
  results?: CheckResult[]
}

/** One file that a call changed. */
export interface WriteAccount {
  /** The journal and number of the record. */
  id: string
  /** Empty once it is pruned. */
  file: string
  /** Absent where the write was only predicted from the tool call, as it was before format 3. */
  digest?: string
  /** Another session's tools may have made the change. */
  isShared: boolean
  rules: readonly WriteRule[]
}

export function accountOfWrites(examined: Examined): WriteAccount[] {
  const { receipt, call, due } = examined
  if (call.writes.length === 0) return []
  const hadOf = hadOfRules(examined)
  const byPath = due?.bundle?.byPath
  const forAnyFile = [...hadIn(receipt).keys()].filter(
    (item) => byPath && !byPath.includes(item) && isRule(item, receipt),
  )
  const checks = groupBy(
    call.checks.flatMap(({ files, results }) => files.map((file) => ({ file, results }))),
    ({ file }) => file,
  )
  return call.writes.flatMap((write) => {
    const { journal, n, files, digests, items, hints = [], byHost = [], shared } = write
    const versions = write.versions === undefined ? undefined : journal.versions(write.versions)
    const toRule = (item: string): WriteRule => ({ item, had: hadOf(item), digest: versions?.[item]?.digest })
    const due = [...new Set([...items, ...hints, ...forAnyFile, ...byHost])].map(toRule)
    return files.map((file, at) => {
      const own = groupBy(file ? (checks.get(file) ?? []).flatMap(({ results }) => results) : [], ({ item }) => item)
      const unsent = [...own.keys()].filter((item) => !due.some((rule) => rule.item === item)).map(toRule)
      const rules = own.size > 0 ? [...due, ...unsent].map((rule) => ({ ...rule, results: own.get(rule.item) })) : due
      return { id: `${journal.id}:${n}`, file, digest: digests?.[at], isShared: shared === true, rules }
    })
  })
}

const UNSEEN: Record<NonNullable<Receipt["unseen"]>[number], string> = {
  slow: "git took too long to list the changed files",
  failed: "git failed or keeps no log of HEAD, or the disk could not be read",
  too_many: "there were too many files to compare",
  elsewhere: "a tool worked in another repository",
  background: "a command went on in the background",
  shared: "files changed while another session's tools ran too, so neither is credited",
}

/** A sentence for each cause for which the writes of some calls are not all known. */
export function unseenWrites(calls: readonly Receipt[]): string[] {
  const causes = groupBy(
    calls.flatMap(({ unseen = [] }) => unseen),
    (cause) => cause,
  )
  return Array.from(
    causes,
    ([cause, { length }]) => `Writes of ${length} call${length > 1 ? "s" : ""}: ${UNSEEN[cause]}.`,
  )
}
