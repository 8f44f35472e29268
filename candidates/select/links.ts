import { posix } from "node:path"
import { groupBy } from "../../workspace/lists.ts"
import type { Problem } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import { type Gate, gate } from "../parse/gates.ts"
import { type Item, isRequired, ruleName } from "../parse/item.ts"

/** The items that stay out of a call, each with its reason. */
export type Gates = Map<Item, Gate>

/** What the items say about one another, whatever the world. */
export interface Links {
  dependencies: ReadonlyMap<Item, readonly Item[]>
  supersedes: ReadonlyMap<Item, readonly Item[]>
  /** Items that depend on one that does not exist. */
  dangling: ReadonlySet<Item>
  problems: readonly Problem[]
}

const AUTHORITY = { organisation: 3, team: 2, project: 1, personal: 0 }

export function authority(item: Item): number {
  return AUTHORITY[item.layer?.kind ?? "project"]
}

/** A group never reaches across layers. */
export function groupOf(item: Item): string | undefined {
  return item.group && `${item.layer?.name ?? ""}:${item.base}${item.group}`
}

export function findLinks(items: readonly Item[]): Links {
  const byName = new Map(items.map((item) => [item.name, item]))
  const withIncludes = groupBy(items, ruleName)
  const dependencies = new Map<Item, Item[]>()
  const supersedes = new Map<Item, Item[]>()
  const dangling = new Set<Item>()
  const problems: Problem[] = []

  /** By its path from the item's own folder, from the top of its items, or by its whole name. */
  function find(from: Item, name: string): Item | undefined {
    const top = from.top ?? `${from.base}.waybill/context/`
    const beside = posix.join(posix.dirname(from.name.slice(top.length)), name)
    const names = [top + beside, top + name, `${top}.waybill/context/${name}`, name].flatMap((whole) => [
      whole,
      `${whole}.md`,
    ])
    return names.map((whole) => byName.get(whole)).find((item) => item && item !== from)
  }

  for (const item of items) {
    // What an item replaced may well have been deleted since.
    const named = (names: readonly string[]): Item[] =>
      names.flatMap((name) => withIncludes.get(find(item, name)?.name ?? "") ?? [])
    if (item.supersedes) supersedes.set(item, named(item.supersedes))
    if (!item.dependsOn) continue
    dependencies.set(item, named(item.dependsOn))
    for (const name of item.dependsOn.filter((name) => !find(item, name))) {
      dangling.add(item)
      problems.push({
        path: item.name,
        message: `\`depends_on\` names "${oneLine(name)}", which is no item. Mend the name.`,
      })
    }
  }
  const circular = [...supersedes].filter(([item, older]) => reach(older, supersedes).has(item))
  for (const [item] of circular) {
    supersedes.delete(item)
    problems.push({
      path: item.name,
      message: "`supersedes` leads back to this item, so it has no effect. Break the circle.",
    })
  }
  return { dependencies, supersedes, dangling, problems }
}

function reach(start: Iterable<Item>, next: ReadonlyMap<Item, readonly Item[]>): Set<Item> {
  const reached = new Set(start)
  for (const item of reached) for (const other of next.get(item) ?? []) reached.add(other)
  return reached
}

/** An item replaces another only in calls that it enters itself, so that no call is left with neither. */
export function applyLinks(items: readonly Item[], links: Links, gates: Gates): void {
  for (const item of links.dangling) {
    if (!gates.has(item)) gates.set(item, gate("missing_dependency"))
  }
  const successors = [...links.supersedes].filter(([item]) => !gates.has(item))
  if (successors.length === 0) return

  const due = items.filter((item) => gates.get(item)?.effect !== "idle")
  // A repository cannot lift what its user requires, even in a personal layer.
  const guarded = (above: number): Set<Item> => {
    const required = due.filter(
      (item) => isRequired(item) && (authority(item) > above || (item.layer && above === AUTHORITY.project)),
    )
    const groups = new Set(required.map(groupOf).filter(Boolean))
    return reach([...required, ...due.filter((item) => groups.has(groupOf(item)))], links.dependencies)
  }
  const guardedFrom = Object.values(AUTHORITY).sort().map(guarded)
  for (const [item, older] of successors) {
    const higher = older.find((old) => guardedFrom[authority(item)]?.has(old))
    if (higher) gates.set(item, gate("outranked", higher.name))
    for (const old of higher ? [] : older) {
      if (!old.broken && gates.get(old)?.effect !== "idle") gates.set(old, gate("superseded", item.name))
    }
  }
}
