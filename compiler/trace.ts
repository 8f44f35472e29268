import { integers } from "./columns.ts"
import { labelTokens } from "./label.ts"
import { type ContentId, compareText, type Form, gateOf, LEVEL, NONE, type Pool } from "./pool.ts"
import { DEMAND, type Selection } from "./selection.ts"
import type { Candidate, TraceEntry, TraceReason } from "./types.ts"

function newEntry(candidate: Candidate, reason: TraceReason, cost: number, room: number): TraceEntry {
  return {
    id: candidate.candidate_id,
    decision: "rejected",
    reason,
    detail: null,
    cost,
    token_source: candidate.token_source,
    pulled_in_by: null,
    budget_before: room,
    budget_after: room,
  }
}

function gateDetail(gate: TraceReason, candidate: Candidate): string | null {
  if (gate === "scope_ineligible") return candidate.scope_reason || null
  if (gate === "freshness_ineligible") return candidate.freshness_reason || null
  if (gate === "authority_ineligible") return candidate.authority_reason || null
  return `rank ${candidate.form_rank} is below the floor of ${candidate.min_rank}`
}

function rejected(pool: Pool, form: Form, reason: TraceReason, other: Form, cost: number, room: number): TraceEntry {
  const candidate = pool.candidate(form)
  const gate = gateOf(candidate)
  const entry = newEntry(candidate, gate ?? reason, gate ? candidate.token_count + labelTokens(candidate) : cost, room)
  if (gate) entry.detail = gateDetail(gate, candidate)
  else if (other !== NONE) entry.detail = pool.absent.get(other) ?? pool.id(other)
  return entry
}

function whyRejected(selection: Selection, form: Form): TraceEntry {
  const { pool, room } = selection
  const [present, obstacle, cost] = [selection.present(form), selection.obstacle.get(form), pool.cost.get(form)]
  const unearned = selection.demand.get(pool.content.get(form)) === DEMAND.unearned
  if (present !== NONE) return rejected(pool, form, "alternative_selected", present, cost, room)
  if (unearned) return rejected(pool, form, "below_threshold", NONE, cost, room)
  if (obstacle !== NONE) return rejected(pool, form, "dependency_blocked", obstacle, cost, room)
  return rejected(pool, form, "budget", NONE, selection.price.get(form), room)
}

/** The admitted in the order they came, as a running account. Then the rest, against what was left in the end. */
export function bundleTrace(order: readonly ContentId[], selection: Selection, budget: number): TraceEntry[] {
  const { pool } = selection
  const size = pool.candidates.length
  const [place, holder, left] = [integers(size, NONE), integers(size, NONE), [budget]]
  let next = 0
  for (const form of selection.history) {
    if (!selection.holds(form) || place.get(form) !== NONE) continue
    left.push((left[next] as number) - pool.cost.get(form))
    place.set(form, next++)
    for (const need of pool.needs.get(form)) if (need !== form && holder.get(need) === NONE) holder.set(need, form)
  }
  for (const content of order) {
    for (let at = 0; at < pool.forms.size(content); at++) {
      const form = pool.forms.item(content, at)
      if (place.get(form) === NONE) place.set(form, next++)
    }
  }

  const whyAdmitted = (form: Form): TraceEntry => {
    const content = pool.content.get(form)
    const via = selection.via.get(form)
    // What brought a form can leave without it, when another needs it too.
    const puller = via === NONE || selection.holds(via) ? via : holder.get(form)
    const optional = puller === NONE ? "earned" : "pulled_in"
    const reason = pool.sent.has(form) ? "sent" : pool.level.get(content) <= LEVEL.REQUIRED ? "required" : optional
    const entry = newEntry(pool.candidate(form), reason, pool.cost.get(form), left[place.get(form)] as number)
    entry.decision = "admitted"
    entry.budget_after -= entry.cost
    if (puller !== NONE) entry.pulled_in_by = pool.id(puller)
    return entry
  }

  // Filled in the order of the input, which is the order in which candidates lie in memory.
  const trace = new Array<TraceEntry>(size)
  for (let form = 0; form < size; form++) {
    trace[place.get(form)] = selection.holds(form) ? whyAdmitted(form) : whyRejected(selection, form)
  }
  return trace
}

/** Nothing is admitted. Forms with a fault of their own say so, and the others share the refusal. */
export function refusalTrace({ pool, obstacle }: Selection, budget: number): TraceEntry[] {
  const entries = pool.candidates.map((candidate, form) => {
    const other = pool.blocker.get(form) === NONE ? obstacle.get(form) : pool.blocker.get(form)
    const cost = candidate.token_count + labelTokens(candidate)
    return rejected(pool, form, other === NONE ? "refused" : "dependency_blocked", other, cost, budget)
  })
  return entries.sort((a, b) => compareText(a.id, b.id))
}
