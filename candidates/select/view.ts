import type { Candidate, Requirement } from "../../compiler/types.ts"
import type { Problem } from "../../workspace/problem.ts"
import { describeGate } from "../parse/gates.ts"
import { type Item, isRequired } from "../parse/item.ts"
import type { Listing, View } from "../types.ts"
import { dropDuplicates, type HostFile } from "./duplicates.ts"
import { type Facts, findGate, isPersonal } from "./eligibility.ts"
import { candidateId, type Forms } from "./forms.ts"
import { applyLinks, type Gates, groupOf, type Links } from "./links.ts"
import { matcherOf } from "./path-matches.ts"

/** The items within reach of a world, before they are judged. */
export interface ItemSet {
  items: readonly Item[]
  listings: readonly Listing[]
  links: Links
  hostFiles: readonly HostFile[]
  problems: readonly Problem[]
  /** Broken settings files, behind which required items may lie. */
  hiding: readonly string[]
}

const OPENED_BY_SESSION = /^(?:paths|unopened|keywords|commands|contains)$/
const STRENGTH: readonly Requirement[] = ["DISCRETIONARY", "PREFERRED", "REQUIRED", "MANDATORY"]

export function buildView(itemSet: ItemSet, facts: Facts, budget: number, forms: Forms): View {
  const { items, links } = itemSet
  const gates: Gates = new Map()
  for (const item of items) {
    const gate = findGate(item, facts)
    if (gate) gates.set(item, gate)
  }
  applyLinks(items, links, gates)
  const carriers = dropDuplicates(items, itemSet.hostFiles, gates, facts.touched)

  // An id without a candidate makes the compiler refuse.
  const unreadable = new Set(items.filter((item) => item.broken && isRequired(item)))
  const groups = strongestInGroups(items, gates)
  const dependencyIds = (item: Item): string[] =>
    (gates.has(item) ? [] : (links.dependencies.get(item) ?? []))
      .map((needed) => (carriers.has(needed) ? carriers.get(needed) : needed))
      .flatMap((needed) => (needed && needed !== item && !unreadable.has(needed) ? candidateId(needed) : []))

  const isBlocking = (item: Item): boolean => isRequired(item) && gates.get(item)?.effect === "blocked"

  const candidates: Candidate[] = []
  for (const item of items) {
    if (unreadable.has(item)) continue
    const group = gates.get(item)?.effect === "idle" ? undefined : groupOf(item)
    for (const candidate of forms.candidates(item, gates.get(item))) {
      if (!group && !item.dependsOn) candidates.push(candidate)
      else {
        const linked = {
          depends_on: [...new Set(dependencyIds(item))],
          group_id: group ?? null,
          group_required: !!group,
        }
        candidates.push({ ...candidate, ...linked, requirement: groups.get(group) ?? candidate.requirement })
      }
    }
  }
  return {
    candidates,
    gates: new Map(Array.from(gates, ([item, { code }]) => [item.name, code])),
    requiredIds: [...Array.from(unreadable, candidateId), ...itemSet.hiding.map((path) => `${path}#full`)],
    budget,
    branch: facts.branch,
    problems: [...itemSet.problems, ...heldBack(gates)],
    items: itemSet.listings,
    settings: facts.settings,
    sharingMatters: items.some((item) => item.readers || isPersonal(item)),
    mayGrow: [...gates.values()].some(({ code }) => OPENED_BY_SESSION.test(code)),
    toolsMatter: items.some((item) => item.conditions?.tools && !item.gate),
    rulesFor: (path) =>
      items
        .filter((item) => item.activation !== "on-request" && matcherOf(item)(path))
        .flatMap((item) => (gates.has(item) && !isBlocking(item) ? carriers.get(item) : item)?.name ?? []),
  }
}

/** A group goes whole, so it is as required as its strongest member that is due. */
function strongestInGroups(items: readonly Item[], gates: Gates): Map<string | undefined, Requirement> {
  const groups = new Map<string | undefined, Requirement>()
  for (const item of items) {
    const [group, effect] = [groupOf(item), gates.get(item)?.effect]
    if (!group || effect === "idle") continue
    const own = effect === "withheld" ? "DISCRETIONARY" : item.requirement
    const sofar = groups.get(group) ?? own
    groups.set(group, STRENGTH.indexOf(own) > STRENGTH.indexOf(sofar) ? own : sofar)
  }
  return groups
}

/** A required item that applies to the work and still stays out is never passed over in silence. */
function heldBack(gates: Gates): Problem[] {
  return [...gates].flatMap(([item, gate]) => {
    const isMissed = isRequired(item) && !item.broken && gate.effect !== "idle"
    const isNamed = item.handedOver && ["agents", "models", "branches"].includes(gate.code)
    const lead = isMissed ? "It is required, but" : isNamed && "A contract names it, but it"
    return lead
      ? { path: item.name, severity: "warning" as const, message: `${lead} stays out (${describeGate(gate)}).` }
      : []
  })
}
