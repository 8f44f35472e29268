// What can be wrong with one rule, whatever the call.
import { findDeadGlobs } from "../../candidates/discover/dead-globs.ts"
import { isRequired, type Rule } from "../../candidates/parse/rule.ts"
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
  return [...findDeadGlobs(worktree, rule, matchesNone).map(toFinding), ...hiddenText(rule), ...outOfDate(rule, team)]
}

/** Those that a reviewer cannot see and a model reads. Joiners are part of emoji and of some scripts, and tags of flags. */
const INVISIBLE =
  /[\u200B\u2060-\u2064\uFEFF\u202A-\u202E\u2066-\u2069]|(?<=[ -~])[\u200C\u200D](?=[ -~])|(?<![\u{1F3F4}\u{E0000}-\u{E007F}])[\u{E0000}-\u{E007F}]/u

function hiddenText(rule: Rule): Finding[] {
  const code = INVISIBLE.exec(rule.body)?.[0].codePointAt(0)?.toString(16).toUpperCase()
  const message = `It holds the invisible character U+${code}, which a model reads and a reviewer does not see. Remove it.`
  return code ? [findingIn(rule, "warning", message, (line) => INVISIBLE.test(line.replace(/^\uFEFF/, "")))] : []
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
