import type { View } from "../candidates/types.ts"
import type { Bundle } from "../compiler/types.ts"
import { splitId } from "./explain.ts"

/** One line for each preferred item that lost its place or its full form to the budget. */
export function overBudget(view: View, bundle: Bundle): string[] {
  const inForce = bundle.trace.filter(({ decision }) => decision === "admitted").map(({ id }) => splitId(id))
  const admitted = new Map(inForce.map(({ item, form }) => [item, form]))
  const tooDear = new Set(bundle.trace.filter(({ reason }) => reason === "budget").map(({ id }) => id))
  return view.candidates.flatMap(({ candidate_id, source_ref, requirement, representation_id }) => {
    const form = admitted.get(source_ref)
    if (requirement !== "PREFERRED" || representation_id !== "full" || form === "full") return []
    if (form) return `${source_ref} did not fit the budget in full, so only its ${form} was sent.`
    return tooDear.has(candidate_id) ? `${source_ref} did not fit the budget, so it was left out.` : []
  })
}
