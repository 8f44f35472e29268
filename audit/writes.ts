// The account by write: which rules were for the files that a call changed, and what its model had of each.

import type { Examined } from "../reconcile/examine.ts"
import { isRead } from "../reconcile/wire/formats.ts"
import { isRule, itemOf } from "../records/format.ts"
import type { Receipt } from "../records/types.ts"
import { groupBy } from "../workspace/lists.ts"
import { type Had, hadIn } from "./rules.ts"

export interface WriteRule {
  item: string
  /** `offered`: it is sent on request, and the call does not hold its text. */
  had: Had | "offered"
  /** Known only of a rule that goes by path. */
  required?: boolean
  /** Of its text as it was then. */
  digest?: string
}

export interface WriteAccount {
  /** The journal and number of the record. */
  id: string
  /** A name that was pruned is empty. */
  files: readonly string[]
  /** Absent where the write was only predicted from the tool call, as it was before format 3. */
  digests?: readonly string[]
  /** Another session's tools may have made the change. */
  isShared: boolean
  rules: WriteRule[]
}

export function accountOfWrites({ receipt, call, due, request }: Examined): WriteAccount[] {
  if (call.writes.length === 0) return []
  const had = hadIn(receipt)
  const { byPath, trace = [] } = due?.bundle ?? {}
  const forAnyFile = [...had.keys()].filter((item) => byPath && !byPath.includes(item) && isRule(item, receipt))
  const withText = new Set(trace.flatMap(({ id }) => (id.endsWith("#full") ? itemOf(id) : [])))
  const isDoubtful = receipt.verdict === "unproven" || receipt.verdict === "assembled" || receipt.cut
  const elements = request && !isDoubtful ? [...request.inherited, ...request.elements] : undefined
  const texts = elements?.flatMap(({ content }) => content.parts.filter(isRead))

  /** Of a text that is not in our blocks, by what the request shows of it. */
  function found(samples: readonly string[] = []): Had {
    if (!texts || samples.length === 0) return "unproven"
    const { length } = samples.filter((sample) => texts.some(({ text }) => text.includes(sample)))
    return length === samples.length ? "full" : length > 0 ? "reduced" : "absent"
  }

  return call.writes.map((write) => {
    const { journal, n, files, digests, items, required, hints = [], byHost = [], shared } = write
    const versions = write.versions === undefined ? undefined : journal.versions(write.versions)
    function hadOf(item: string): WriteRule["had"] {
      const samples = versions?.[item]?.samples
      const own = had.get(item)
      if (!own) return byHost.includes(item) ? found(samples) : isDoubtful && !receipt.digest ? "unproven" : "absent"
      const isOffered = own === "full" && trace.length > 0 && !withText.has(item)
      return isOffered && found(samples) !== "full" ? "offered" : own
    }
    const rules = [...new Set([...items, ...hints, ...forAnyFile, ...byHost])].map((item) => {
      return { item, had: hadOf(item), required: required.includes(item), digest: versions?.[item]?.digest }
    })
    return { id: `${journal.id}:${n}`, files, digests, isShared: shared === true, rules }
  })
}

const UNSEEN: Record<NonNullable<Receipt["unseen"]>[number], string> = {
  slow: "git took too long to list the changed files",
  failed: "git failed, or keeps no log of HEAD",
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
