import { posix } from "node:path"
import { groupBy } from "../../workspace/lists.ts"
import { memoByObject } from "../../workspace/memo.ts"
import type { Problem } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import { type Gate, gate } from "../parse/gates.ts"
import { isRequired, ownerName, type Rule } from "../parse/rule.ts"

/** The rules that stay out of a call, each with its reason. */
export type Gates = Map<Rule, Gate>

/** What the rules say about one another, whatever the world. */
interface Links {
  dependencies: ReadonlyMap<Rule, readonly Rule[]>
  supersedes: ReadonlyMap<Rule, readonly Rule[]>
  /** Rules that depend on one that does not exist. */
  dangling: ReadonlySet<Rule>
  problems: readonly Problem[]
}

const AUTHORITY = { organisation: 3, team: 2, project: 1, personal: 0 }

export function authority(rule: Rule): number {
  return AUTHORITY[rule.layer?.kind ?? "project"]
}

/** A group never reaches across layers. */
export function groupOf(rule: Rule): string | undefined {
  return rule.group && `${rule.layer?.name ?? ""}:${rule.base}${rule.group}`
}

export const findLinks = memoByObject((rules: readonly Rule[]): Links => {
  const byName = new Map(rules.map((rule) => [rule.name, rule]))
  const withIncludes = groupBy(rules, ownerName)
  const dependencies = new Map<Rule, Rule[]>()
  const supersedes = new Map<Rule, Rule[]>()
  const dangling = new Set<Rule>()
  const problems: Problem[] = []

  /** By its path from the rule's own folder, from the top of its rules, or by its whole name. */
  function find(from: Rule, name: string): Rule | undefined {
    const top = from.top ?? `${from.base}.waybill/context/`
    const beside = posix.join(posix.dirname(from.name.slice(top.length)), name)
    const names = [top + beside, top + name, `${top}.waybill/context/${name}`, name].flatMap((whole) => [
      whole,
      `${whole}.md`,
    ])
    return names.map((whole) => byName.get(whole)).find((rule) => rule && rule !== from)
  }

  for (const rule of rules) {
    // What a rule replaced may well have been deleted since.
    const named = (names: readonly string[]): Rule[] =>
      names.flatMap((name) => withIncludes.get(find(rule, name)?.name ?? "") ?? [])
    if (rule.supersedes) supersedes.set(rule, named(rule.supersedes))
    if (!rule.dependsOn) continue
    dependencies.set(rule, named(rule.dependsOn))
    for (const name of rule.dependsOn.filter((name) => !find(rule, name))) {
      dangling.add(rule)
      problems.push({
        path: rule.name,
        message: `\`depends_on\` names "${oneLine(name)}", which is no rule. Mend the name.`,
      })
    }
  }
  const circular = [...supersedes].filter(([rule, older]) => reach(older, supersedes).has(rule))
  for (const [rule] of circular) {
    supersedes.delete(rule)
    problems.push({
      path: rule.name,
      message: "`supersedes` leads back to this rule, so it has no effect. Break the circle.",
    })
  }
  return { dependencies, supersedes, dangling, problems }
})

function reach(start: Iterable<Rule>, next: ReadonlyMap<Rule, readonly Rule[]>): Set<Rule> {
  const reached = new Set(start)
  for (const rule of reached) for (const other of next.get(rule) ?? []) reached.add(other)
  return reached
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
