import { join } from "node:path"
import { contentOnDisk } from "../../../candidates/checks/contents.ts"
import { type Change, judgeChange } from "../../../candidates/checks/judge-change.ts"
import { startClock } from "../../../candidates/checks/patterns.ts"
import { rulesWithChecks } from "../../../candidates/checks/scope.ts"
import { digestOf } from "../../../workspace/file-digest.ts"
import { readBranch } from "../../../workspace/worktree.ts"
import type { Session } from "../session.ts"
import { recordResults, toResult } from "./results.ts"
import { idOfBreach } from "./state.ts"

/** Git, an undo and a person can take a breach away, or bring it back, and none of that is a write. */
export function revisit(session: Session, isByCall: boolean): void {
  const rules = rulesWithChecks(session.lastGood?.rules ?? [])
  const isOutOfTime = startClock()
  const outcomes = [...session.checks.files.values()].flatMap((broken) => {
    const { root, file, branch } = broken
    const digest = digestOf(join(root, file))
    if (digest === broken.digest || readBranch(root) !== branch) return []
    broken.digest = digest
    const change: Change = { file, before: "absent", after: contentOnDisk(join(root, file)) }
    const results = rules.flatMap((rule) => {
      const known = [...(broken.rules.get(rule.name) ?? [])]
      const checks = known.length > 0 ? (rule.checks ?? []).filter(({ key }) => key !== "forbid_command") : []
      const judged = judgeChange(checks, change, isOutOfTime)
      if (judged?.isComplete === false) return []
      const lines = new Map(judged?.breaches.map(({ key, line }) => [idOfBreach(rule.name, file, key), line]))
      const gone = known.flatMap(([id, isOpen]) => (isOpen && !lines.has(id) ? id : []))
      const breaches = known.flatMap(([id, isOpen]) =>
        !isOpen && lines.has(id) ? { id, line: lines.get(id) ?? 1 } : [],
      )
      const isNews = gone.length + breaches.length > 0
      return isNews ? toResult(rule, { kind: "revisited", breaches, [isByCall ? "mended" : "dropped"]: gone }) : []
    })
    return { root, file, digest, results }
  })
  recordResults(session, outcomes)
}
