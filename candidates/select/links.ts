import { type Gate, gate } from "../parse/gates.ts"
import { findLinks, groupOf, reach } from "../parse/links.ts"
import { isRequired, type Rule } from "../parse/rule.ts"

/** The rules that stay out of a call, each with its reason. */
export type Gates = Map<Rule, Gate>

const AUTHORITY = { organisation: 3, team: 2, project: 1, personal: 0 }

export function authority(rule: Rule): number {
  return AUTHORITY[rule.layer?.kind ?? "project"]
}

/** A rule replaces another only in calls that it enters itself, so that no call is left with neither. */
export function applyLinks(rules: readonly Rule[], gates: Gates): void {
  const links = findLinks(rules)
  for (const rule of links.dangling) {
    if (!gates.has(rule)) gates.set(rule, gate("missing_dependency"))
  }
  const successors = [...links.supersedes].filter(([rule]) => !gates.has(rule))
  if (successors.length === 0) return

  const due = rules.filter((rule) => gates.get(rule)?.effect !== "idle")
  // A repository cannot lift what its user requires, even in a personal layer.
  const guarded = (above: number): Set<Rule> => {
    const required = due.filter(
      (rule) => isRequired(rule) && (authority(rule) > above || (rule.layer && above === AUTHORITY.project)),
    )
    const groups = new Set(required.map(groupOf).filter(Boolean))
    return reach([...required, ...due.filter((rule) => groups.has(groupOf(rule)))], links.dependencies)
  }
  const guardedFrom = Object.values(AUTHORITY).sort().map(guarded)
  for (const [rule, older] of successors) {
    const higher = older.find((old) => guardedFrom[authority(rule)]?.has(old))
    if (higher) gates.set(rule, gate("outranked", higher.name))
    for (const old of higher ? [] : older) {
      if (!old.broken && gates.get(old)?.effect !== "idle") gates.set(old, gate("superseded", rule.name))
    }
  }
}
