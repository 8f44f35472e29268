import colors from "picocolors"
import type { Report } from "../../qualification/experiment/report.ts"
import { count, plain, table } from "../terminal.ts"
import { headline, invalidRuns, remarks, type Section, sections } from "./tables.ts"

const MOST_LISTED = 12
const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${plain(line)}`)

function describeSection({ title, question, head, rows }: Section): string {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === "string" ? plain(cell) : cell)))
  return `${colors.bold(title)}  ${colors.dim(plain(question))}\n${table([head, ...cells]).replace(/^/gm, "  ")}`
}

function describeInvalid(report: Report): string[] {
  return invalidRuns(report).map(({ reason, runs, error }) => {
    const rest = runs.length > MOST_LISTED ? [`and ${runs.length - MOST_LISTED} more`] : []
    const lines = indented([...(error ? [`OpenCode said: ${error}`] : []), ...runs.slice(0, MOST_LISTED), ...rest])
    return [`${colors.red(count(runs.length, "invalid run"))}  ${plain(reason)}`, ...lines].join("\n")
  })
}

export function describeReport(report: Report): string {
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
