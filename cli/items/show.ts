import type { Explanation } from "../../transport/explain.ts"
import { describeProblem, type Problem } from "../../workspace/problem.ts"
import { count, plain } from "../terminal.ts"

/** Users' text, safe for one line or cell. */
export function cell(text: string): string {
  return plain(text).replace(/[\n\t]/g, " ")
}

export function showProblems(problems: readonly Problem[]): string[] {
  const lines = problems.map((problem) => `  ${cell(describeProblem(problem))}`)
  return lines.length > 0 ? [[`${count(lines.length, "problem")}:`, ...lines].join("\n")] : []
}

export function showExplanation({ item, outcome, reason }: Explanation): string {
  return `${cell(item)}: ${outcome.replaceAll("-", " ")}\n  ${cell(reason)}`
}
