import type { Anchor, Supplement } from "../../records/types.ts"
import { groupBy } from "../../workspace/lists.ts"

/** What follows each anchor. Supplements that share one go as one text. */
export function textsByAnchor(supplements: readonly Supplement[]): [Anchor, string][] {
  return Array.from(groupBy(supplements, ({ anchor }) => anchor.message).values(), (group) => [
    (group[0] as Supplement).anchor,
    group.map(({ block }) => block).join("\n\n"),
  ])
}
