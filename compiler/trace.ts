import { labelTokens } from "./label.ts"
import { byId, type Content, type Form, LEVEL } from "./pool.ts"
import type { Selection } from "./selection.ts"
import type { TraceEntry, TraceReason } from "./types.ts"

function rejected(form: Form, reason: TraceReason, detail: string | null, cost: number, room: number): TraceEntry {
  return {
    id: form.id,
    decision: "rejected",
    reason,
    detail,
    cost,
    token_source: form.candidate.token_source,
    pulled_in_by: null,
    budget_before: room,
    budget_after: room,
  }
}

function gateDetail({ gate, candidate }: Form): string | null {
  if (gate === "scope_ineligible") return candidate.scope_reason || null
  if (gate === "freshness_ineligible") return candidate.freshness_reason || null
  if (gate === "authority_ineligible") return candidate.authority_reason || null
  return `rank ${candidate.form_rank} is below the floor of ${candidate.min_rank}`
}

function whyRejected(form: Form, room: number): TraceEntry {
  const { chosen, earns } = form.content
  if (form.gate) return rejected(form, form.gate, gateDetail(form), form.cost, room)
  if (chosen) return rejected(form, "alternative_selected", chosen.id, form.cost, room)
  if (!earns) return rejected(form, "below_threshold", null, form.cost, room)
  if (form.obstacle !== null) return rejected(form, "dependency_blocked", form.obstacle, form.cost, room)
  return rejected(form, "budget", null, form.price, room)
}

/** The admitted in the order they came, as a running account. Then the rest, against what was left in the end. */
export function bundleTrace(turns: readonly Content[], selection: Selection, budget: number): TraceEntry[] {
  // A form can leave and come back, and what brought it can leave without it.
  const arrivals = new Map<Form, Form | null>()
  const holders = new Map<Form, Form>()
  for (const { form, via } of selection.history) {
    if (!form.admitted) continue
    arrivals.set(form, via)
    for (const need of form.needs) if (need !== form && !holders.has(need)) holders.set(need, form)
  }

  const trace: TraceEntry[] = []
  let room = budget
  for (const [form, via] of arrivals) {
    const holder = via && !via.admitted ? holders.get(form) : via
    const optional = holder || !form.content.wanted ? "pulled_in" : "earned"
    trace.push({
      id: form.id,
      decision: "admitted",
      reason: form.content.level <= LEVEL.REQUIRED ? "required" : optional,
      detail: null,
      cost: form.cost,
      token_source: form.candidate.token_source,
      pulled_in_by: holder?.id ?? null,
      budget_before: room,
      budget_after: room - form.cost,
    })
    room -= form.cost
  }
  for (const content of turns) for (const form of content.forms) if (!form.admitted) trace.push(whyRejected(form, room))
  return trace
}

/** Nothing is admitted. Forms with a fault of their own say so, and the others share the refusal. */
export function refusalTrace(contents: readonly Content[], budget: number): TraceEntry[] {
  const entry = (form: Form): TraceEntry => {
    const cost = form.candidate.token_count + labelTokens(form.candidate)
    if (form.gate) return rejected(form, form.gate, gateDetail(form), cost, budget)
    const obstacle = form.blocker ?? form.obstacle
    return rejected(form, obstacle === null ? "refused" : "dependency_blocked", obstacle, cost, budget)
  }
  return contents.flatMap((content) => content.forms.map(entry)).sort(byId)
}
