import { structuredPatch } from "diff"
import type { Examined } from "../../reconcile/examine.ts"

const LINES = 16
const WIDTH = 200

/** What changed in an altered block, as the first lines of a diff. */
export function differenceOf({ due, found }: NonNullable<Examined["altered"]>): string {
  const patch = structuredPatch("", "", `${due}\n`, `${found}\n`, "", "", { context: 0, maxEditLength: 2000 })
  const lines = patch?.hunks.flatMap((hunk) => hunk.lines) ?? ["(too different to compare)"]
  const shown = lines.slice(0, LINES).map((line) => (line.length > WIDTH ? `${line.slice(0, WIDTH)}…` : line))
  return [...shown, ...(lines.length > LINES ? [`… and ${lines.length - LINES} more lines`] : [])].join("\n")
}
