import { basename } from "node:path"
import { beneath, readText, watched } from "../../workspace/disk.ts"
import { groupBy } from "../../workspace/lists.ts"
import { once } from "../../workspace/memo.ts"
import { untilNextFile } from "../../workspace/opencode/system-text.ts"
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
  /** Whether the call holds the file as it is now. A heading alone proves nothing: any file can hold such a line. */
  isWhole: boolean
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

/** `sent` is the system text from below the file's heading. Without it, the host is taken to send the file as it is. */
export function watchHostFile(worktree: string, path: string): (sent?: string) => HostFile {
  const onDisk = watched<{ text: string; file: HostFile }>((disk, previous) => {
    const stamp = disk.stamp(path)
    let text = ""
    try {
      text = readText(path, stamp).trim()
    } catch (error) {
      // The host's files are the host's to complain of.
      disk.explain(error)
    }
    const file = toHostFile(worktree, path, text, text !== "")
    return previous?.text === text && previous.file.real === file.real ? previous : { text, file }
  })
  let last: { sent: string; text: string; file: HostFile } | undefined
  return (sent) => {
    const { text, file } = onDisk()
    if (sent === undefined) return file
    if (last?.sent === sent && last.text === text) return last.file
    const given = sent.replace(/\r\n?/g, "\n").trimStart()
    // V2 goes on sending a file's old text after an edit.
    const asSent = given.startsWith(text) ? file : toHostFile(worktree, path, untilNextFile(given), false)
    last = { sent, text, file: asSent }
    return asSent
  }
}

function toHostFile(worktree: string, path: string, text: string, isWhole: boolean): HostFile {
  const real = realPath(path)
  const name = beneath(worktree, path) ?? beneath(worktree, real)
  const whole = `\n${bareText(withoutHeader(text))}\n`
  const holds = once((item: Item): boolean => {
    const part = `\n${bareTextOf(item)}\n`
    return part === whole || (part.length > MIN_EMBEDDED_LENGTH && whole.includes(part))
  })
  return { name, label: name ?? `the user's ${basename(path)}`, real, isWhole, holds }
}

function withoutHeader(text: string): string {
  try {
    return readHeader(text).body
  } catch {
    return text
  }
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
    const same = hostFiles.find((file) => file.isWhole && (file.name === item.name || file.real === item.file))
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
