import type { Explanation } from "../../transport/explain.ts"
import { describeProblem, type Problem } from "../../workspace/problem.ts"
import { plain } from "../../workspace/text.ts"
import { count } from "../terminal.ts"

/** Users' text, safe for one line or cell. */
export function cell(text: string): string {
  return plain(text).replace(/[\n\t]/g, " ")
}

export function inWords(all: readonly Problem[]): { problems: string[]; hints: string[] } {
  return {
    problems: all.filter(({ severity }) => severity !== "hint").map(describeProblem),
    hints: all.filter(({ severity }) => severity === "hint").map(describeProblem),
  }
}

export function showProblems(problems: readonly Problem[]): string[] {
  return Object.entries(inWords(problems)).flatMap(([kind, lines]) =>
    lines.length === 0
      ? []
      : [`${count(lines.length, kind.slice(0, -1))}:`, ...lines.map((line) => `  ${cell(line)}`)].join("\n"),
  )
}

export function showExplanation({ item, outcome, reason }: Explanation): string {
  return `${cell(item)}: ${outcome.replaceAll("-", " ")}\n  ${cell(reason)}`
}
