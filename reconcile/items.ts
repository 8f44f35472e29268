// What became of each item in one call.
import { blocksOf, distinctFiles, isRule } from "../records/format.ts"
import type { Receipt, RecordedBundle, Verdict } from "../records/types.ts"
import type { Call } from "./calls.ts"
import type { CallVerdict } from "./verdict.ts"
import { isRead } from "./wire/formats.ts"
import type { SentRequest } from "./wire/requests.ts"

/** The items that were due and did not go whole, because of the budget or of a dependency. */
export function shortfallOf(bundle: RecordedBundle): Pick<Receipt, "reduced" | "absent"> {
  const sent = new Map(blocksOf(bundle).flatMap(({ items }) => items.map(({ name, form }) => [name, form])))
  // An item that is only ever offered has no full text to fall short of.
  const due = bundle.trace.flatMap(({ id, reason }) =>
    id.endsWith("#full") && /^(?:budget|dependency_blocked|alternative_selected)$/.test(reason) ? id.slice(0, -5) : [],
  )
  const [reduced, absent] = [due.filter((name) => sent.has(name)), due.filter((name) => !sent.has(name))]
  return { ...(reduced.length > 0 && { reduced }), ...(absent.length > 0 && { absent }) }
}

/** The items whose own text did not arrive, wherever their block went. On a refusal, those that caused it. */
export function lostItems(
  verdict: Verdict,
  { copies = [], faults = [] }: CallVerdict,
  bundle?: RecordedBundle,
  request?: SentRequest,
): string[] {
  if (!bundle) return []
  if (verdict === "refused") return bundle.blocking
  const parts =
    request && faults.length > 0
      ? [...request.inherited, ...request.elements].flatMap(({ content }) => content.parts.filter(isRead))
      : []
  const ours = copies.filter((copy) => copy.kind !== "echo" && isRead(copy))
  return faults.flatMap(({ of }) => {
    const { block, items } = of?.supplement ?? bundle
    // A tool's result may quote a rule's file, so outside the system text its label must be there too.
    const arrived = (labelled: string): boolean => {
      const own = labelled.split("\n").slice(1, -1).join("\n") || labelled
      return (
        ours.some(({ text }) => text.includes(own)) ||
        parts.some(({ role, text }) =>
          role === "system" ? text.includes(own) : of?.supplement && text.includes(labelled),
        )
      )
    }
    return items.filter(({ start, end }) => !arrived(block.slice(start, end).trim())).map(({ name }) => name)
  })
}

export type ItemFates = Pick<Receipt, "items" | "lost" | "absent" | "additions">

interface LateRule {
  item: string
  files: string[]
  required: boolean
}

/** The rules that a call lacked for files that it changed. */
export function lateRules({ writes }: Call, had: ItemFates, byPath: readonly string[] = []): LateRule[] {
  const { items, lost, absent = [] } = had
  const late = new Map<string, LateRule>()
  for (const write of writes.filter(({ shared }) => !shared)) {
    const lacking = [
      ...write.items.filter((item) => !items.includes(item) || lost.includes(item)),
      ...[...lost, ...absent].filter((item) => !byPath.includes(item)),
    ]
    for (const item of new Set(lacking.filter((each) => isRule(each, had)))) {
      const rule = late.get(item) ?? { item, files: [], required: write.required.includes(item) }
      late.set(item, rule)
      rule.files = distinctFiles([...rule.files, ...write.files])
    }
  }
  return [...late.values()]
}
