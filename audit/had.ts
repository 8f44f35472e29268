// What one call's model had of each rule.
import type { Examined } from "../reconcile/examine.ts"
import { isRead } from "../reconcile/wire/formats.ts"
import { itemOf } from "../records/format.ts"
import type { Receipt } from "../records/types.ts"

/** What a call's model had of an item that was due. `unproven`: it was sent, but nothing shows that it was read. */
export type Had = "full" | "reduced" | "absent" | "unproven"

/** Whatever else was wrong with it, no model saw this call. */
export function isUnread({ verdict, status }: Receipt): boolean {
  return verdict === "unsent" || verdict === "refused" || verdict === "rejected" || (status ?? 0) >= 300
}

const isUnproven = ({ verdict, cut }: Receipt): boolean =>
  verdict === "unproven" || verdict === "assembled" || cut === true

/** For each item that was due in a call. Empty for a call that no model read. */
export function hadIn(receipt: Receipt): Map<string, Had> {
  const { status, items, lost, reduced = [], absent = [] } = receipt
  if (isUnread(receipt)) return new Map()
  const isDoubtful = isUnproven(receipt) || status === null
  const had = new Map(items.map((item): [string, Had] => [item, isDoubtful ? "unproven" : "full"]))
  for (const item of isDoubtful ? [] : reduced) had.set(item, "reduced")
  for (const item of [...lost, ...absent]) had.set(item, "absent")
  return had
}

/** Gives a function that says what a call which changed files had of a rule. */
export function hadOfRules({ receipt, call, due, request }: Examined): (item: string) => Had | "offered" {
  const had = hadIn(receipt)
  const trace = call.writes.length + call.checks.length > 0 ? (due?.bundle?.trace ?? []) : []
  const withText = new Set(trace.flatMap(({ id }) => (id.endsWith("#full") ? itemOf(id) : [])))
  const byHost = new Set(call.writes.flatMap((write) => write.byHost ?? []))
  const isDoubtful = isUnproven(receipt)

  /** Of a text that is not among our blocks' rules, by what the request shows of it. */
  function found(item: string): Had {
    const { journal, versions } = call.writes.at(-1) ?? {}
    const samples = versions === undefined ? undefined : journal?.versions(versions)?.[item]?.samples
    if (!request || isDoubtful || !samples?.length) return "unproven"
    const texts = [...request.inherited, ...request.elements].flatMap(({ content }) => content.parts.filter(isRead))
    const { length } = samples.filter((sample) => texts.some(({ text }) => text.includes(sample)))
    return length === samples.length ? "full" : length > 0 ? "reduced" : "absent"
  }

  return (item) => {
    const own = had.get(item)
    if (!own) return byHost.has(item) ? found(item) : isDoubtful && !receipt.digest ? "unproven" : "absent"
    const isOffered = own === "full" && trace.length > 0 && !withText.has(item)
    return isOffered && found(item) !== "full" ? "offered" : own
  }
}
