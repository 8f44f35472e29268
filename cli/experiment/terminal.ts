import colors from "picocolors"
import type { ExperimentReport } from "../../experiment/report.ts"
import { firstFew } from "../../workspace/lists.ts"
import { plain } from "../../workspace/text.ts"
import { count, table } from "../terminal.ts"
import { headline, invalidRuns, type ReportSection, remarks, sections } from "./tables.ts"

const MOST_LISTED = 12
const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${plain(line)}`)

function describeSection({ title, question, head, rows, note }: ReportSection): string {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === "string" ? plain(cell) : cell)))
  return `${colors.bold(title)}  ${colors.dim(plain(question))}\n${table([head.map(plain), ...cells]).replace(/^/gm, "  ")}${note ? colors.dim(`\n  ${note}`) : ""}`
}

function describeInvalid(report: ExperimentReport): string[] {
  return invalidRuns(report).map(({ reason, runs, error }) => {
    const lines = indented([...(error ? [`OpenCode said: ${error}`] : []), ...firstFew(runs, MOST_LISTED)])
    return [`${colors.red(count(runs.length, "invalid run"))}  ${plain(reason)}`, ...lines].join("\n")
  })
}

export function describeReport(report: ExperimentReport): string {
  const broken = report.qualification.filter(({ verdict }) => verdict === "fail")
  return [
    `${colors.bold(plain(report.about))}\n${plain(headline(report))}`,
    broken.map(({ name, detail }) => `${colors.red("fail")}  ${name}  ${plain(detail)}`).join("\n"),
    ...sections(report).map(describeSection),
    ...describeInvalid(report),
    colors.dim(remarks(report).map(plain).join("\n")),
    report.findings.map(plain).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n")
}
