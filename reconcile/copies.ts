import type { Anchor } from "../records/types.ts"
import type { Call } from "./calls.ts"
import type { ReasonCode } from "./reasons.ts"
import { type Copy, type Due, type DueText, isInPlace, type PlacedHit, type Target } from "./targets.ts"
import { isRead, type Role } from "./wire/formats.ts"
import { followsSigns } from "./wire/position.ts"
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
  /** The text that it is about. */
  of?: DueText
  /** Its one copy, if that is altered. */
  found?: string
}

export function copiesOnWire(
  { call, due, target }: Search,
  { inherited, elements, format, proven }: SentRequest,
): Copy[] {
  const hits: PlacedHit[] = []
  const history = [...inherited, ...elements.filter(({ key }) => key === format.history)]
  const isSystem = ({ content }: (typeof history)[number]): boolean =>
    content.parts.some(({ role }) => role === "system")
  const hasOwnSlot = !format.systemMessages && elements.some(({ key }) => key === format.system)
  const slotLength = hasOwnSlot ? 0 : history.findIndex((element) => !isSystem(element))
  for (const list of [inherited, elements]) {
    for (const element of list) {
      const { key, index, content } = element
      if (content.hits.length === 0) continue
      const field = [format.system, format.history, "tools"].includes(key) ? key : "another field"
      const place = `${list === inherited ? "an earlier frame's " : ""}${field}${index === null ? "" : `[${index}]`}`
      const at = history.indexOf(element)
      const isInHistory = slotLength >= 0 && at >= slotLength
      const follows = ({ signs }: Anchor): boolean => at >= 0 && followsSigns(history, at, signs)
      for (const hit of content.hits) hits.push({ ...hit, place, isInHistory, follows })
    }
  }
  const pruned = proven.map((claimed): Copy => {
    const { text = "", role = "user" } = due.texts.find(({ digest }) => digest === claimed) ?? {}
    const where = { role, place: "a pruned frame", offset: 0, follows: () => true }
    return { text, claimed, shape: "intact", kind: text ? "exact" : "rival", ...where }
  })
  return [...pruned, ...target.copies(hits, call, due)]
}

/** Undefined when the recorded text is lost. */
export function copiesAtHook({ call, due, target }: Search): Copy[] | undefined {
  const { hook } = call
  const system = hook?.journal.system(hook.system)
  // Only blocks are quoted, so the messages say nothing of any other text.
  const quotes = hook?.quotes === undefined || !due.bundle ? [] : hook.journal.quotes(hook.quotes)
  if (!system || !quotes) return undefined
  const find = (text: string, role: Role, place: string, message?: string): PlacedHit[] =>
    target.find(text).map((hit) => ({
      ...hit,
      role,
      place,
      isInHistory: message !== undefined,
      follows: (anchor) => anchor.message === message,
    }))
  const hits = [
    ...system.flatMap((text, at) => find(text, "system", `system[${at}]`)),
    ...quotes.flatMap(({ role, text, message }) => find(text, role, "the messages", message)),
  ]
  return target.copies(hits, call, due)
}

/** For each text that is not there unchanged, once and in its place, what is wrong with it. */
export function findFaults(copies: readonly Copy[], { due: { texts }, sentElsewhere }: Search): Fault[] {
  const found = copies.filter(({ kind }) => kind !== "echo")
  if (texts.length === 0) return found.slice(0, 1).map(({ place }) => ({ code: "not_due", facts: [place] }))
  const byDigest = new Map(texts.map((text) => [text.digest, text]))
  const claimed = new Set(found.map((copy) => copy.claimed))
  const absent = texts.filter(({ digest }) => !claimed.has(digest))
  // A block with an unknown digest counts as an altered copy of an absent text. If none is absent, it duplicates the first.
  const ownerOf = (copy: Copy): DueText | undefined =>
    byDigest.get(copy.claimed) ?? absent.find((text) => isInPlace(copy, text)) ?? absent[0] ?? texts[0]
  const owners = found.map(ownerOf)
  return texts.flatMap((text) => {
    const fault = faultOf(
      text,
      found.filter((_, at) => owners[at] === text),
      sentElsewhere,
    )
    return fault ? { ...fault, of: text } : []
  })
}

function faultOf(due: DueText, own: readonly Copy[], sentElsewhere: (block: string) => boolean): Fault | undefined {
  const [only] = own
  if (!only) return { code: "missing" }
  if (own.length > 1) {
    const places = own.slice(0, 5).map(({ kind, place, offset }) => `${kind} in ${place} at ${offset}`)
    return { code: "duplicated", facts: [`${own.length}`, ...places] }
  }
  if (only.kind === "rival" && only.shape === "intact" && sentElsewhere(only.text)) return { code: "other_session" }
  if (only.kind !== "exact") return { code: "altered", facts: [only.place], found: only.text }
  if (isInPlace(only, due)) return undefined
  return { code: !isRead(only) ? "wrong_place" : due.supplement ? "moved" : "out_of_system", facts: [only.place] }
}
