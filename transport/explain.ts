import type { GateCode } from "../candidates/parse/gates.ts"
import type { RecordedBundle } from "../records/types.ts"

export type ItemOutcome =
  | "included"
  | "reduced"
  | "absent"
  | "out-of-scope"
  | "stale"
  | "unauthorised"
  | "outbid"
  | "blocked"
  | "refused"
  | "host-loaded"
  | "duplicate"
  | "broken"

export interface Explanation {
  item: string
  outcome: ItemOutcome
  /** The form that went in. */
  form: string | null
  reason: string
}

export type TraceRow = RecordedBundle["trace"][number]

/** Parts `NAME#FORM`. A name may hold a `#` of its own. */
export function splitId(id: string): { item: string; form: string } {
  const at = id.lastIndexOf("#")
  return at < 0 ? { item: id, form: "full" } : { item: id.slice(0, at), form: id.slice(at + 1) }
}

/** The names that a person may mean: the exact one, else those that end so, with or without the extension. */
export function findItems(wanted: string, names: Iterable<string>): string[] {
  const all = [...new Set(names)]
  if (all.includes(wanted)) return [wanted]
  const endsSo = (name: string): boolean =>
    `/${name}`
      .replace(":", ":/")
      .replace(/(?<=\.\w+)@/, wanted.includes("@") ? "@" : "@/")
      .endsWith(`/${wanted.replace(":", ":/")}`)
  return all.filter((name) => endsSo(name) || endsSo(name.replace(/\.\w+$/, "")))
}

const WHY_ADMITTED: Record<string, string> = {
  required: "it is required",
  pulled_in: "another rule needs it",
  sent: "it was due earlier, and still is",
}

const GATES: Partial<Record<string, ItemOutcome>> = {
  scope_ineligible: "out-of-scope",
  freshness_ineligible: "stale",
  authority_ineligible: "unauthorised",
}

/** These say more than the kind of gate does. */
const CAUSES: Partial<Record<GateCode, ItemOutcome>> = {
  host_file: "host-loaded",
  host_loads: "host-loaded",
  duplicate: "duplicate",
  broken: "broken",
  damaged: "broken",
  unreadable: "broken",
}

/** Why one item went in or stayed out, from a call's trace alone. */
export function explainItem(item: string, trace: readonly TraceRow[]): Explanation {
  const entries = trace.filter(({ id }) => splitId(id).item === item)
  const out = (outcome: ItemOutcome, reason: string, form: string | null = null): Explanation => ({
    item,
    outcome,
    form,
    reason,
  })
  const tokens = ({ cost }: TraceRow): string => `${cost.toLocaleString("en")} tokens`

  const admitted = entries.find(({ decision }) => decision === "admitted")
  if (admitted) {
    const { form } = splitId(admitted.id)
    const cost = tokens(admitted)
    if (form !== "full" && entries.some(({ id }) => splitId(id).form === "full"))
      return out("reduced", `its full text did not fit the budget, so its ${form} stands for it (${cost})`, form)
    const why = WHY_ADMITTED[admitted.reason] ?? "it is in scope and fits the budget"
    return out("included", `${why} (${form === "full" ? "full text" : form}, ${cost})`, form)
  }

  const [cheapest] = entries.toSorted((a, b) => a.cost - b.cost)
  if (!cheapest) return out("absent", "no rule of that name was found")
  for (const { reason, detail, gate } of entries) {
    const outcome = CAUSES[gate as GateCode] ?? GATES[reason]
    if (outcome) return out(outcome, detail ?? reason)
  }
  const blocked = entries.find(({ reason }) => reason === "dependency_blocked")
  const needed = blocked?.detail ? splitId(blocked.detail).item : "another rule"
  if (blocked) return out("blocked", `it goes only with ${needed}, which stayed out`)
  if (entries.some(({ reason }) => reason === "refused"))
    return out("refused", "the call was stopped, so nothing was sent")
  return out("outbid", `even its smallest form (${tokens(cheapest)}) did not fit beside the rules that rank higher`)
}

/** Every item of a trace, in the trace's order. */
export function explainAll(trace: readonly TraceRow[]): Explanation[] {
  const byItem = new Map<string, TraceRow[]>()
  for (const entry of trace) {
    const { item } = splitId(entry.id)
    byItem.set(item, [...(byItem.get(item) ?? []), entry])
  }
  return [...byItem].map(([item, entries]) => explainItem(item, entries))
}
