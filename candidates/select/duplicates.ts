import { basename } from "node:path"
import { beneath, readText, watched } from "../../workspace/disk.ts"
import { groupBy } from "../../workspace/lists.ts"
import { once } from "../../workspace/memo.ts"
import { untilNextFile } from "../../workspace/opencode/system-text.ts"
import { realPath } from "../../workspace/worktree.ts"
import { DIALECTS, host } from "../parse/dialects/index.ts"
import { gate } from "../parse/gates.ts"
import { withoutHeader } from "../parse/header.ts"
import { type Item, isRequired } from "../parse/item.ts"
import { withoutComments } from "../parse/markdown.ts"
import type { Facts } from "./eligibility.ts"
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
  /** It is in the conversation, not in the system text. */
  isLate?: boolean
  /** Whether it is this item's own file, and stands for it. */
  is(item: Item): boolean
  holds(item: Item): boolean
}

/** A shorter text could stand in another file by chance, under a heading that changes its sense. */
const MIN_EMBEDDED_LENGTH = 200

/** What generators write into each copy of a text to say whose it is. */
const SIGNATURE = /^# [\w.-]+\.md$|^This file provides guidance to \w+/

/** Without blank lines, comments and signatures. */
function bareText(text: string): string {
  const lines = withoutComments(text)
    .split("\n")
    .map((line) => line.trimEnd())
  return lines.filter((line, at) => line && !(at < 4 && SIGNATURE.test(line))).join("\n") || text
}

/** Whether a text is an item's, or embeds it. */
function holderOf(text: string): (item: Item) => boolean {
  const whole = `\n${bareText(text)}\n`
  return once((item: Item): boolean => {
    const part = `\n${bareTextOf(item)}\n`
    return part === whole || (part.length > MIN_EMBEDDED_LENGTH && whole.includes(part))
  })
}

const embedsOf = once((item: Item) => holderOf(item.body))
export const bareTextOf = once((item: Item): string => bareText(item.body))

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
  // V2 tells of an edit to AGENTS.md in a message of its own.
  const is = (item: Item): boolean =>
    (isWhole || (item.dialect === host && !isRequired(item))) &&
    (item.name === name || item.file === real || item.file === path)
  return {
    name,
    label: name ?? `the user's ${basename(path)}`,
    real,
    isWhole,
    is,
    holds: holderOf(withoutHeader(text)),
  }
}

/**
 * A file that the host put into the conversation. It takes back nothing that was sent before it, since that would cost
 * the cache. It stands for no required rule, since the host prunes old results, and a tool's output can pose as it.
 */
export function asLate(file: HostFile, except: ReadonlySet<string> = new Set()): HostFile {
  const isOpen = (item: Item): boolean => !except.has(item.name) && !isRequired(item)
  return {
    ...file,
    isLate: true,
    is: (item) => isOpen(item) && file.is(item),
    holds: (item) => isOpen(item) && file.holds(item),
  }
}

/** The copy that asks the most comes first, so that dropping the others loses no demand. Then the one that fell due first, so that none is taken back. */
function byDemand(touched: Facts["touched"], a: Item, b: Item): number {
  const demands = (item: Item): number[] => [
    Number(isRequired(item)),
    Number(item.activation !== "on-request"),
    Number(item.requirement !== "DISCRETIONARY"),
    floorRank(item),
    -(touched.get(item) ?? -1),
    authority(item),
    Number(!item.transfer),
    Number(!item.included),
    -DIALECTS.findIndex(({ name }) => name === item.dialect.name),
  ]
  const [ours, theirs] = [demands(a), demands(b)]
  return theirs.map((demand, at) => demand - (ours[at] ?? 0)).find(Boolean) ?? 0
}

/** Gates each item whose text reaches the call by another way. Gives that way: another item, or null for the host. */
export function dropDuplicates(
  items: readonly Item[],
  hostFiles: readonly HostFile[],
  gates: Gates,
  touched: Facts["touched"],
): Map<Item, Item | null> {
  const carriers = new Map<Item, Item | null>()
  for (const item of items) {
    const same = hostFiles.find((file) => file.is(item))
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
    const [kept, ...others] = copies.sort((a, b) => byDemand(touched, a, b))
    // A copy with a group or dependencies says more than its text.
    for (const item of others.filter((item) => !item.group && !item.dependsOn)) {
      gates.set(item, gate("duplicate", kept?.name ?? ""))
      carriers.set(item, kept ?? null)
    }
  }
  // Generators join a team's rules into one file for the tools that read no folder.
  const optional = items.filter((item) => !gates.has(item) && !isRequired(item) && !item.group && !item.dependsOn)
  for (const whole of items.filter(
    (item) => item.dialect.bare && item.activation === "always" && !item.base && !item.layer,
  )) {
    for (const item of gates.has(whole)
      ? []
      : optional.filter((each) => each !== whole && !gates.has(each) && embedsOf(whole)(each))) {
      gates.set(item, gate("duplicate", whole.name))
      carriers.set(item, whole)
    }
  }
  return carriers
}
