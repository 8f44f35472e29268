import { basename } from "node:path"
import { beneath, readText, watched } from "../../workspace/disk.ts"
import { groupBy } from "../../workspace/lists.ts"
import { once } from "../../workspace/memo.ts"
import { realPath } from "../../workspace/worktree.ts"
import { DIALECTS } from "../parse/dialects/index.ts"
import { gate } from "../parse/gates.ts"
import { readHeader } from "../parse/header.ts"
import { type Item, isRequired } from "../parse/item.ts"
import { floorRank } from "./forms.ts"
import { authority, type Gates } from "./links.ts"

/** An instruction file that the host puts into a call itself. */
export interface HostFile {
  /** Its path in the worktree, if it lies there. */
  name: string | undefined
  label: string
  real: string
  text: string
  holds(item: Item): boolean
}

/** A shorter text could stand in another file by chance, under a heading that changes its sense. */
const MIN_EMBEDDED_LENGTH = 200

/** Without blank lines, and without the one-line comments in which generators sign their copies. */
function bareText(text: string): string {
  const lines = text.split("\n").map((line) => line.trimEnd())
  const isComment = (line: string): boolean => line.startsWith("<!--") && line.indexOf("-->") === line.length - 3
  return lines.filter((line) => line && !isComment(line)).join("\n") || text
}

const bareTextOf = once((item: Item): string => bareText(item.body))

export function watchHostFile(worktree: string, path: string): () => HostFile {
  return watched((disk, previous) => {
    const stamp = disk.stamp(path)
    const real = realPath(path)
    let text = ""
    let body = ""
    try {
      body = text = readText(path, stamp)
      body = readHeader(text).body
    } catch {
      // The host's files are the host's to complain of.
    }
    if (previous?.text === text && previous.real === real) return previous
    const name = beneath(worktree, path) ?? beneath(worktree, real)
    const whole = `\n${bareText(body)}\n`
    const holds = once((item: Item): boolean => {
      const part = `\n${bareTextOf(item)}\n`
      return part === whole || (part.length > MIN_EMBEDDED_LENGTH && whole.includes(part))
    })
    return { name, label: name ?? `the user's ${basename(path)}`, real, text, holds }
  })
}

/** The copy that asks the most comes first, so that dropping the others loses no demand. */
function byDemand(a: Item, b: Item): number {
  const demands = (item: Item): number[] => [
    Number(isRequired(item)),
    Number(item.activation !== "on-request"),
    Number(item.requirement !== "DISCRETIONARY"),
    floorRank(item),
    authority(item),
    Number(!item.transfer),
    -DIALECTS.indexOf(item.dialect),
  ]
  const [ours, theirs] = [demands(a), demands(b)]
  return theirs.map((demand, at) => demand - (ours[at] ?? 0)).find(Boolean) ?? 0
}

/** Gates each item whose text reaches the call by another way. Gives that way: another item, or null for the host. */
export function dropDuplicates(
  items: readonly Item[],
  hostFiles: readonly HostFile[],
  gates: Gates,
): Map<Item, Item | null> {
  const carriers = new Map<Item, Item | null>()
  for (const item of items) {
    const same = hostFiles.find((file) => file.name === item.name || file.real === item.file)
    const loaded = same ?? (gates.has(item) ? undefined : hostFiles.find((file) => file.holds(item)))
    if (loaded && !(item.broken && isRequired(item))) {
      gates.set(item, gate("host_loads", same ? "" : loaded.label))
      carriers.set(item, null)
    }
  }
  for (const copies of groupBy(
    items.filter((item) => !gates.has(item)),
    bareTextOf,
  ).values()) {
    const [kept, ...others] = copies.sort(byDemand)
    // A copy with a group or dependencies says more than its text.
    for (const item of others.filter((item) => !item.group && !item.dependsOn)) {
      gates.set(item, gate("duplicate", kept?.name ?? ""))
      carriers.set(item, kept ?? null)
    }
  }
  return carriers
}
