// A project's checks: whether they can run, what they match today, and what a branch has broken.

import { join } from "node:path"
import { contentOnDisk, contentsInGit } from "../../candidates/checks/contents.ts"
import { type Content, judgeChange, linesOf } from "../../candidates/checks/judge-change.ts"
import { followMoves } from "../../candidates/checks/moves.ts"
import { patternOf } from "../../candidates/checks/patterns.ts"
import { checksOfFile, isInForce, rulesWithChecks } from "../../candidates/checks/scope.ts"
import type { Check } from "../../candidates/parse/checks.ts"
import { isRequired, type Rule } from "../../candidates/parse/rule.ts"
import { judge } from "../../candidates/select/judge.ts"
import { statOf } from "../../workspace/disk.ts"
import { oneLine } from "../../workspace/text.ts"
import { filesOfBranch } from "../git.ts"
import { USUAL_CALLER } from "./callers.ts"
import type { FileMatches } from "./file-matches.ts"
import type { Finding } from "./finding.ts"
import type { TeamRules } from "./team-rules.ts"

export interface PatternCount extends Pick<Check, "key" | "pattern"> {
  rule: string
  /** How many lines of the tracked files in its scope it matches. Null for a command's, or one that cannot run. */
  lines: number | null
}

export function countMatches(
  worktree: string,
  files: readonly string[],
  rules: readonly Rule[],
  matches: FileMatches,
): PatternCount[] {
  const byFile = new Map<number, Check[]>()
  const counts = new Map<Check, PatternCount>()
  for (const rule of rulesWithChecks(rules)) {
    for (const check of rule.checks ?? []) {
      const { key, pattern } = check
      const isCounted = key !== "forbid_command" && !patternOf(check).fault
      counts.set(check, { rule: rule.name, key, pattern, lines: isCounted ? 0 : null })
    }
    for (const at of matches.of(rule))
      byFile.set(at, [...(byFile.get(at) ?? []), ...checksOfFile(rule, files[at] ?? "")])
  }
  for (const [at, checks] of byFile) {
    const content = checks.length > 0 ? contentOnDisk(join(worktree, files[at] ?? "")) : "absent"
    if (typeof content === "string") continue
    for (const check of checks) {
      const [pattern, count] = [patternOf(check), counts.get(check)]
      if (pattern.fault !== undefined || !count) continue
      const isMatched = ({ text }: { text: string }): boolean => text.length <= pattern.longest && pattern.test(text)
      count.lines = (count.lines ?? 0) + linesOf(content).filter(isMatched).length
    }
  }
  return [...counts.values()]
}

/** Whoever wrote them. The rules are those that the usual agent would have for these files today. */
export async function findBreaches(
  worktree: string,
  commit: string,
  { ruleSet, facts }: TeamRules,
): Promise<Finding[]> {
  if (rulesWithChecks(ruleSet.rules).length === 0) return []
  const { tracked, untracked } = filesOfBranch(worktree, commit)
  const touchedRules = new Set(rulesWithChecks(ruleSet.rules).map(({ name }) => name))
  const view = judge(ruleSet, { ...facts, ...USUAL_CALLER, branch: facts.branch, touchedRules })
  const rules = rulesWithChecks(ruleSet.rules).filter((rule) => isInForce(rule, view))
  const isChecked = (file: string): boolean => rules.some((rule) => checksOfFile(rule, file).length > 0)
  const now = [...new Set([...tracked, ...untracked])].flatMap((file) =>
    isChecked(file) || !statOf(join(worktree, file)) ? { file, after: contentOnDisk(join(worktree, file)) } : [],
  )
  const before: Content[] = await contentsInGit(
    worktree,
    commit,
    now.map(({ file }) => file),
  )
  const changes = followMoves(now.map((each, at) => ({ ...each, before: before[at] ?? "unknown" })))
  return changes.flatMap((change) =>
    rules.flatMap((rule): Finding[] => {
      const checks = checksOfFile(rule, change.file)
      const { breaches = [], isComplete = true } = judgeChange(checks, change) ?? {}
      const [path, severity] = [change.file, isRequired(rule) ? ("error" as const) : ("warning" as const)]
      const found = breaches.map(({ line, text, check }) => {
        const how = `${text === undefined ? "The file must match" : "No new line may match"} /${oneLine(check.pattern)}/`
        return { severity, path, line, message: `This breaks ${rule.name}: ${oneLine(rule.body, 200)} (${how})` }
      })
      // A pattern that cannot run has a finding of its own.
      const isTooLarge = !isComplete && !checks.some((check) => patternOf(check).fault)
      const message = `It was not checked against ${rule.name}, since it or one of its lines is too large.`
      return isTooLarge ? [...found, { severity: "warning", path, line: 1, message }] : found
    }),
  )
}
