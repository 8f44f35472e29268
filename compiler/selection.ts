import { type Column, integers, reals } from "./columns.ts"
import { type ContentId, type Form, NONE, type Pool } from "./pool.ts"

export type Admission = "admitted" | "blocked" | "too_dear"

/** Whether a form may take the place of another form of its content. */
export type MayReplace = (present: Form, form: Form) => boolean

/** Whether a content is in the bundle for its own sake, or could not earn a place. Until its turn it is neither. */
export const DEMAND = { wanted: 1, unearned: 2 }

/** How many forms of a closure are priced to decide an order. Admission prices them all. */
const SURVEY_LIMIT = 16

/** A bundle in the making. After every step it is closed under dependencies and groups, and within the budget. */
export class Selection {
  readonly pool: Pool
  /** Tokens left. */
  room: number
  /** Every admission in turn. Some have since been replaced. */
  readonly history: Form[] = []

  // For each content:
  readonly chosen: Column
  readonly demand: Column
  private readonly contentWalk: Column

  // For each form:
  /** Its cost with what it would bring along, as last worked out. */
  readonly price: Column
  /** The form that stood in its way when it was last tried. */
  readonly obstacle: Column
  /** The form through which the latest walk reached it. Walks stop at admitted forms, so theirs is what brought them. */
  readonly via: Column
  /** How many admitted forms need it. */
  private readonly holders: Column
  private readonly formWalk: Column
  private readonly tooDearIn: Column

  private readonly coverage: Column
  /** The number of the latest walk, with which it stamps the forms and contents that it reaches. */
  private walk = 0
  /** Goes up when tokens are given back. A form that did not fit is tried again only after that. */
  private refunds = 1
  /** Forms that need a form whose rival may not be replaced, under the rule last used and until something leaves. */
  private readonly stuck = new Map<Form, Form>()
  private stuckUnder: MayReplace | null = null

  constructor(pool: Pool, budget: number) {
    const [forms, contents] = [pool.candidates.length, pool.identities.length]
    this.pool = pool
    this.room = budget
    this.chosen = integers(contents, NONE)
    this.demand = integers(contents)
    this.contentWalk = integers(contents)
    this.price = reals(forms)
    this.obstacle = integers(forms, NONE)
    this.via = integers(forms, NONE)
    this.holders = integers(forms)
    this.formWalk = integers(forms)
    this.tooDearIn = integers(forms)
    this.coverage = integers(pool.keyCount)
  }

  /** The admitted form of this form's content, if any. */
  present(form: Form): Form {
    return this.chosen.get(this.pool.content.get(form))
  }

  holds(form: Form): boolean {
    return this.present(form) === form
  }

  covers(key: number): boolean {
    return this.coverage.get(key) > 0
  }

  /** Prices a content's forms against what is admitted, and sorts them richest first. */
  survey(content: ContentId): void {
    const { forms } = this.pool
    for (let at = 0; at < forms.size(content); at++) this.estimate(forms.item(content, at))
    forms.sort(content, this.richestFirst)
  }

  private readonly richestFirst = (a: Form, b: Form): number =>
    this.pool.rank.get(b) - this.pool.rank.get(a) ||
    this.price.get(a) - this.price.get(b) ||
    this.pool.compareForms(a, b)

  private estimate(form: Form): void {
    const { cost, needs } = this.pool
    this.price.set(form, cost.get(form))
    if (needs.size(form) === 0) return
    const reached = [form]
    for (const next of reached) {
      for (let at = 0; at < needs.size(next) && reached.length < SURVEY_LIMIT; at++) {
        const need = needs.item(next, at)
        if (this.holds(need) || reached.includes(need)) continue
        reached.push(need)
        this.price.add(form, cost.get(need))
      }
    }
  }

  /** Admits a form with all that it needs, or changes nothing. */
  admit(form: Form, mayReplace: MayReplace): Admission {
    const { blocker, cost, needs } = this.pool
    if (this.holds(form)) return "admitted"
    this.via.set(form, NONE)
    this.obstacle.set(form, blocker.get(form))
    if (blocker.get(form) !== NONE) return "blocked"
    if (needs.size(form) > 0 || this.present(form) !== NONE) return this.exchange(form, mayReplace)
    this.price.set(form, cost.get(form))
    if (cost.get(form) > this.room) return "too_dear"
    this.add(form)
    return "admitted"
  }

  private exchange(root: Form, mayReplace: MayReplace): Admission {
    const arriving = this.closure(root, mayReplace)
    if (typeof arriving === "string") return arriving
    const leaving = this.displaced(root, arriving)
    if (!leaving) return "blocked"
    let price = 0
    for (const form of arriving) price += this.pool.cost.get(form)
    for (const form of leaving) price -= this.pool.cost.get(form)
    if (price > this.room) return this.tooDear(arriving, NONE)
    if (price < 0) this.refunds++
    if (leaving.length > 0) this.stuck.clear()
    for (const form of leaving) this.account(form, -1)
    for (const form of arriving) this.add(form)
    return "admitted"
  }

  /** The forms that `root` would bring, depth first, or why it cannot come. */
  private closure(root: Form, mayReplace: MayReplace): Form[] | Admission {
    const { pool } = this
    const walk = ++this.walk
    if (mayReplace !== this.stuckUnder) this.stuck.clear()
    this.stuckUnder = mayReplace
    // A form that leaves may free its dependencies, and so pay for what was too dear.
    const mayFreeMore = this.present(root) !== NONE && pool.needs.size(this.present(root)) > 0
    const arriving: Form[] = []
    const stack = [root]
    for (let form = stack.pop(); form !== undefined; form = stack.pop()) {
      if (this.formWalk.get(form) === walk) continue
      if (pool.rulesOut(form, this.via)) return this.blocked(root, pool.blocker.get(form))
      const content = pool.content.get(form)
      const rival = this.chosen.get(content)
      if (this.contentWalk.get(content) === walk) return this.clash(root, form, arriving)
      if (rival !== NONE && (pool.pinned.has(rival) || !mayReplace(rival, form))) {
        return form === root ? this.blocked(root, rival) : this.stick(root, form, form)
      }
      const obstacle = this.stuck.get(form)
      if (obstacle !== undefined) return this.stick(root, form, obstacle)
      if (form !== root && this.tooDearIn.get(form) === this.refunds && !mayFreeMore)
        return this.tooDear(arriving, form)
      this.formWalk.set(form, walk)
      this.contentWalk.set(content, walk)
      arriving.push(form)
      for (const need of pool.needs.get(form)) {
        if (this.holds(need) || this.formWalk.get(need) === walk) continue
        this.via.set(need, form)
        stack.push(need)
      }
    }
    return arriving
  }

  /** The forms that would leave: those replaced, and what only they need. Null if a replaced one has to stay. */
  private displaced(root: Form, arriving: readonly Form[]): Form[] | null {
    const { content, needs } = this.pool
    const replaced = arriving.map((form) => this.present(form)).filter((form) => form !== NONE)
    if (replaced.length === 0) return replaced

    // Counts the holders that each form would lose. Plain reference counts would keep a cycle alive.
    const stillNeeded = new Set<Form>()
    for (const form of arriving) for (const need of needs.get(form)) stillNeeded.add(need)
    const lost = new Map(replaced.map((form) => [form, 0]))
    for (const form of lost.keys()) {
      for (const need of needs.get(form)) {
        const mayLeave = this.demand.get(content.get(need)) !== DEMAND.wanted && !stillNeeded.has(need)
        if (mayLeave || lost.has(need)) lost.set(need, (lost.get(need) ?? 0) + 1)
      }
    }
    const doubtful = [...lost.keys()]
    const staying = new Set(
      doubtful.filter((form) => stillNeeded.has(form) || lost.get(form) !== this.holders.get(form)),
    )
    for (const form of staying) {
      if (this.contentWalk.get(content.get(form)) === this.walk) {
        this.blocked(root, form)
        return null
      }
      for (const need of needs.get(form)) if (lost.has(need)) staying.add(need)
    }
    return doubtful.filter((form) => !staying.has(form))
  }

  private blocked(root: Form, obstacle: Form): Admission {
    this.obstacle.set(root, obstacle)
    return "blocked"
  }

  /** The forms through which this walk reached `form`, back to its root. */
  private pathTo(form: Form): Form[] {
    const path: Form[] = []
    for (let step = form; step !== NONE; step = this.via.get(step)) path.push(step)
    return path
  }

  private stick(root: Form, form: Form, obstacle: Form): Admission {
    for (const step of this.pathTo(form)) this.stuck.set(step, obstacle)
    return this.blocked(root, obstacle)
  }

  /** The walk has met a second form of one content. Whatever needs both is ruled out for good. */
  private clash(root: Form, second: Form, arriving: readonly Form[]): Admission {
    const { blocker, content } = this.pool
    const first = arriving.find((form) => content.get(form) === content.get(second)) as Form
    const needFirst = new Set(this.pathTo(first))
    for (const form of this.pathTo(second)) if (needFirst.has(form)) blocker.set(form, second)
    return this.blocked(root, second)
  }

  /**
   * Prices each branch of a failed walk, which may have stopped at a form `known` to be too dear. Remembering the dear
   * branches keeps a long chain from being walked once for every link.
   */
  private tooDear(arriving: readonly Form[], known: Form): Admission {
    const { cost } = this.pool
    for (const form of arriving) {
      const rival = this.present(form)
      this.price.set(form, cost.get(form) - (rival === NONE ? 0 : cost.get(rival)))
    }
    if (known !== NONE) this.price.add(this.via.get(known), this.price.get(known))
    for (const form of arriving.toReversed()) {
      if (this.price.get(form) > this.room) this.tooDearIn.set(form, this.refunds)
      if (this.via.get(form) !== NONE) this.price.add(this.via.get(form), this.price.get(form))
    }
    return "too_dear"
  }

  private add(form: Form): void {
    this.history.push(form)
    this.account(form, 1)
  }

  private account(form: Form, sign: 1 | -1): void {
    const { cost, keys, needs } = this.pool
    const content = this.pool.content.get(form)
    this.chosen.set(content, sign > 0 ? form : NONE)
    this.room -= sign * cost.get(form)
    for (const need of needs.get(form)) this.holders.add(need, sign)
    for (const key of keys.get(content)) this.coverage.add(key, sign)
  }
}
