import { type ContentId, type Form, gateOf, groupOf, LEVEL, Pool } from "./pool.ts"
import type { RequiredCore } from "./search.ts"
import { DEMAND, Selection } from "./selection.ts"
import { refusalTrace } from "./trace.ts"
import type { Input, Refusal, RefusalReason } from "./types.ts"

/** Something that the bundle must hold, and the forms that would do. */
interface Demand {
  name: string
  content: ContentId
  level: number
  forms: Form[]
  /** Set when only a REQUIRED group can meet it. */
  group: string | null
  /** Set when its forms are ruled out before anything is tried. */
  fault: RefusalReason | null
}

type Cause = Pick<Refusal, "reason" | "blocking">

const always = (): boolean => true

/** Says why there is no bundle. Of several causes, it names the first that is met. */
export function refuse(input: Input, core: RequiredCore | null): Refusal {
  // Labels are left out here, so that an item or a group is blamed only when its own text does not fit.
  const pool = new Pool(input, (candidate) => candidate.token_count)
  const budget = input.request.usable_token_budget
  const selection = new Selection(pool, budget)
  const all = pool.mustHave().map((content) => pool.identity(content))
  let cause: Cause
  if (!core) cause = { reason: "REQUIRED_SOURCE_UNAVAILABLE", blocking: pool.unavailable }
  else if (core.lowerBound <= budget) cause = { reason: "SEARCH_LIMIT", blocking: all }
  else cause = firstCause(selection, core) ?? { reason: "INSUFFICIENT_BUDGET", blocking: all }

  const known = core?.forms && core.cost === core.lowerBound
  return {
    ok: false,
    reason: cause.reason,
    blocking: [...new Set(cause.blocking)].sort(),
    ...(known && { minimum_budget: core.cost }),
    trace: refusalTrace(selection, budget),
  }
}

function firstCause(selection: Selection, core: RequiredCore): Cause | null {
  const { pool } = selection
  const all = pool.mustHave().flatMap((content) => demandsOf(pool, content))
  const failures: { demand: Demand; reason: RefusalReason }[] = []
  for (const demand of all.sort((a, b) => stage(a) - stage(b))) {
    const reason = demand.fault ?? meet(demand, selection, core.lowerBound === Infinity)
    if (reason) failures.push({ demand, reason })
  }
  const reason = failures[0]?.reason
  if (!reason) return null
  const demands = failures.filter((failure) => failure.reason === reason).map((failure) => failure.demand)
  if (reason !== "UNRESOLVED_REQUIRED_GROUP") return { reason, blocking: demands.map((demand) => demand.name) }
  const groups = new Set(demands.map((demand) => demand.group))
  const members = pool.candidates.filter((candidate) => groups.has(groupOf(candidate)))
  return { reason, blocking: members.map((member) => member.candidate_id) }
}

function demandsOf(pool: Pool, content: ContentId): Demand[] {
  const level = pool.level.get(content)
  const all = pool.forms.get(content).sort((a, b) => pool.compareForms(a, b))
  const pinned = all.filter((form) => pool.pinned.has(form))
  const demand = (name: string, forms: Form[]): Demand => {
    const candidates = forms.map((form) => pool.candidate(form))
    const groups = candidates.filter((candidate) => !gateOf(candidate)).map(groupOf)
    const group = level === LEVEL.REQUIRED && !groups.includes(null) ? (groups[0] ?? null) : null
    const formless = pinned.length > 1 || candidates.every((one) => gateOf(one) === "illegal_representation")
    const ineligible = groups.length === 0 ? "REQUIRED_INELIGIBLE" : null
    return { name, content, level, forms, group, fault: formless ? "NO_LEGAL_REPRESENTATION" : ineligible }
  }
  return pinned.length > 0 ? pinned.map((form) => demand(pool.id(form), [form])) : [demand(pool.identity(content), all)]
}

/** MANDATORY content comes first, then REQUIRED: the gated, the groups, the rest. */
function stage({ level, fault, group }: Demand): number {
  if (level === LEVEL.MANDATORY) return 0
  if (fault) return 1
  return group === null ? 3 : 2
}

/** Admits the cheapest form that will do, or says why none will. */
function meet({ content, forms, group }: Demand, selection: Selection, impossible: boolean): RefusalReason | null {
  selection.demand.set(content, DEMAND.wanted)
  if (forms.some((form) => selection.holds(form))) return null
  selection.survey(content)
  let tooDear = false
  for (const form of forms.sort((a, b) => selection.price.get(a) - selection.price.get(b))) {
    const outcome = selection.admit(form, always)
    if (outcome === "admitted") return null
    tooDear ||= outcome === "too_dear"
  }
  // Where the search found a way round a clash, the clash is only of this walk's making.
  if (!tooDear && !impossible) return null
  if (group !== null) return "UNRESOLVED_REQUIRED_GROUP"
  return tooDear ? "INSUFFICIENT_BUDGET" : "UNSATISFIED_DEPENDENCY"
}
