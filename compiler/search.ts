import { type ContentId, type Form, NONE, type Pool } from "./pool.ts"
import { SearchState } from "./search-state.ts"

/** Steps that all hard clusters of one input share, and that each cluster has for every form and link in it. */
const SHARED_STEPS = 2_000_000
const STEPS_PER_LINK = 32

/** One form of each must-have content, with the cost of them and all they need. */
export interface RequiredCore {
  /** Null when none was found. */
  forms: Form[] | null
  cost: number
  /** No core costs less. It equals `cost` unless the search ran out of steps, and is infinite when none exists. */
  lowerBound: number
}

/** Contents whose choices bear on each other, and on no others. */
interface Cluster {
  contents: ContentId[]
  links: number
}

/** The forms that may stand for a must-have content. */
function options(pool: Pool, content: ContentId): Form[] {
  const forms = pool.forms.get(content)
  const pinned = forms.filter((form) => pool.pinned.has(form))
  if (pinned.length > 0) return pinned.length === 1 ? pinned : []
  return forms.filter((form) => pool.blocker.get(form) === NONE)
}

/** Every must-have content in its richest form, if those go together and fit. The contents have been surveyed. */
export function richestCore(pool: Pool, mustHave: readonly ContentId[], budget: number): Form[] | null {
  if (mustHave.length === 0) return []
  const state = new SearchState(pool)
  const forms = mustHave.map((content) => options(pool, content)[0] ?? NONE)
  return forms.every((form) => form !== NONE && state.take(form)) && state.cost <= budget ? forms : null
}

/** The cheapest core. The search never looks at the budget, so more budget cannot make it fail. */
export function cheapestCore(pool: Pool, mustHave: readonly ContentId[]): RequiredCore {
  const state = new SearchState(pool)
  const impossible = { forms: null, cost: Infinity, lowerBound: Infinity }
  if (!mustHave.every((content) => takeUnavoidable(content, state))) return impossible
  const forms = mustHave.map((content) => state.chosen.get(content)).filter((form) => form !== NONE)
  const core = { cost: state.cost, lowerBound: state.cost }
  const { clusters, needed } = split(mustHave, state)
  let shared = SHARED_STEPS
  for (const cluster of clusters) {
    const own = cluster.links * STEPS_PER_LINK
    state.steps = 0
    const best = searchCluster(cluster.contents, needed, state, own + shared)
    shared = Math.max(0, shared - Math.max(0, state.steps - own))
    if (best.lowerBound === Infinity) return impossible
    for (const form of best.forms ?? []) forms.push(form)
    core.cost += best.cost
    core.lowerBound += best.lowerBound
  }
  return { forms: core.cost < Infinity ? forms : null, ...core }
}

/** Takes a content's only form, or else what all of its forms need. */
function takeUnavoidable(content: ContentId, state: SearchState): boolean {
  const [first, ...others] = options(state.pool, content)
  if (first === undefined) return false
  if (others.length === 0) return state.take(first)
  let common = state.pool.needs.get(first)
  for (const other of others) {
    if (common.length === 0) break
    const needs = new Set(state.pool.needs.get(other))
    common = common.filter((need) => needs.has(need))
  }
  return common.every((need) => state.take(need))
}

/** Splits the open contents into clusters, and finds the contents that some form needs. */
function split(
  mustHave: readonly ContentId[],
  { pool, chosen }: SearchState,
): { clusters: Cluster[]; needed: Set<ContentId> } {
  const open = mustHave.filter((content) => chosen.get(content) === NONE)
  const neighbours = new Map<ContentId, ContentId[]>(open.map((content) => [content, []]))
  const needed = new Set<ContentId>()
  for (const [content, own] of neighbours) {
    for (const need of pool.forms.get(content).flatMap((form) => pool.needs.get(form))) {
      const other = pool.content.get(need)
      if (chosen.get(other) !== NONE) continue
      needed.add(other)
      own.push(other)
      if (!neighbours.get(other)?.push(content)) neighbours.set(other, [content])
    }
  }

  const unplaced = new Set(open)
  const clusters: Cluster[] = []
  for (const start of unplaced) {
    const reached = new Set([start])
    const cluster: Cluster = { contents: [], links: 0 }
    for (const content of reached) {
      if (unplaced.delete(content)) cluster.contents.push(content)
      for (const form of pool.forms.get(content)) cluster.links += 1 + pool.needs.size(form)
      for (const other of neighbours.get(content) ?? []) reached.add(other)
    }
    cluster.contents.sort((a, b) => pool.compareContents(a, b))
    clusters.push(cluster)
  }
  return { clusters, needed }
}

/**
 * Branch and bound. Each branch takes one form or bans it. It turns on a dependency before the form that needs it,
 * because once a shared dependency is settled, the forms that share it need no branches of their own.
 */
function searchCluster(
  contents: readonly ContentId[],
  needed: Set<ContentId>,
  state: SearchState,
  limit: number,
): RequiredCore {
  const { pool, chosen } = state
  const cheapestFirst = (a: Form, b: Form): number => pool.cost.get(a) - pool.cost.get(b) || pool.compareForms(a, b)
  const choices = contents.map((content) => pool.forms.get(content).sort(cheapestFirst))
  const start = { length: state.taken.length, cost: state.cost }
  state.leastOpen = 0
  for (const [at, content] of contents.entries()) {
    const cheapest = choices[at]?.find((form) => state.allows(form))
    const least = cheapest === undefined ? 0 : pool.cost.get(cheapest)
    state.least.set(content, least)
    state.leastOpen += least
  }
  const best: RequiredCore = { forms: null, cost: Infinity, lowerBound: state.leastOpen }
  const branches: { pivot: Form; at: number; length: number; last: boolean }[] = []
  let at = 0

  const advance = (): boolean => {
    if (state.cost - start.cost + state.leastOpen >= best.cost) return false
    for (; at < contents.length && chosen.get(contents[at] as ContentId) !== NONE; at++) state.steps++
    if (at === contents.length) {
      best.forms = contents.map((content) => chosen.get(content))
      best.cost = state.cost - start.cost
      state.steps += contents.length
      return false
    }
    const form = choices[at]?.find((choice) => {
      state.steps += 1 + pool.needs.size(choice)
      return state.allows(choice) && pool.needs.get(choice).every((need) => state.allows(need))
    })
    if (form === undefined) return false
    const pivot = pool.needs.get(form).find((need) => !state.holds(need)) ?? form
    // The cheapest form, with nothing more to bring and in nobody's way, cannot be bettered.
    branches.push({
      pivot,
      at,
      length: state.taken.length,
      last: pivot === form && !needed.has(pool.content.get(form)),
    })
    return state.take(pivot)
  }

  const retreat = (): boolean => {
    for (let branch = branches.pop(); branch; branch = branches.pop()) {
      state.undo(branch.length)
      state.banned.delete(branch.pivot)
      if (branch.last) continue
      state.banned.add(branch.pivot)
      branches.push({ ...branch, last: true })
      at = branch.at
      return true
    }
    return false
  }

  let searching = true
  while (searching && state.steps < limit) searching = advance() || retreat()
  if (!searching) best.lowerBound = best.cost
  state.undo(start.length)
  return best
}
