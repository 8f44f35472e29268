import type { Call } from "./calls.ts"
import type { ReasonCode } from "./reasons.ts"
import type { Copy, Due, DueText, PlacedHit, Target } from "./targets.ts"
import type { SentRequest } from "./wire/requests.ts"

export interface Search {
  call: Call
  due: Due
  target: Target
  sentElsewhere(block: string): boolean
}

/** What is wrong with the copies of a text. */
export interface Fault {
  code: ReasonCode
  facts?: string[]
}

export function copiesOnWire({ call, due, target }: Search, { inherited, elements, format }: SentRequest): Copy[] {
  const hits: PlacedHit[] = []
  for (const list of [inherited, elements]) {
    for (const { key, index, content } of list) {
      if (content.hits.length === 0) continue
      const field = [format.system, format.history, "tools"].includes(key) ? key : "another field"
      const place = `${list === inherited ? "an earlier frame's " : ""}${field}${index === null ? "" : `[${index}]`}`
      for (const hit of content.hits) hits.push({ ...hit, place })
    }
  }
  return target.copies(hits, call, due)
}

/** Undefined when the system text is lost. */
export function copiesAtHook({ call, due, target }: Search): Copy[] | undefined {
  const hits = call.hook?.journal
    .system(call.hook.system)
    ?.flatMap((text, at) =>
      target.find(text).map((hit): PlacedHit => ({ ...hit, role: "system", place: `system[${at}]` })),
    )
  return hits && target.copies(hits, call, due)
}

/** The first text that is not there unchanged, once and in its place. */
export function findFault(copies: readonly Copy[], { due: { texts }, sentElsewhere }: Search): Fault | undefined {
  const found = copies.filter(({ kind }) => kind !== "echo")
  if (texts.length === 0) return found[0] && { code: "not_due", facts: [found[0].place] }
  // A block that claims to be none of them stands in for one that is absent, or else beside the first.
  const absent = texts.find(({ digest }) => !found.some(({ claimed }) => claimed === digest))
  const ownerOf = ({ claimed }: Copy): DueText | undefined =>
    texts.find(({ digest }) => digest === claimed) ?? absent ?? texts[0]
  const copiesOf = (text: DueText): Copy[] => found.filter((copy) => ownerOf(copy) === text)
  return texts.map((text) => faultOf(text, copiesOf(text), sentElsewhere)).find(Boolean)
}

function faultOf(due: DueText, own: readonly Copy[], sentElsewhere: (block: string) => boolean): Fault | undefined {
  const [only] = own
  if (!only) return { code: "missing" }
  if (own.length > 1) {
    const places = own.slice(0, 5).map(({ kind, place, offset }) => `${kind} in ${place} at ${offset}`)
    return { code: "duplicated", facts: [`${own.length}`, ...places] }
  }
  if (only.kind === "rival" && only.shape === "intact" && sentElsewhere(only.text)) return { code: "other_session" }
  if (only.kind !== "exact") return { code: "altered", facts: [only.place] }
  return only.role === due.role ? undefined : { code: "wrong_place", facts: [only.place] }
}
