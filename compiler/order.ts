import { type Column, integers, reals } from "./columns.ts"
import { type ContentId, NONE } from "./pool.ts"
import type { Selection } from "./selection.ts"

/** Highest score first, but for near ties. A native sort of numbers leaves little for a comparator, which is slow. */
function roughlySorted(contents: readonly ContentId[], score: Column): ContentId[] {
  const size = contents.length
  const packed = new Float64Array(size)
  for (let at = 0; at < size; at++) {
    packed[at] = Math.floor((1 - score.get(contents[at] as ContentId)) * 2 ** 28) * size + at
  }
  packed.sort()
  return contents.map((_, at) => {
    const key = packed[at] as number
    return contents[key - Math.floor(key / size) * size] as ContentId
  })
}

/**
 * The order in which the contents of one class are tried: most relevance per token first, unless taking the most
 * relevant first would bring in more relevance in all. Each is priced by its richest form.
 */
export function inOrder(contents: readonly ContentId[], selection: Selection, threshold: number): ContentId[] {
  const { pool } = selection
  const { relevance, forms, keys } = pool
  const size = pool.identities.length
  const [price, value, newKeys] = [reals(size), reals(size), integers(size)]
  for (const content of contents) {
    selection.survey(content)
    price.set(content, Infinity)
    for (let at = forms.size(content) - 1; at >= 0; at--) {
      const form = forms.item(content, at)
      if (pool.blocker.get(form) === NONE) price.set(content, selection.price.get(form))
    }
    // Content under the threshold goes behind all the rest, which may yet cover its keys.
    const own = relevance.get(content)
    value.set(content, own < threshold ? own - 2 : own / price.get(content))
  }

  const byRelevance = (a: ContentId, b: ContentId): number =>
    Math.sign(relevance.get(b) - relevance.get(a)) ||
    newKeys.get(b) - newKeys.get(a) ||
    price.get(a) - price.get(b) ||
    pool.compareContents(a, b)
  const byValue = (a: ContentId, b: ContentId): number => Math.sign(value.get(b) - value.get(a)) || byRelevance(a, b)

  const claimed = new Set<number>()
  for (const content of contents.filter((one) => keys.size(one) > 0).sort(byValue)) {
    const before = claimed.size
    for (const key of keys.get(content)) if (!selection.covers(key)) claimed.add(key)
    newKeys.set(content, claimed.size - before)
  }

  const worth = (order: readonly ContentId[]): number => {
    let room = selection.room
    let total = 0
    for (const content of order) {
      if (price.get(content) > room || value.get(content) < 0) continue
      room -= price.get(content)
      total += relevance.get(content)
    }
    return total
  }
  const densest = roughlySorted(contents, value).sort(byValue)
  const agree = densest.every((content, at) => at === 0 || byRelevance(densest[at - 1] as ContentId, content) < 0)
  if (agree) return densest
  const best = roughlySorted(contents, relevance).sort(byRelevance)
  // The margin keeps rounding from deciding between two orders that bring in the same.
  return worth(best) > worth(densest) + 1e-6 ? best : densest
}
