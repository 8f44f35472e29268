import { byId, type Content, type Form, ruleOutPath } from "./pool.ts"

/** Steps that all hard parts of one input share, and that each part has for every form and link in it. */
const SHARED_STEPS = 2_000_000
const STEPS_PER_LINK = 32

/** One form of each must-have content, with the cost of them and all they need. */
export interface Core {
  /** Null when none was found. */
  forms: Form[] | null
  cost: number
  /** No core costs less. It equals `cost` unless the search ran out of steps, and is infinite when none exists. */
  lowerBound: number
}

/** Contents whose choices bear on each other, and on no others. */
interface Part {
  contents: Content[]
  links: number
}

/** Forms taken on trial. The pool is as it was once they are undone. */
class Trial {
  readonly taken: Form[] = []
  cost = 0
  steps = 0
  readonly banned = new Set<Form>()
  /** What each must-have content costs at least, and the sum over those that are still open. */
  readonly least = new Map<Content, number>()
  leastOpen = 0

  /** Takes a form and all it needs, or nothing. */
  take(root: Form): boolean {
    const start = this.taken.length
    let possible = this.takeOne(root, null)
    for (let at = start; possible && at < this.taken.length; at++) {
      const form = this.taken[at] as Form
      possible = form.needs.every((need) => this.takeOne(need, form))
    }
    if (!possible) this.undo(start)
    return possible
  }

  private takeOne(form: Form, via: Form | null): boolean {
    this.steps++
    if (form.content.chosen) return form.admitted
    form.via = via
    if (form.blocker !== null) ruleOutPath(form)
    if (!this.allows(form)) return false
    form.content.chosen = form
    this.taken.push(form)
    this.cost += form.cost
    this.leastOpen -= this.least.get(form.content) ?? 0
    return true
  }

  allows(form: Form): boolean {
    return form.content.chosen ? form.admitted : form.blocker === null && !this.banned.has(form)
  }

  undo(length: number): void {
    while (this.taken.length > length) {
      const form = this.taken.pop() as Form
      form.content.chosen = null
      this.cost -= form.cost
      this.leastOpen += this.least.get(form.content) ?? 0
    }
  }
}

/** The forms that may stand for a must-have content. */
function options(content: Content): Form[] {
  const pinned = content.forms.filter((form) => form.pinned)
  if (pinned.length > 0) return pinned.length === 1 ? pinned : []
  return content.forms.filter((form) => form.blocker === null)
}

/** Every must-have content in its first possible form, if those go together and fit. Forms are sorted richest first. */
export function richestCore(mustHave: readonly Content[], budget: number): Form[] | null {
  const trial = new Trial()
  const forms = mustHave.flatMap((content) => options(content)[0] ?? [])
  const fits = forms.length === mustHave.length && forms.every((form) => trial.take(form)) && trial.cost <= budget
  trial.undo(0)
  return fits ? forms : null
}

/** The cheapest core. The search never looks at the budget, so more budget cannot make it fail. */
export function cheapestCore(mustHave: readonly Content[]): Core {
  const trial = new Trial()
  const core = searchCore(mustHave, trial)
  trial.undo(0)
  return core
}

function searchCore(mustHave: readonly Content[], trial: Trial): Core {
  const impossible = { forms: null, cost: Infinity, lowerBound: Infinity }
  if (!mustHave.every((content) => takeUnavoidable(content, trial))) return impossible
  const forms = mustHave.flatMap((content) => content.chosen ?? [])
  const core = { cost: trial.cost, lowerBound: trial.cost }
  const { parts, needed } = split(mustHave.filter((content) => !content.chosen))
  let shared = SHARED_STEPS
  for (const part of parts) {
    const own = part.links * STEPS_PER_LINK
    trial.steps = 0
    const best = searchPart(part.contents, needed, trial, own + shared)
    shared = Math.max(0, shared - Math.max(0, trial.steps - own))
    if (best.lowerBound === Infinity) return impossible
    for (const form of best.forms ?? []) forms.push(form)
    core.cost += best.cost
    core.lowerBound += best.lowerBound
  }
  return { forms: core.cost < Infinity ? forms : null, ...core }
}

/** Takes a content's only form, or else what all of its forms need. */
function takeUnavoidable(content: Content, trial: Trial): boolean {
  const [first, ...others] = options(content)
  if (!first) return false
  if (others.length === 0) return trial.take(first)
  let common = first.needs
  for (const other of others) {
    if (common.length === 0) break
    const needs = new Set(other.needs)
    common = common.filter((need) => needs.has(need))
  }
  return common.every((need) => trial.take(need))
}

/** Splits the open contents into parts, and finds the contents that some form needs. */
function split(open: readonly Content[]): { parts: Part[]; needed: Set<Content> } {
  const neighbours = new Map<Content, Content[]>(open.map((content) => [content, []]))
  const needed = new Set<Content>()
  for (const [content, own] of neighbours) {
    for (const { content: other } of content.forms.flatMap((form) => form.needs)) {
      if (other.chosen) continue
      needed.add(other)
      own.push(other)
      if (!neighbours.get(other)?.push(content)) neighbours.set(other, [content])
    }
  }

  const unplaced = new Set(open)
  const parts: Part[] = []
  for (const start of unplaced) {
    const reached = new Set([start])
    const part: Part = { contents: [], links: 0 }
    for (const content of reached) {
      if (unplaced.delete(content)) part.contents.push(content)
      for (const form of content.forms) part.links += 1 + form.needs.length
      for (const other of neighbours.get(content) ?? []) reached.add(other)
    }
    parts.push(part)
  }
  return { parts, needed }
}

/**
 * Branch and bound. Each branch takes one form or bans it. It turns on a dependency before the form that needs it,
 * because once a shared dependency is settled, the forms that share it need no branches of their own.
 */
function searchPart(contents: readonly Content[], needed: Set<Content>, trial: Trial, limit: number): Core {
  const choices = contents.map((content) => content.forms.toSorted((a, b) => a.cost - b.cost || byId(a, b)))
  const start = { length: trial.taken.length, cost: trial.cost }
  trial.leastOpen = 0
  for (const [at, content] of contents.entries()) {
    const least = choices[at]?.find((form) => trial.allows(form))?.cost ?? 0
    trial.least.set(content, least)
    trial.leastOpen += least
  }
  const best: Core = { forms: null, cost: Infinity, lowerBound: trial.leastOpen }
  const branches: { pivot: Form; at: number; length: number; last: boolean }[] = []
  let at = 0

  const advance = (): boolean => {
    if (trial.cost - start.cost + trial.leastOpen >= best.cost) return false
    for (; contents[at]?.chosen; at++) trial.steps++
    if (at === contents.length) {
      best.forms = contents.map((content) => content.chosen as Form)
      best.cost = trial.cost - start.cost
      trial.steps += contents.length
      return false
    }
    const form = choices[at]?.find((choice) => {
      trial.steps += 1 + choice.needs.length
      return trial.allows(choice) && choice.needs.every((need) => trial.allows(need))
    })
    if (!form) return false
    const pivot = form.needs.find((need) => !need.admitted) ?? form
    // The cheapest form, with nothing more to bring and in nobody's way, cannot be bettered.
    branches.push({ pivot, at, length: trial.taken.length, last: pivot === form && !needed.has(form.content) })
    return trial.take(pivot)
  }

  const retreat = (): boolean => {
    for (let branch = branches.pop(); branch; branch = branches.pop()) {
      trial.undo(branch.length)
      trial.banned.delete(branch.pivot)
      if (branch.last) continue
      trial.banned.add(branch.pivot)
      branches.push({ ...branch, last: true })
      at = branch.at
      return true
    }
    return false
  }

  let searching = true
  while (searching && trial.steps < limit) searching = advance() || retreat()
  if (!searching) best.lowerBound = best.cost
  trial.undo(start.length)
  return best
}
