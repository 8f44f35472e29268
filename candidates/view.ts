import type { Candidate, Requirement } from "../compiler/types.ts"
import { candidateId, type Forms } from "./forms.ts"
import { type Item, isRequired } from "./item.ts"
import { type Facts, judge } from "./judge.ts"
import { applyLinks, type Gates, groupOf, type Links } from "./links.ts"
import { dropMirrors, type HostFile } from "./mirrors.ts"
import type { Listing, Problem, View } from "./types.ts"

/** The items within reach of a world, before they are judged. */
export interface Stock {
  items: readonly Item[]
  listings: readonly Listing[]
  links: Links
  hostFiles: readonly HostFile[]
  problems: readonly Problem[]
}

const STRENGTH: readonly Requirement[] = ["DISCRETIONARY", "PREFERRED", "REQUIRED", "MANDATORY"]

export function buildView(stock: Stock, facts: Facts, budget: number, forms: Forms): View {
  const { items, links } = stock
  const gates: Gates = new Map()
  for (const item of items) {
    const gate = judge(item, facts)
    if (gate) gates.set(item, gate)
  }
  applyLinks(items, links, gates)
  const carriers = dropMirrors(items, stock.hostFiles, gates)

  // An id without a candidate makes the compiler refuse.
  const unreadable = new Set(items.filter((item) => item.broken && isRequired(item)))
  const groups = strongestInGroups(items, gates)
  const dependencyIds = (item: Item): string[] =>
    (gates.has(item) ? [] : (links.dependencies.get(item) ?? []))
      .map((needed) => (carriers.has(needed) ? carriers.get(needed) : needed))
      .flatMap((needed) => (needed && needed !== item && !unreadable.has(needed) ? candidateId(needed) : []))

  const candidates: Candidate[] = []
  for (const item of items) {
    if (unreadable.has(item)) continue
    const group = gates.get(item)?.standing === "idle" ? undefined : groupOf(item)
    for (const candidate of forms.candidates(item, gates.get(item))) {
      if (!group && !item.dependsOn) candidates.push(candidate)
      else {
        const requirement = groups.get(group) ?? candidate.requirement
        const depends_on = [...new Set(dependencyIds(item))]
        candidates.push({
          ...candidate,
          requirement,
          depends_on,
          group_id: group ?? null,
          group_required: Boolean(group),
        })
      }
    }
  }
  return {
    candidates,
    requiredIds: [...unreadable].map((item) => candidateId(item)),
    budget,
    branch: facts.branch,
    problems: [...stock.problems, ...heldBack(gates)],
    items: stock.listings,
    settings: facts.settings,
    sharingMatters: items.some((item) => item.readers || item.layer?.kind === "personal"),
  }
}

/** A group goes whole, so it is as required as its strongest member that is due. */
function strongestInGroups(items: readonly Item[], gates: Gates): Map<string | undefined, Requirement> {
  const groups = new Map<string | undefined, Requirement>()
  for (const item of items) {
    const [group, standing] = [groupOf(item), gates.get(item)?.standing]
    if (!group || standing === "idle") continue
    const own = standing === "withheld" ? "DISCRETIONARY" : item.requirement
    const sofar = groups.get(group) ?? own
    groups.set(group, STRENGTH.indexOf(own) > STRENGTH.indexOf(sofar) ? own : sofar)
  }
  return groups
}

/** A required item that applies to the work and still stays out is never passed over in silence. */
function heldBack(gates: Gates): Problem[] {
  return [...gates]
    .filter(([item, gate]) => isRequired(item) && !item.broken && gate.standing !== "idle")
    .map(([item, gate]) => ({ path: item.name, message: `It is required, but stays out (${gate.reason}).` }))
}
