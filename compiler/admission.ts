import { inOrder } from "./order.ts"
import { type ContentId, type Form, LEVEL, NONE, type Pool } from "./pool.ts"
import { DEMAND, type MayReplace, type Selection } from "./selection.ts"

/** An exchange can free what an earlier one lacked, so enriching is repeated, but never for long. */
const ENRICH_ROUNDS = 8

/**
 * Admits the contents of one optional class, and returns them in the order in which they were tried. All that fit in their
 * richest form come first. The rest then get their poorest form, and any room left over makes those richer.
 */
export function admitByValue(level: number, selection: Selection, threshold: number): ContentId[] {
  const { pool, chosen, demand } = selection
  const { forms, rank, relevance } = pool
  const contents = pool.ofLevel(level)
  if (contents.length === 0) return contents

  // To let new content in, a dependency may reduce content of the same class, but none of a stronger one.
  const mayReplace: MayReplace = (present, form) =>
    pool.level.get(pool.content.get(present)) >= level || rank.get(form) >= rank.get(present)
  const admitRichest = (content: ContentId): void => {
    for (let at = 0; at < forms.size(content); at++) {
      if (selection.admit(forms.item(content, at), mayReplace) !== "blocked") return
    }
  }
  const admitPoorest = (content: ContentId): void => {
    for (let at = forms.size(content) - 1; at >= 0; at--) {
      if (selection.admit(forms.item(content, at), mayReplace) === "admitted") return
    }
  }
  /** Returns whether the content is still waiting for a place. */
  const offer = (content: ContentId, admit: (content: ContentId) => void): boolean => {
    const earns = earnsPlace(content, selection, threshold)
    if (earns && chosen.get(content) === NONE) admit(content)
    if (earns && chosen.get(content) === NONE) return true
    demand.set(content, earns ? DEMAND.wanted : DEMAND.unearned)
    return false
  }

  const order = inOrder(contents, selection, threshold)
  const waiting = order.filter((content) => offer(content, admitRichest) && forms.size(content) > 1)
  for (const content of waiting.sort((a, b) => relevance.get(b) - relevance.get(a))) offer(content, admitPoorest)
  enrich(contents, selection)
  return order
}

/**
 * Admits all optional contents by class and relevance, whatever their size, and returns them in that order. Each that a
 * reference may stand for gets its poorest form before any gets a richer one.
 */
export function admitByRelevance(selection: Selection, threshold: number): ContentId[] {
  const { pool, chosen, demand } = selection
  const { forms, rank, relevance } = pool
  const order = [LEVEL.PREFERRED, LEVEL.DISCRETIONARY].flatMap((level) =>
    pool.ofLevel(level).sort((a, b) => relevance.get(b) - relevance.get(a) || pool.compareContents(a, b)),
  )
  const mayReplace = noPoorer(pool)
  const offer = (content: ContentId, choices: readonly Form[]): void => {
    const earns = demand.get(content) === DEMAND.wanted || earnsPlace(content, selection, threshold)
    if (earns) choices.some((form) => selection.admit(form, mayReplace) === "admitted")
    if (!earns || chosen.get(content) !== NONE) demand.set(content, earns ? DEMAND.wanted : DEMAND.unearned)
  }
  for (const content of order) {
    selection.survey(content)
    const open = forms.get(content).filter((form) => pool.blocker.get(form) === NONE)
    const [richest = NONE] = open
    // What is only a reference has nothing to lose, and waits for its turn.
    const isReducible = richest !== NONE && rank.get(richest) > 0 && pool.candidate(richest).min_rank <= 0
    if (isReducible && chosen.get(content) === NONE) offer(content, open.reverse())
  }
  for (const content of order) offer(content, forms.get(content))
  return order
}

function earnsPlace(content: ContentId, selection: Selection, threshold: number): boolean {
  const { relevance, keys } = selection.pool
  return relevance.get(content) >= threshold || keys.get(content).some((key) => !selection.covers(key))
}

function noPoorer({ rank }: Pool): MayReplace {
  return (present, form) => rank.get(form) >= rank.get(present)
}

/** Gives admitted contents richer forms: as many as possible their richest, then the others the best that fits. */
export function enrich(contents: readonly ContentId[], selection: Selection): void {
  const { pool, chosen, demand } = selection
  const { blocker, cost, forms, rank } = pool
  const richer = (content: ContentId): Form[] =>
    forms.get(content).filter((form) => blocker.get(form) === NONE && rank.get(form) > rank.get(chosen.get(content)))
  const extra = (content: ContentId): number =>
    selection.price.get(forms.item(content, 0)) - cost.get(chosen.get(content))
  const reduced = contents
    .filter((content) => demand.get(content) === DEMAND.wanted && chosen.get(content) !== forms.item(content, 0))
    .sort((a, b) => extra(a) - extra(b) || pool.compareContents(a, b))

  const mayReplace = noPoorer(pool)
  const upgrade = (form: Form): boolean => selection.admit(form, mayReplace) === "admitted"
  for (let round = 0; round < ENRICH_ROUNDS; round++) {
    const before = selection.history.length
    for (const content of reduced) richer(content).slice(0, 1).some(upgrade)
    for (const content of reduced) richer(content).some(upgrade)
    if (selection.history.length === before) return
  }
}
