// What can be wrong with one rule, whatever the call.
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { unescape as decode } from "node:querystring"
import { findDeadGlobs } from "../../candidates/discover/dead-globs.ts"
import { findLinkTargets } from "../../candidates/parse/markdown.ts"
import { isRequired, type Rule } from "../../candidates/parse/rule.ts"
import { oneLine } from "../../workspace/text.ts"
import type { FileMatches } from "./file-matches.ts"
import { type Finding, findingIn, hasKey, toFinding } from "./finding.ts"
import type { TeamRules } from "./team-rules.ts"

export function checkRule(worktree: string, rule: Rule, team: TeamRules, matches: FileMatches): Finding[] {
  const spellings = (glob: string): string[] => [
    glob,
    ...(rule.impliedGlobs ?? []).filter((each) => each.endsWith(`/${glob}`)),
  ]
  const matchesNone = (glob: string): boolean =>
    spellings(glob).every((each) => matches.ofGlob(rule, each).length === 0)
  return [
    ...findDeadGlobs(worktree, rule, matchesNone).map(toFinding),
    ...deadLinks(worktree, rule),
    ...outOfDate(rule, team),
  ]
}

/** Tools read a link from the rule's folder or from the root, and Cursor writes `mdc:` before one. */
function deadLinks(worktree: string, rule: Rule): Finding[] {
  return [...new Set(findLinkTargets(rule.body))].flatMap((target) => {
    const path = decode(target.replace(/^mdc:/, "").replace(/[#?].*|:\d+$/, ""))
    const isFile = /^[^:${}]*(?:\/|\.\w+$)/.test(path) && !/^(?:\/\/|www\.)|\0/.test(path)
    if (
      !isFile ||
      [dirname(rule.file), join(worktree, rule.base), worktree].some((folder) => existsSync(join(folder, path)))
    )
      return []
    return findingIn(
      rule,
      "warning",
      `It links to ${oneLine(path, 200)}, which does not exist. Mend or remove the link.`,
      (line) => line.includes(target),
    )
  })
}

function outOfDate(rule: Rule, { ruleSet, facts: { unverified } }: TeamRules): Finding[] {
  const warn = (key: string, message: string): Finding[] => [findingIn(rule, "warning", message, hasKey(key))]
  if (rule.expires !== undefined && rule.expires <= Date.now())
    return warn("expires", "It has expired, and is no longer sent. Delete it, or move the date.")
  if (unverified.has(rule.name) && !isRequired(rule))
    return warn(
      "verified",
      `It is stale, and no longer sent: ${unverified.get(rule.name)} has changed. Check the rule, then renew the digest.`,
    )
  if (rule.readers && isRequired(rule) && !ruleSet.settings.audience?.length)
    return warn(
      "readers",
      "It stops the calls of every user who has set no `audience`. Set one in .waybill/config.json.",
    )
  return []
}
