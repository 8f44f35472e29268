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
  const next = NEXT_STEPS[outcome]
  return `${cell(item)}: ${outcomeInWords(outcome)}\n  ${cell(reason)}${next ? `\n  ${next}` : ""}`
}

export function outcomeInWords(outcome: string): string {
  return outcome === "host-loaded" ? "sent by OpenCode itself" : outcome.replaceAll("-", " ")
}

const MORE_ROOM =
  "Raise `budget`, give this rule a higher `priority`, or shorten the rules. `waybill check` gives their sizes."

const NEXT_STEPS: Partial<Record<Explanation["outcome"], string>> = {
  "host-loaded": "Waybill does not send it a second time. `waybill audit --expect FILE` proves that it arrived.",
  broken: "Mend the file. `waybill check` names the line and the cause.",
  reduced: MORE_ROOM,
  outbid: MORE_ROOM,
}

/** A code span for a table in Markdown, in which nothing can end the cell, make a link or mention a person. */
export function code(text: string): string {
  return `\`${cell(text).replace(/[`|]/g, (mark) => `\\u{${mark.charCodeAt(0).toString(16)}}`)}\``
}
