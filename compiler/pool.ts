import type { Candidate, Input, Requirement, TraceReason } from "./types.ts"

/** Requirement classes as numbers. Lower is stronger. */
export const LEVEL = { MANDATORY: 0, REQUIRED: 1, PREFERRED: 2, DISCRETIONARY: 3 } satisfies Record<Requirement, number>

const NONE: readonly never[] = []

/** A candidate with its links, and its state during one compilation. */
export class Form {
  readonly id: string
  readonly candidate: Candidate
  readonly content: Content
  readonly cost: number
  readonly gate: TraceReason | null
  /** Its dependencies and, in a required group, the next member: a ring, so that any member brings the rest. */
  needs: readonly Form[] = NONE
  /** The id of a gated or absent candidate that rules it out for good. */
  blocker: string | null
  /** Named in `required_ids`. */
  pinned = false
  /** How many admitted forms need it. */
  holders = 0
  /** The form through which the latest walk reached it. */
  via: Form | null = null
  /** The latest walk that reached it. */
  walk = 0
  /** Its cost with what it would bring along, as last worked out. */
  price: number
  /** The era in which it was found too dear. */
  tooDearIn = 0
  /** The id of what stood in its way when it was last tried. */
  obstacle: string | null = null

  constructor(candidate: Candidate, content: Content, cost: number) {
    this.id = candidate.candidate_id
    this.candidate = candidate
    this.content = content
    this.cost = cost
    this.price = cost
    this.gate = gateOf(candidate)
    this.blocker = this.gate ? this.id : null
  }

  get admitted(): boolean {
    return this.content.chosen === this
  }
}

/** All forms of one content. It is as relevant as its best eligible form, and covers the keys of them all. */
export class Content {
  readonly id: string
  forms: Form[] = NONE as never[]
  level: number = LEVEL.DISCRETIONARY
  relevance = 0
  keys: readonly string[] = NONE
  chosen: Form | null = null
  /** In the bundle for its own sake, not only for another's. */
  wanted = false
  /** Whether it passed the threshold or had a key to cover when its turn came. */
  earns = true
  /** The latest walk that reached one of its forms. */
  walk = 0

  constructor(id: string) {
    this.id = id
  }
}

export interface Pool {
  contents: Content[]
  /** MANDATORY and REQUIRED contents, and those of `required_ids`: the stronger first, then by identity. */
  mustHave: Content[]
  /** Entries of `required_ids` that have no candidate. */
  unavailable: string[]
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0
}

export function byId(a: { id: string }, b: { id: string }): number {
  return compareText(a.id, b.id)
}

export function groupOf(candidate: Candidate): string | null {
  return candidate.group_required ? candidate.group_id : null
}

function gateOf(candidate: Candidate): TraceReason | null {
  if (!candidate.scope_eligible) return "scope_ineligible"
  if (!candidate.freshness_eligible) return "freshness_ineligible"
  if (!candidate.authority_eligible) return "authority_ineligible"
  return candidate.form_rank < candidate.min_rank ? "illegal_representation" : null
}

export function buildPool({ candidates, request }: Input, costOf: (candidate: Candidate) => number): Pool {
  const byIdentity = new Map<string, Content>()
  const forms = candidates.map((candidate) => {
    let content = byIdentity.get(candidate.content_identity)
    if (!content) {
      content = new Content(candidate.content_identity)
      byIdentity.set(content.id, content)
    }
    return addForm(content, new Form(candidate, content, costOf(candidate)))
  })

  const named = findNamed(forms, request.required_ids)
  linkDependencies(forms, named)
  linkGroups(forms)
  const unavailable: string[] = []
  for (const id of new Set(request.required_ids)) {
    const form = named.get(id)
    if (form) {
      form.pinned = true
      form.content.level = Math.min(form.content.level, LEVEL.REQUIRED)
    } else unavailable.push(id)
  }

  const contents = [...byIdentity.values()]
  const mustHave = contents.filter((content) => content.level <= LEVEL.REQUIRED)
  return { contents, mustHave: mustHave.sort((a, b) => a.level - b.level || byId(a, b)), unavailable }
}

function addForm(content: Content, form: Form): Form {
  const { requirement, relevance, coverage_keys } = form.candidate
  if (content.forms.length === 0) content.forms = [form]
  else content.forms.push(form)
  // A gated form lends its content no standing, but it does not lift an obligation either.
  const level = LEVEL[requirement]
  if (!form.gate || level <= LEVEL.REQUIRED) content.level = Math.min(content.level, level)
  if (form.gate) return form
  content.relevance = Math.max(content.relevance, relevance)
  if (coverage_keys.length > 0) content.keys = [...new Set([...content.keys, ...coverage_keys])]
  return form
}

/** Indexes only the forms that something refers to, which are usually few. */
function findNamed(forms: readonly Form[], requiredIds: readonly string[]): Map<string, Form | null> {
  const named = new Map<string, Form | null>(requiredIds.map((id) => [id, null]))
  for (const form of forms) for (const id of form.candidate.depends_on) named.set(id, null)
  if (named.size > 0) for (const form of forms) if (named.has(form.id)) named.set(form.id, form)
  return named
}

function linkDependencies(forms: readonly Form[], named: Map<string, Form | null>): void {
  for (const form of forms) {
    const ids = form.candidate.depends_on
    if (ids.length === 0) continue
    const needs: Form[] = []
    for (const id of ids.length > 1 ? ids.toSorted() : ids) {
      const need = named.get(id)
      if (need) needs.push(need)
      else form.blocker ??= id
    }
    form.needs = needs
  }
}

function linkGroups(forms: readonly Form[]): void {
  const groups = new Map<string, Form[]>()
  for (const form of forms) {
    const group = groupOf(form.candidate)
    if (group !== null && !groups.get(group)?.push(form)) groups.set(group, [form])
  }
  for (const members of groups.values()) {
    members.sort(byId).forEach((member, at) => {
      member.needs = [...member.needs, members[(at + 1) % members.length] as Form]
    })
  }
}

/** Rules out every form on the path by which a walk reached `form`, so that no later walk goes that way. */
export function ruleOutPath(form: Form): void {
  for (let step = form.via; step; step = step.via) step.blocker = form.blocker
}
