import { join } from "node:path"
import { sha256 } from "./digest.ts"
import { confine, readBytes, watched } from "./disk.ts"
import { oneLine } from "./fault.ts"
import { type Matcher, nameMatcher } from "./globs.ts"
import { type Gate, type Item, idle, isRequired } from "./item.ts"
import { once } from "./recent.ts"
import type { Settings, World } from "./types.ts"

/** All that an item is judged against. */
export interface Facts extends Pick<World, "agent" | "model" | "shared"> {
  branch: string | null
  now: number
  settings: Settings
  /** The items that a touched path has matched. */
  touched: { has(item: Item): boolean }
  /** For each item whose verified files have changed, the first of them. */
  unverified: ReadonlyMap<Item, string>
}

/** The first reason for an item to stay out, taken by itself. */
export function judge(item: Item, facts: Facts): Gate | undefined {
  return (
    item.gate ??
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
const untouched = once(({ globs, base }: Item): string => {
  const where = base ? ` under ${base}` : ""
  return `paths: no file touched so far ${globs ? `matches ${shown(globs)}${where}` : `lies${where}`}`
})

function scope(item: Item, { agent, model, branch, touched }: Facts): Gate | undefined {
  const failures: string[] = []
  if (item.agents && !(agent && names(item.agents)(agent))) {
    failures.push(`agents: it is for ${shown(item.agents)}, and the agent is ${agent || "not known"}`)
  }
  if (item.models && !(model && models(item.models)(model))) {
    failures.push(`models: it is for ${shown(item.models)}, and the model is ${model || "not known"}`)
  }
  if (item.branches && !(branch && names(item.branches)(branch))) {
    failures.push(
      `branches: it is for ${shown(item.branches)}, and ${branch ? `the branch is ${branch}` : "no branch is checked out"}`,
    )
  }
  if ((item.globs || item.base) && !touched.has(item)) failures.push(untouched(item))
  const [first] = failures
  if (first === undefined) return undefined
  if (!item.anyBinding) return idle(first)
  const bindings = [item.agents, item.models, item.branches, item.globs].filter(Boolean)
  return failures.length < bindings.length ? undefined : idle(failures.join("; "))
}

function expiry({ expires }: Item, { now }: Facts): Gate | undefined {
  if (expires === undefined || now < expires) return undefined
  return idle(`it expired at ${new Date(expires).toISOString().replace(".000", "")}`, "freshness")
}

function audience({ readers, layer }: Item, { shared, settings }: Facts): Gate | undefined {
  const withheld = (reason: string): Gate => ({
    kind: "authority",
    reason: `audience: ${reason}`,
    standing: "withheld",
  })
  if (shared && layer?.kind === "personal") return withheld("it is personal, and the session is shared")
  if (!readers) return undefined
  if (shared) return withheld("it names its readers, and the session is shared with anyone who has the link")
  if (!settings.audience || (layer && !settings.audienceFromUser)) {
    const reason = `it names its readers, and the audience is not known: set \`audience\` in ${layer ? "your own" : "a valid"} config`
    return { ...withheld(reason), standing: "blocked" }
  }
  const outsiders = settings.audience.filter((member) => !readers.includes(member))
  return outsiders.length > 0 ? withheld(`its readers do not include ${shown(outsiders)}`) : undefined
}

function verification(item: Item, { unverified }: Facts): Gate | undefined {
  const path = unverified.get(item)
  if (path === undefined) return undefined
  const reason = `verified: ${oneLine(path, 200)} has changed or cannot be read: check the item, then renew the digest in its header`
  return { kind: "freshness", reason, standing: "blocked" }
}

function budget(item: Item, { settings }: Facts): Gate | undefined {
  if (settings.budget !== "unknown" || isRequired(item)) return undefined
  return idle("a broken config hides the budget, so only required items go", "authority")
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
