import { byId, type Content, type Form } from "./pool.ts"
import type { MayReplace, Selection } from "./selection.ts"

/** An exchange can free what an earlier one lacked, so enriching is repeated, but never for long. */
const ENRICH_ROUNDS = 8

/** A content waiting for its turn, priced by its richest form. */
interface Offer {
  content: Content
  relevance: number
  price: number
  /** Relevance per token. Content under the threshold is ranked behind all the rest. */
  value: number
  /** Its keys that neither the bundle nor a better offer covers. */
  newKeys: number
}

const noPoorer: MayReplace = (present, form) => form.candidate.form_rank >= present.candidate.form_rank

function byValue(a: Offer, b: Offer): number {
  return b.value - a.value || byRelevance(a, b)
}

function byRelevance(a: Offer, b: Offer): number {
  return b.relevance - a.relevance || b.newKeys - a.newKeys || a.price - b.price || byId(a.content, b.content)
}

/** The relevance that this order would bring into the room. */
function worth(offers: readonly Offer[], room: number): number {
  let total = 0
  for (const { price, relevance, value } of offers) {
    if (price > room || value < 0) continue
    room -= price
    total += relevance
  }
  return total
}

/** Most relevance per token first, unless taking the most relevant first would bring in more relevance in all. */
function inTurn(contents: readonly Content[], selection: Selection, threshold: number): Content[] {
  const offers = contents.map((content): Offer => {
    selection.survey(content)
    const { relevance } = content
    const price = content.forms.find((form) => form.blocker === null)?.price ?? Number.MAX_SAFE_INTEGER
    return { content, relevance, price, value: relevance < threshold ? relevance - 2 : relevance / price, newKeys: 0 }
  })
  offers.sort(byValue)

  const claimed = new Set<string>()
  for (const offer of offers) {
    for (const key of offer.content.keys) {
      if (!selection.covers(key) && !claimed.has(key)) offer.newKeys++
      claimed.add(key)
    }
  }
  if (claimed.size > 0) offers.sort(byValue)

  const rival = offers.toSorted(byRelevance)
  const better = worth(rival, selection.room) > worth(offers, selection.room) + 1e-9
  return (better ? rival : offers).map((offer) => offer.content)
}

/**
 * Admits the contents of one optional class, and returns them in the order of their turns. All that fit in their
 * richest form come first. The rest then get their poorest form, and any room left over makes those richer.
 */
export function admitOptional(contents: readonly Content[], selection: Selection, threshold: number): Content[] {
  const earns = (content: Content): boolean =>
    content.relevance >= threshold || content.keys.some((key) => !selection.covers(key))
  const level = contents[0]?.level ?? 0
  // To let new content in, a dependency may reduce content of the same class, but none of a stronger one.
  const mayReplace: MayReplace = (present, form) => present.content.level >= level || noPoorer(present, form)

  const turns = inTurn(contents, selection, threshold)
  const waiting: Content[] = []
  for (const content of turns) {
    content.earns = earns(content)
    if (!content.earns) continue
    if (!content.chosen) content.forms.some((form) => selection.admit(form, mayReplace) !== "blocked")
    if (content.chosen) content.wanted = true
    else if (content.forms.length > 1) waiting.push(content)
  }

  for (const content of waiting.sort((a, b) => b.relevance - a.relevance)) {
    content.earns = earns(content)
    if (!content.earns) continue
    if (!content.chosen) content.forms.findLast((form) => selection.admit(form, mayReplace) === "admitted")
    content.wanted = content.chosen !== null
  }
  enrich(turns, selection)
  return turns
}

/** Gives admitted contents richer forms: as many as possible their richest, then the others the best that fits. */
export function enrich(contents: readonly Content[], selection: Selection): void {
  const richer = (content: Content): Form[] =>
    content.forms.filter((form) => form.blocker === null && isRicher(form, content.chosen))
  const extra = (content: Content): number => (content.forms[0]?.price ?? 0) - (content.chosen?.cost ?? 0)
  const reduced = contents.filter((content) => content.wanted && content.chosen !== content.forms[0])
  reduced.sort((a, b) => extra(a) - extra(b) || byId(a, b))

  const upgrade = (form: Form | undefined): boolean => !!form && selection.admit(form, noPoorer) === "admitted"
  for (let round = 0; round < ENRICH_ROUNDS; round++) {
    const before = selection.history.length
    for (const content of reduced) upgrade(richer(content)[0])
    for (const content of reduced) richer(content).some(upgrade)
    if (selection.history.length === before) return
  }
}

function isRicher(form: Form, present: Form | null): boolean {
  return present !== null && form.candidate.form_rank > present.candidate.form_rank
}
