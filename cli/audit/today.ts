// What today's files add to the account of rules: those that no session has met, and why some never fall due.
import { isFaulty } from "../../audit/concerns.ts"
import { goesAnotherWay, neverDue, type RuleAccount, wasDue } from "../../audit/rules.ts"
import { UserError } from "../../workspace/problem.ts"
import { FileMatches } from "../check/file-matches.ts"
import { trackedFiles } from "../git.ts"
import { openPreview } from "../rules/world.ts"

export async function withTodaysRules(accounts: readonly RuleAccount[]): Promise<RuleAccount[]> {
  const { view, worktree } = await openPreview({}, "survey")
  const known = new Map(accounts.map((account) => [account.item, account]))
  const ours = view.ruleSet.rules.filter(({ name }) => known.has(name) || !goesAnotherWay(view.gates.get(name)))
  const idle = ours.filter(({ name, globs, gate }) => globs && !gate && !wasDue(known.get(name) ?? neverDue(name)))
  const files = idle.length > 0 ? filesIfKnown(worktree) : []
  const matches = new FileMatches(files, idle)
  for (const rule of ours) {
    const account = known.get(rule.name) ?? { ...neverDue(rule.name), gate: view.gates.get(rule.name) }
    const isDead = idle.includes(rule) && !rule.layer && files.length > 0 && matches.of(rule).length === 0
    const fault = isDead
      ? { gate: "dead_glob", line: rule.globsLine }
      : rule.broken && { gate: rule.gate?.code, line: rule.problems[0]?.line }
    // A file that has been mended since needs nobody.
    const mended = isFaulty(account) && { gate: view.gates.get(rule.name) }
    known.set(rule.name, { ...account, ...(fault || mended) })
  }
  return [...known.values()]
}

/** An audit must not fail because git does. */
function filesIfKnown(worktree: string): string[] {
  try {
    return trackedFiles(worktree)
  } catch (error) {
    if (error instanceof UserError) return []
    throw error
  }
}
