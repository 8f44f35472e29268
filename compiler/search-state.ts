import { type Column, integers, reals } from "./columns.ts"
import { type Form, NONE, type Pool } from "./pool.ts"

/** The forms that the search has taken so far. They can be undone in reverse. */
export class SearchState {
  readonly pool: Pool
  readonly taken: Form[] = []
  readonly banned = new Set<Form>()
  /** For each content. */
  readonly chosen: Column
  /** What each must-have content costs at least, and the sum over those that are still open. */
  readonly least: Column
  leastOpen = 0
  cost = 0
  steps = 0
  private readonly via: Column

  constructor(pool: Pool) {
    this.pool = pool
    this.chosen = integers(pool.identities.length, NONE)
    this.least = reals(pool.identities.length)
    this.via = integers(pool.candidates.length)
  }

  holds(form: Form): boolean {
    return this.chosen.get(this.pool.content.get(form)) === form
  }

  allows(form: Form): boolean {
    const present = this.chosen.get(this.pool.content.get(form))
    return present === NONE ? this.pool.blocker.get(form) === NONE && !this.banned.has(form) : present === form
  }

  /** Takes a form and all it needs, or nothing. */
  take(root: Form): boolean {
    const start = this.taken.length
    let possible = this.takeOne(root, NONE)
    for (let at = start; possible && at < this.taken.length; at++) {
      const form = this.taken[at] as Form
      possible = this.pool.needs.get(form).every((need) => this.takeOne(need, form))
    }
    if (!possible) this.undo(start)
    return possible
  }

  undo(length: number): void {
    while (this.taken.length > length) this.account(this.taken.pop() as Form, -1)
  }

  private takeOne(form: Form, via: Form): boolean {
    this.steps++
    if (this.holds(form)) return true
    this.via.set(form, via)
    if (this.pool.rulesOut(form, this.via) || !this.allows(form)) return false
    this.taken.push(form)
    this.account(form, 1)
    return true
  }

  private account(form: Form, sign: 1 | -1): void {
    const content = this.pool.content.get(form)
    this.chosen.set(content, sign > 0 ? form : NONE)
    this.cost += sign * this.pool.cost.get(form)
    this.leastOpen -= sign * this.least.get(content)
  }
}
