import { readFileSync } from "node:fs"
import type { Rule } from "../../candidates/parse/rule.ts"
import type { Problem } from "../../workspace/problem.ts"

export interface Finding {
  severity: "error" | "warning"
  /** In the worktree. */
  path: string
  line: number
  /** What is wrong, and what to do. */
  message: string
  /** Only with `--base`: that commit had it too. */
  old?: true
}

export function toFinding({ path, line = 1, message, severity }: Problem): Finding {
  return { severity: severity ? "warning" : "error", path, line, message }
}

/** A finding at the first line of a rule's file that `isLine` accepts, else at its top. */
export function findingIn(
  rule: Rule,
  severity: Finding["severity"],
  message: string,
  isLine?: (line: string) => boolean,
): Finding {
  const lines = isLine ? readFileSync(rule.file, "utf8").split("\n") : []
  return {
    severity,
    path: rule.included?.path ?? rule.name,
    line: Math.max(1, lines.findIndex((line) => isLine?.(line)) + 1),
    message,
  }
}

export const hasKey =
  (key: string) =>
  (line: string): boolean =>
    new RegExp(`^\\W*${key}\\W*:`, "i").test(line)
