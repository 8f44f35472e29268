import { type Column, integers, Lists, reals } from "./columns.ts"
import type { Candidate, Input, Requirement, TraceReason } from "./types.ts"

/** A candidate, by its place in the input. No decision may depend on that place: ties go by id. */
export type Form = number
/** All forms of one content identity, numbered as they are met. */
export type ContentId = number
export const NONE = -1

/** Requirement classes as numbers. Lower is stronger. */
export const LEVEL = { MANDATORY: 0, REQUIRED: 1, PREFERRED: 2, DISCRETIONARY: 3 } satisfies Record<Requirement, number>

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0
}

export function groupOf(candidate: Candidate): string | null {
  return candidate.group_required ? candidate.group_id : null
}

export function gateOf(candidate: Candidate): TraceReason | null {
  if (!candidate.scope_eligible) return "scope_ineligible"
  if (!candidate.freshness_eligible) return "freshness_ineligible"
  if (!candidate.authority_eligible) return "authority_ineligible"
  return candidate.form_rank < candidate.min_rank ? "illegal_representation" : null
}

/** The number of a name, a new one if it has none yet. */
function numberOf(numbers: Map<string, number>, name: string): number {
  const known = numbers.get(name)
  return known ?? numbers.set(name, numbers.size).size - 1
}

/** The candidates of one compilation, with their costs and links. */
export class Pool {
  readonly candidates: readonly Candidate[]
  readonly identities: string[] = []
  /** Entries of `required_ids` and `sent_ids`: those with a candidate, and those without. */
  readonly pinned = new Set<Form>()
  readonly unavailable: string[] = []
  readonly sent: ReadonlySet<Form>

  // For each form:
  readonly content: Column
  readonly cost: Column
  readonly rank: Column
  /** Its dependencies and, in a required group, the next member: a ring, so that any member brings the rest. */
  readonly needs: Lists
  /** The form that rules it out for good: itself, or one that it needs and can never have. Walks add to this. */
  readonly blocker: Column
  /** A dependency of it that has no candidate, which only unparsed input can have. */
  readonly absent = new Map<Form, string>()

  // For each content, which is as relevant as its best eligible form and covers the keys of them all:
  readonly forms: Lists
  readonly level: Column
  readonly relevance: Column
  readonly keys: Lists
  readonly keyCount: number

  constructor({ candidates, request }: Input, costOf: (candidate: Candidate) => number) {
    const size = candidates.length
    this.candidates = candidates
    this.content = integers(size)
    this.cost = reals(size)
    this.rank = reals(size)
    this.blocker = integers(size, NONE)
    this.level = integers(size, LEVEL.DISCRETIONARY)
    this.relevance = reals(size)

    const contents = new Map<string, ContentId>()
    const keyNumbers = new Map<string, number>()
    const forms = new Array<number>(size * 2)
    const keys: number[] = []
    const linked: Form[] = []
    for (let form = 0; form < size; form++) {
      const candidate = this.candidate(form)
      const content = numberOf(contents, candidate.content_identity)
      this.identities[content] = candidate.content_identity
      forms[form * 2] = content
      forms[form * 2 + 1] = form
      this.content.set(form, content)
      this.cost.set(form, costOf(candidate))
      this.rank.set(form, candidate.form_rank)
      if (candidate.depends_on.length > 0 || groupOf(candidate) !== null) linked.push(form)

      // A gated form lends its content no weight, but it does not lift an obligation either.
      const gated = gateOf(candidate) !== null
      const level = LEVEL[candidate.requirement]
      if (!gated || level <= LEVEL.REQUIRED) this.raise(content, level)
      if (gated) this.blocker.set(form, form)
      else {
        this.relevance.set(content, Math.max(this.relevance.get(content), candidate.relevance))
        for (const key of candidate.coverage_keys) keys.push(content, numberOf(keyNumbers, key))
      }
    }
    this.forms = new Lists(contents.size, forms)
    this.keys = new Lists(contents.size, keys)
    this.keyCount = keyNumbers.size

    const { required_ids, sent_ids = [] } = request
    const pinnedIds = required_ids.concat(sent_ids)
    const named = this.findNamed(linked, pinnedIds)
    this.sent = new Set(sent_ids.map((id) => named.get(id) ?? NONE))
    this.needs = new Lists(size, this.dependencyLinks(linked, named).concat(this.groupLinks(linked)))
    for (const id of pinnedIds) {
      const form = named.get(id) ?? NONE
      if (form === NONE) this.unavailable.push(id)
      else this.pinned.add(form)
    }
    for (const form of this.pinned) this.raise(this.content.get(form), LEVEL.REQUIRED)
  }

  candidate(form: Form): Candidate {
    return this.candidates[form] as Candidate
  }

  id(form: Form): string {
    return this.candidate(form).candidate_id
  }

  identity(content: ContentId): string {
    return this.identities[content] as string
  }

  compareForms(a: Form, b: Form): number {
    return compareText(this.id(a), this.id(b))
  }

  compareContents(a: ContentId, b: ContentId): number {
    return compareText(this.identity(a), this.identity(b))
  }

  ofLevel(level: number): ContentId[] {
    const found: ContentId[] = []
    for (let content = 0; content < this.identities.length; content++) {
      if (this.level.get(content) === level) found.push(content)
    }
    return found
  }

  /** MANDATORY contents, then the REQUIRED with those of `required_ids`, each by identity. */
  mustHave(): ContentId[] {
    const sorted = (level: number): ContentId[] => this.ofLevel(level).sort((a, b) => this.compareContents(a, b))
    return sorted(LEVEL.MANDATORY).concat(sorted(LEVEL.REQUIRED))
  }

  /** Whether a form is ruled out. If so, so is the path by which a walk reached it, which spares later walks. */
  rulesOut(form: Form, via: Column): boolean {
    const blocker = this.blocker.get(form)
    if (blocker === NONE) return false
    for (let step = via.get(form); step !== NONE; step = via.get(step)) this.blocker.set(step, blocker)
    return true
  }

  private raise(content: ContentId, level: number): void {
    if (level < this.level.get(content)) this.level.set(content, level)
  }

  /** Indexes only the forms that something refers to, which are usually few. */
  private findNamed(linked: readonly Form[], requiredIds: readonly string[]): Map<string, Form> {
    const named = new Map(requiredIds.map((id) => [id, NONE]))
    for (const form of linked) for (const id of this.candidate(form).depends_on) named.set(id, NONE)
    for (let form = 0; named.size > 0 && form < this.candidates.length; form++) {
      if (named.has(this.id(form))) named.set(this.id(form), form)
    }
    return named
  }

  private dependencyLinks(linked: readonly Form[], named: Map<string, Form>): number[] {
    const links: number[] = []
    for (const form of linked) {
      const ids = this.candidate(form).depends_on
      for (const id of ids.length > 1 ? ids.toSorted() : ids) {
        const need = named.get(id) ?? NONE
        if (need !== NONE) links.push(form, need)
        else {
          this.absent.set(form, id)
          this.blocker.set(form, form)
        }
      }
    }
    return links
  }

  private groupLinks(linked: readonly Form[]): number[] {
    const groups = new Map<string, number>()
    const pairs: number[] = []
    for (const form of linked) {
      const group = groupOf(this.candidate(form))
      if (group !== null) pairs.push(numberOf(groups, group), form)
    }
    const members = new Lists(groups.size, pairs)
    const links: number[] = []
    for (let group = 0; group < groups.size; group++) {
      const size = members.size(group)
      // A ring of two is the same in either order.
      if (size > 2) members.sort(group, (a, b) => this.compareForms(a, b))
      for (let at = 0; at < size; at++) links.push(members.item(group, at), members.item(group, (at + 1) % size))
    }
    return links
  }
}
