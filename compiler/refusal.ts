import { buildPool, byId, type Content, type Form, groupOf, LEVEL } from "./pool.ts"
import type { Core } from "./search.ts"
import { Selection } from "./selection.ts"
import { refusalTrace } from "./trace.ts"
import type { Input, Refusal, RefusalReason } from "./types.ts"

/** Something that the bundle must hold, and the forms that would do. */
interface Demand {
  name: string
  level: number
  forms: Form[]
  /** Set when only a REQUIRED group can meet it. */
  group: string | null
}

interface Cause {
  reason: RefusalReason
  blocking: string[]
}

/** Says why there is no bundle. Of several causes, it names the first that is met. */
export function refuse(input: Input, core: Core | null): Refusal {
  // Labels are left out here, so that an item or a group is blamed only when its own text does not fit.
  const { contents, mustHave, unavailable } = buildPool(input, (candidate) => candidate.token_count)
  const budget = input.request.usable_token_budget
  const all = mustHave.map((content) => content.id)
  let cause: Cause
  if (!core) cause = { reason: "REQUIRED_SOURCE_UNAVAILABLE", blocking: unavailable }
  else if (core.lowerBound <= budget) cause = { reason: "SEARCH_LIMIT", blocking: all }
  else cause = firstCause(input, mustHave, core) ?? { reason: "INSUFFICIENT_BUDGET", blocking: all }

  const known = core?.forms && core.cost === core.lowerBound
  return {
    ok: false,
    reason: cause.reason,
    blocking: [...new Set(cause.blocking)].sort(),
    ...(known && { minimum_budget: core.cost }),
    trace: refusalTrace(contents, budget),
  }
}

function firstCause(input: Input, mustHave: readonly Content[], core: Core): Cause | null {
  const selection = new Selection(input.request.usable_token_budget)
  const failures: { demand: Demand; reason: RefusalReason }[] = []
  for (const demand of mustHave.flatMap(demandsOf).sort((a, b) => stage(a) - stage(b))) {
    const reason = gatedReason(demand) ?? meet(demand, selection, core.lowerBound === Infinity)
    if (reason) failures.push({ demand, reason })
  }
  const reason = failures[0]?.reason
  if (!reason) return null
  const demands = failures.filter((failure) => failure.reason === reason).map((failure) => failure.demand)
  if (reason !== "UNRESOLVED_REQUIRED_GROUP") return { reason, blocking: demands.map((demand) => demand.name) }
  const groups = new Set(demands.map((demand) => demand.group))
  const members = input.candidates.filter((candidate) => groups.has(groupOf(candidate)))
  return { reason, blocking: members.map((member) => member.candidate_id) }
}

function demandsOf({ id, level, forms }: Content): Demand[] {
  const demand = (name: string, options: Form[]): Demand => {
    const groups = options.filter((form) => !form.gate).map((form) => groupOf(form.candidate))
    const grouped = level === LEVEL.REQUIRED && !groups.includes(null)
    return { name, level, forms: options, group: grouped ? (groups[0] ?? null) : null }
  }
  const pinned = forms.sort(byId).filter((form) => form.pinned)
  return pinned.length > 0 ? pinned.map((form) => demand(form.id, [form])) : [demand(id, [...forms])]
}

/** MANDATORY content comes first, then REQUIRED: the gated, the groups, the rest. */
function stage(demand: Demand): number {
  if (demand.level === LEVEL.MANDATORY) return 0
  if (gatedReason(demand)) return 1
  return demand.group === null ? 3 : 2
}

function gatedReason({ forms }: Demand): RefusalReason | null {
  if (forms.every((form) => form.gate === "illegal_representation")) return "NO_LEGAL_REPRESENTATION"
  return forms.every((form) => form.gate) ? "REQUIRED_INELIGIBLE" : null
}

/** Admits the cheapest form that will do, or says why none will. */
function meet({ forms, group }: Demand, selection: Selection, impossible: boolean): RefusalReason | null {
  const { content, pinned } = forms[0] as Form
  if (pinned && content.forms.filter((form) => form.pinned).length > 1) return "NO_LEGAL_REPRESENTATION"
  content.wanted = true
  if (forms.some((form) => form.admitted)) return null
  selection.survey(content)
  let tooDear = false
  for (const form of forms.sort((a, b) => a.price - b.price)) {
    const outcome = selection.admit(form, () => true)
    if (outcome === "admitted") return null
    tooDear ||= outcome === "too_dear"
  }
  // Where the search found a way round a clash, the clash is only of this walk's making.
  if (!tooDear && !impossible) return null
  if (group !== null) return "UNRESOLVED_REQUIRED_GROUP"
  return tooDear ? "INSUFFICIENT_BUDGET" : "UNSATISFIED_DEPENDENCY"
}
