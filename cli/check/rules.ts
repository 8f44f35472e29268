// What can be wrong with one rule, whatever the call.
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { unescape as decode } from "node:querystring"
import type { Inspection } from "../../candidates/inspection.ts"
import { type Item, isRequired } from "../../candidates/parse/item.ts"
import { findLinkTargets } from "../../candidates/parse/markdown.ts"
import type { FileMatches } from "../../candidates/select/file-matches.ts"
import { isNegative } from "../../workspace/globs.ts"
import { listFew } from "../../workspace/lists.ts"
import { oneLine } from "../../workspace/text.ts"
import { type Finding, findingIn, hasKey } from "./finding.ts"

export function checkRule(worktree: string, item: Item, inspection: Inspection, matches: FileMatches): Finding[] {
  return [...deadGlobs(item, matches), ...deadLinks(worktree, item), ...outOfDate(item, inspection)]
}

function deadGlobs(item: Item, matches: FileMatches): Finding[] {
  const isLive = (glob: string): boolean =>
    [glob, ...(item.impliedGlobs ?? []).filter((each) => each.endsWith(`/${glob}`))].some(
      (each) => matches.ofGlob(item, each).length > 0,
    )
  const dead = item.included ? [] : (item.globs ?? []).filter((glob) => !isNegative(glob) && !isLive(glob))
  if (dead.length === 0) return []
  const effect = matches.of(item).length === 0 ? ", so the rule applies to none" : ""
  const message = `No tracked file matches ${oneLine(listFew(dead, 5), 200)}${effect}. Mend or remove the glob, unless such files are yet to come.`
  return [{ ...findingIn(item, "warning", message), line: item.globsLine ?? 1 }]
}

/** Tools read a link from the rule's folder or from the root, and Cursor writes `mdc:` before one. */
function deadLinks(worktree: string, item: Item): Finding[] {
  return [...new Set(findLinkTargets(item.body))].flatMap((target) => {
    const path = decode(target.replace(/^mdc:/, "").replace(/[#?].*|:\d+$/, ""))
    const isFile = /^[^:${}]*(?:\/|\.\w+$)/.test(path) && !/^(?:\/\/|www\.)|\0/.test(path)
    if (
      !isFile ||
      [dirname(item.file), join(worktree, item.base), worktree].some((folder) => existsSync(join(folder, path)))
    )
      return []
    return findingIn(
      item,
      "warning",
      `It links to ${oneLine(path, 200)}, which does not exist. Mend or remove the link.`,
      (line) => line.includes(target),
    )
  })
}

function outOfDate(item: Item, { unverified, settings }: Inspection): Finding[] {
  const warn = (key: string, message: string): Finding[] => [findingIn(item, "warning", message, hasKey(key))]
  if (item.expires !== undefined && item.expires <= Date.now())
    return warn("expires", "It has expired, and is no longer sent. Delete it, or move the date.")
  if (unverified.has(item) && !isRequired(item))
    return warn(
      "verified",
      `It is stale, and no longer sent: ${unverified.get(item)} has changed. Check the rule, then renew the digest.`,
    )
  if (item.readers && isRequired(item) && !settings.audience)
    return warn(
      "readers",
      "It stops the calls of every user who has set no `audience`. Set one in .waybill/config.json.",
    )
  return []
}
