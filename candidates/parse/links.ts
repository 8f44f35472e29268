import { posix } from "node:path"
import { groupBy } from "../../workspace/lists.ts"
import { memoByObject } from "../../workspace/memo.ts"
import type { Problem } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import { ownerName, type Rule } from "./rule.ts"

/** What the rules say about one another, whatever the world. */
interface Links {
  dependencies: ReadonlyMap<Rule, readonly Rule[]>
  supersedes: ReadonlyMap<Rule, readonly Rule[]>
  /** The rules that name another, are named by one, or are in a group. */
  linked: ReadonlySet<Rule>
  /** Rules that depend on one that does not exist. */
  dangling: ReadonlySet<Rule>
  problems: readonly Problem[]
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
  const linked = new Set([...[...dependencies, ...supersedes].flat(2), ...rules.filter(({ group }) => group)])
  return { dependencies, supersedes, linked, dangling, problems }
})

export function reach(start: Iterable<Rule>, next: ReadonlyMap<Rule, readonly Rule[]>): Set<Rule> {
  const reached = new Set(start)
  for (const rule of reached) for (const other of next.get(rule) ?? []) reached.add(other)
  return reached
}

/** These rules, with all that they depend on and the other members of their groups. */
export function withCompanions(rules: readonly Rule[], all: readonly Rule[]): Set<Rule> {
  const due = new Set(rules)
  const groups = new Set<string>()
  for (const rule of due) {
    for (const needed of findLinks(all).dependencies.get(rule) ?? []) due.add(needed)
    const group = groupOf(rule)
    if (!group || groups.has(group)) continue
    groups.add(group)
    for (const member of all) if (groupOf(member) === group) due.add(member)
  }
  return due
}
