import { isRequired, type Rule } from "../../../candidates/parse/rule.ts"
import type { CheckResult } from "../../../records/types.ts"
import { groupBy } from "../../../workspace/lists.ts"
import { readBranch } from "../../../workspace/worktree.ts"
import type { Session } from "../session.ts"

/** Without what is empty, so that files with nothing to report share one record. */
export function toResult(rule: Rule, result: Omit<CheckResult, "item">): CheckResult {
  const given = Object.entries(result).filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value))
  return { item: rule.name, ...(isRequired(rule) && { required: true }), ...Object.fromEntries(given) }
}

export function recordResults(
  { journal, checks }: Session,
  outcomes: readonly { root: string; file: string; digest: string; results: CheckResult[] }[],
): void {
  const judged = outcomes.filter(({ results }) => results.length > 0)
  for (const own of groupBy(judged, ({ root, results }) => JSON.stringify([root, results])).values()) {
    const [{ root, results }] = own as [(typeof own)[number]]
    const branch = readBranch(root)
    const [at, files, isBroken] = [Date.now(), own.map(({ file }) => file), results.some(({ breaches }) => breaches)]
    journal.append({ type: "check", at, files, results, ...(isBroken && { branch }) })
    // Any other change is looked at again, since a breach can go in a way that its rule's pattern no longer tells.
    for (const { file, digest } of own)
      for (const result of results) checks.learn({ root, file, branch, digest: isBroken ? digest : undefined }, result)
  }
}
