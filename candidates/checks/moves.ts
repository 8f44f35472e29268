import { type Change, linesOf } from "./judge-change.ts"

/** Gives each new file that is mostly a deleted one that file's old text, so that a move breaks nothing. Pure. */
export function followMoves<Own extends Change>(changes: readonly Own[]): (Own & { movedFrom?: string })[] {
  const holders = new Map<string, Own[]>()
  for (const change of changes) {
    if (change.after !== "absent" || typeof change.before === "string") continue
    for (const key of new Set(linesOf(change.before).map(({ key }) => key)))
      holders.get(key)?.push(change) ?? holders.set(key, [change])
  }
  return changes.map((change) => {
    if (holders.size === 0 || change.before !== "absent" || typeof change.after === "string") return change
    const keys = linesOf(change.after).flatMap(({ key }) => key || [])
    // The line that the fewest deleted files had tells most.
    const [rarest = []] = keys
      .flatMap((key) => [holders.get(key) ?? []])
      .filter(({ length }) => length > 0)
      .sort((a, b) => a.length - b.length)
    const origin = rarest.find(({ file }) => file.endsWith(`/${change.file.split("/").at(-1)}`)) ?? rarest[0]
    const old = new Set(origin && typeof origin.before !== "string" ? linesOf(origin.before).map(({ key }) => key) : [])
    const isMoved = origin && 2 * keys.filter((key) => old.has(key)).length >= keys.length
    return isMoved ? { ...change, before: origin.before, movedFrom: origin.file } : change
  })
}
