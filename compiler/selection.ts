import { byId, type Content, type Form, ruleOutPath } from "./pool.ts"

export type Outcome = "admitted" | "blocked" | "too_dear"

/** Whether a form may take the place of another form of its content. */
export type MayReplace = (present: Form, form: Form) => boolean

/** How many forms of a closure are priced to decide an order. Admission prices them all. */
const SURVEY_LIMIT = 16

function richestFirst(a: Form, b: Form): number {
  return b.candidate.form_rank - a.candidate.form_rank || a.price - b.price || byId(a, b)
}

/** A bundle in the making. After every step it is closed under dependencies and groups, and within the budget. */
export class Selection {
  /** Tokens left. */
  room: number
  /** Every admission in turn, with the form that brought it. Some have since been replaced. */
  readonly history: { form: Form; via: Form | null }[] = []
  private readonly coverage = new Map<string, number>()
  private walk = 0
  /** What is too dear stays so until something is given back, which starts a new era. */
  private era = 1

  constructor(budget: number) {
    this.room = budget
  }

  covers(key: string): boolean {
    return (this.coverage.get(key) ?? 0) > 0
  }

  /** Prices a content's forms against what is admitted, and sorts them richest first. */
  survey(content: Content): void {
    for (const form of content.forms) {
      if (form.needs.length === 0) continue
      const reached = [form]
      form.price = 0
      for (const next of reached) {
        form.price += next.cost
        for (const need of next.needs) {
          if (reached.length === SURVEY_LIMIT) break
          if (!need.admitted && !reached.includes(need)) reached.push(need)
        }
      }
    }
    if (content.forms.length > 1) content.forms.sort(richestFirst)
  }

  /** Admits a form with all that it needs, or changes nothing. */
  admit(form: Form, mayReplace: MayReplace): Outcome {
    form.obstacle = form.blocker
    if (form.blocker !== null) return "blocked"
    if (form.needs.length > 0 || form.content.chosen)
      return form.admitted ? "admitted" : this.exchange(form, mayReplace)
    form.price = form.cost
    if (form.cost > this.room) return "too_dear"
    this.add(form, null)
    return "admitted"
  }

  private exchange(root: Form, mayReplace: MayReplace): Outcome {
    const arriving = this.closure(root, mayReplace)
    if (typeof arriving === "string") return arriving
    const leaving = this.displaced(root, arriving)
    if (!leaving) return "blocked"
    let price = 0
    for (const form of arriving) price += form.cost
    for (const form of leaving) price -= form.cost
    if (price > this.room) {
      this.markTooDear(arriving)
      return "too_dear"
    }
    if (price < 0) this.era++
    for (const form of leaving) this.remove(form)
    for (const form of arriving) this.add(form, form.via)
    return "admitted"
  }

  /** The forms that `root` would bring, depth first, or why it cannot come. */
  private closure(root: Form, mayReplace: MayReplace): Form[] | Outcome {
    const walk = ++this.walk
    // A form that leaves may free its dependencies, and so pay for what was too dear.
    const mayFreeMore = (root.content.chosen?.needs.length ?? 0) > 0
    const arriving: Form[] = []
    const stack = [root]
    root.via = null
    for (let form = stack.pop(); form; form = stack.pop()) {
      if (form.walk === walk) continue
      const rival = form.content.chosen
      if (form.blocker !== null) ruleOutPath(form)
      if (
        form.blocker !== null ||
        form.content.walk === walk ||
        (rival && (rival.pinned || !mayReplace(rival, form)))
      ) {
        root.obstacle = form.blocker ?? (form === root && rival ? rival.id : form.id)
        return "blocked"
      }
      if (form !== root && form.tooDearIn === this.era && !mayFreeMore) {
        this.markTooDear(arriving, form)
        return "too_dear"
      }
      form.walk = form.content.walk = walk
      arriving.push(form)
      for (const need of form.needs) {
        if (need.admitted || need.walk === walk) continue
        need.via = form
        stack.push(need)
      }
    }
    return arriving
  }

  /** The forms that would leave: those replaced, and what only they need. Null if a replaced one has to stay. */
  private displaced(root: Form, arriving: readonly Form[]): Iterable<Form> | null {
    const replaced: Form[] = []
    for (const { content } of arriving) if (content.chosen) replaced.push(content.chosen)
    if (replaced.every((form) => form.holders === 0 && form.needs.length === 0)) {
      if (arriving.every((form) => form.needs.every((need) => !this.isReplaced(need)))) return replaced
    }

    // Counts the holders that each form would lose. Plain reference counts would keep a cycle alive.
    const stillNeeded = new Set(arriving.flatMap((form) => form.needs))
    const lost = new Map(replaced.map((form) => [form, 0]))
    for (const form of lost.keys()) {
      for (const need of form.needs) {
        if (lost.has(need) || !(need.content.wanted || stillNeeded.has(need))) lost.set(need, (lost.get(need) ?? 0) + 1)
      }
    }
    const staying = new Set([...lost.keys()].filter((form) => stillNeeded.has(form) || lost.get(form) !== form.holders))
    for (const form of staying) {
      if (this.isReplaced(form)) {
        root.obstacle = form.id
        return null
      }
      for (const need of form.needs) if (lost.has(need)) staying.add(need)
    }
    return [...lost.keys()].filter((form) => !staying.has(form))
  }

  private isReplaced(form: Form): boolean {
    return form.admitted && form.content.walk === this.walk
  }

  /** Prices each branch of a failed walk. Remembering the dear ones keeps a long chain from being walked per link. */
  private markTooDear(arriving: readonly Form[], known?: Form): void {
    for (const form of arriving) form.price = form.cost - (form.content.chosen?.cost ?? 0)
    if (known?.via) known.via.price += known.price
    for (const form of arriving.toReversed()) {
      if (form.price > this.room) form.tooDearIn = this.era
      if (form.via) form.via.price += form.price
    }
  }

  private add(form: Form, via: Form | null): void {
    form.content.chosen = form
    this.history.push({ form, via })
    this.account(form, 1)
  }

  private remove(form: Form): void {
    form.content.chosen = null
    this.account(form, -1)
  }

  private account(form: Form, sign: number): void {
    this.room -= sign * form.cost
    for (const need of form.needs) need.holders += sign
    for (const key of form.content.keys) this.coverage.set(key, (this.coverage.get(key) ?? 0) + sign)
  }
}
