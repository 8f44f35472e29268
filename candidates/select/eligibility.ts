import { join } from "node:path"
import { sha256 } from "../../workspace/digest.ts"
import { confine, readBytes, watched } from "../../workspace/disk.ts"
import { type Matcher, nameMatcher } from "../../workspace/globs.ts"
import { once } from "../../workspace/memo.ts"
import type { Settings } from "../../workspace/settings.ts"
import { oneLine } from "../../workspace/text.ts"
import { host } from "../parse/dialects/index.ts"
import { type Gate, gate } from "../parse/gates.ts"
import { type Item, isRequired } from "../parse/item.ts"
import type { World } from "../types.ts"

/** All that an item is judged against. */
export interface Facts extends Pick<World, "agent" | "model" | "shared" | "opened"> {
  branch: string | null
  now: number
  settings: Settings
  /** For each item that a touched path has matched, how early that was. */
  touched: { get(item: Item): number | undefined }
  /** For each item with conditions, those that do not hold. */
  unmet: ReadonlyMap<Item, readonly Gate[]>
  /** For each item whose verified files have changed, the first of them. */
  unverified: ReadonlyMap<Item, string>
}

const HOSTS_OWN = gate("host_file")

/** The first reason for an item to stay out, taken by itself. */
export function findGate(item: Item, facts: Facts): Gate | undefined {
  return (
    item.gate ??
    (item.dialect === host && !facts.opened ? HOSTS_OWN : undefined) ??
    scope(item, facts) ??
    expiry(item, facts) ??
    audience(item, facts) ??
    verification(item, facts) ??
    budget(item, facts)
  )
}

const names = once((patterns: readonly string[]): Matcher => nameMatcher(patterns))
const models = once((patterns: readonly string[]): Matcher => nameMatcher(patterns, { lastPart: true }))
const shown = (patterns: readonly string[]): string => oneLine(patterns.join(", "), 200)

// It names no touched path, so that one which changes nothing leaves the view as it was.
const untouched = once(({ globs = [], base }: Item): Gate => gate("paths", shown(globs), base))

function scope(item: Item, { agent, model, branch, touched, opened, unmet }: Facts): Gate | undefined {
  const failed: Gate[] = []
  if (item.agents && !(agent && names(item.agents)(agent))) failed.push(gate("agents", shown(item.agents), agent))
  if (item.models && !(model && models(item.models)(model))) failed.push(gate("models", shown(item.models), model))
  if (item.branches && !(branch && names(item.branches)(branch)))
    failed.push(gate("branches", shown(item.branches), branch ?? ""))
  if (!item.handedOver) {
    const isUntouched = (item.globs || item.base) && touched.get(item) === undefined
    if (isUntouched) failed.push(untouched(item))
    else if (item.waitsForOpen && opened?.has(item.base) === false) failed.push(gate("unopened", item.base))
    // A file's path and its text are one condition.
    for (const each of unmet.get(item) ?? []) if (!(isUntouched && each.code === "contains")) failed.push(each)
  }
  const [first, ...also] = failed
  if (!first || !item.anyBinding) return first
  const { contains, ...others } = item.conditions ?? {}
  const bindings = [item.agents, item.models, item.branches, item.globs ?? contains, ...Object.values(others)].filter(
    Boolean,
  )
  return failed.length < bindings.length ? undefined : { ...first, also }
}

function expiry({ expires }: Item, { now }: Facts): Gate | undefined {
  if (expires === undefined || now < expires) return undefined
  return gate("expired", new Date(expires).toISOString().replace(".000", ""))
}

export function isPersonal(item: Item): boolean {
  return item.isPersonal || item.layer?.kind === "personal"
}

function audience(item: Item, { shared, settings }: Facts): Gate | undefined {
  const { readers, layer } = item
  if (shared && isPersonal(item)) return gate("shared_personal")
  if (!readers) return undefined
  if (shared) return gate("shared_readers")
  if (!settings.audience || (layer && !settings.audienceFromUser))
    return gate("audience_unknown", layer ? "your own" : "a valid")
  const outsiders = settings.audience.filter((member) => !readers.includes(member))
  return outsiders.length > 0 ? gate("outsiders", shown(outsiders)) : undefined
}

function verification(item: Item, { unverified }: Facts): Gate | undefined {
  const path = unverified.get(item)
  return path === undefined ? undefined : gate("unverified", oneLine(path, 200))
}

function budget(item: Item, { settings }: Facts): Gate | undefined {
  return settings.budget === "unknown" && !isRequired(item) ? gate("budget_unknown") : undefined
}

/** Gives the first of the item's verified files that no longer has its digest. */
export function watchVerified(worktree: string, item: Item): () => string | undefined {
  return watched((disk) => {
    const holds = ([path, digest]: readonly [string, string]): boolean => {
      const file = join(worktree, item.base, path)
      const stamp = disk.stamp(file)
      try {
        const bytes = readBytes(confine(worktree, file), stamp)
        // Git may have changed the line ends on checkout.
        const withLf = Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1")
        return sha256(bytes).startsWith(digest) || sha256(withLf).startsWith(digest)
      } catch (error) {
        disk.explain(error)
        return false
      }
    }
    return item.verified?.find((entry) => !holds(entry))?.[0]
  })
}
