import { oneLine } from "../../workspace/text.ts"
import { cell, code } from "../rules/show.ts"
import { count, table } from "../terminal.ts"
import type { Comparison } from "./base.ts"
import type { Cost } from "./calls.ts"
import type { Finding } from "./finding.ts"
import type { PatternCount } from "./patterns.ts"
import type { RuleCosts } from "./project.ts"

export interface CheckReport extends RuleCosts {
  ok: boolean
  window: number
  findings: Finding[]
  patterns: PatternCount[]
  base?: Comparison
}

const signed = (tokens: number): string => tokens.toLocaleString("en", { signDisplay: "exceptZero" })

function showCost(now: Cost, before: Cost | undefined): string {
  return `${count(now.tokens, "token")}${before ? ` (${signed(now.tokens - before.tokens)})` : ""} in ${count(now.rules.length, "rule")}`
}

function showCosts({ start, costliest, budget, window, base }: CheckReport): string[] {
  return [
    `Always on: ${showCost(start, base?.start)}.`,
    ...(costliest.path
      ? [cell(`Costliest path: ${costliest.path}, with ${showCost(costliest, base?.costliest)}.`)]
      : []),
    `The budget is ${count(budget, "token")} for a window of ${window.toLocaleString("en")}.`,
    ...(base?.uncompared.map((source) => cell(`Not compared, and missing from the base's costs: ${source}.`)) ?? []),
  ]
}

function showVerdict({ ok, findings, rules, files }: CheckReport): string {
  const errors = findings.filter(({ severity }) => severity === "error").length
  const old = findings.filter((finding) => finding.old && finding.severity === "warning").length
  return `${ok ? "OK" : "FAIL"}  ${count(errors, "error")}, ${count(findings.length - errors, "warning")}${old > 0 ? ` (${old} from before this change)` : ""}, in ${count(rules.length, "rule")} against ${count(files, "file")}`
}

function showChanges({ commit, changes }: Comparison): string {
  const rows = changes.map(({ change, path, tokens }) => [change, cell(path), signed(tokens)])
  const since = `since ${commit.slice(0, 8)}`
  return rows.length > 0 ? table([["Change", `Rule, ${since}`, "Tokens"], ...rows]) : `No rule has changed ${since}.`
}

export function asText(report: CheckReport): string {
  const { rules, findings, patterns, base } = report
  const rows = rules.map(({ path, activation, requirement, tokens, files }) => [
    cell(path),
    activation,
    activation === "inactive" ? "" : requirement,
    tokens ?? "",
    files ?? "",
  ])
  const checks = patterns.map(({ rule, key, pattern, lines }) => [
    cell(rule),
    key,
    cell(oneLine(pattern, 60)),
    lines ?? "",
  ])
  const parts = [
    rows.length > 0 && table([["Rule", "Activation", "Requirement", "Tokens", "Files"], ...rows]),
    patterns.length > 0 && table([["Rule", "Check", "Pattern", "Lines today"], ...checks]),
    base && showChanges(base),
    showCosts(report).join("\n"),
    findings
      .map(({ severity, path, line, message, old }) =>
        cell(`${path}:${line}: ${severity}: ${message}${old ? " (old)" : ""}`),
      )
      .join("\n"),
    showVerdict(report),
  ]
  return parts.filter(Boolean).join("\n\n")
}

const newFirst = ({ findings }: CheckReport): Finding[] =>
  findings.toSorted((a, b) => Number(a.old ?? 0) - Number(b.old ?? 0))

/** GitHub drops a summary of more than a megabyte. */
const MOST_ROWS = 500

export function asJobSummary(report: CheckReport): string {
  const tableOf = (header: string[], rows: string[][]): string[] => {
    const lines = [header, header.map(() => "---"), ...rows.slice(0, MOST_ROWS)].map((row) => `| ${row.join(" | ")} |`)
    const more =
      rows.length > MOST_ROWS
        ? `\n\nAnd ${count(rows.length - MOST_ROWS, "more row")}, which \`waybill check\` prints.`
        : ""
    return rows.length > 0 ? [lines.join("\n") + more] : []
  }
  const findings = newFirst(report).map(({ severity, old, path, line, message }) => [
    old ? `old ${severity}` : `**${severity}**`,
    code(oneLine(`${path}:${line}`, 300)),
    code(oneLine(message.replaceAll("`", "'"), 600)),
  ])
  const changes = report.base?.changes.map(({ change, path, tokens }) => [
    change,
    code(oneLine(path, 300)),
    signed(tokens),
  ])
  const parts = [
    `### Waybill: ${showVerdict(report)}`,
    showCosts(report)
      .map((line) => `- ${code(line)}`)
      .join("\n"),
    ...tableOf(["Finding", "Where", "What"], findings),
    ...tableOf(["Change", "Rule", "Tokens"], changes ?? []),
  ]
  return `${parts.join("\n\n")}\n\n`
}

/** Users' text stands only inside annotations, and escaped, since the runner obeys commands in any line. */
export function asAnnotations(report: CheckReport): string {
  const data = (text: string): string => cell(text).replaceAll("%", "%25").replaceAll("##[", "##\u200B[")
  const annotate = (kind: string, message: string, path?: string, line = 1): string => {
    const place = path === undefined ? "" : `,file=${data(path).replace(/[:,]/g, encodeURIComponent)},line=${line}`
    return `::${kind} title=Waybill${place}::${data(message)}`
  }
  const changes = report.base?.changes ?? []
  return [
    // GitHub shows only the first ten of a kind.
    ...newFirst(report).map(({ severity, message, path, line }) => annotate(severity, message, path, line)),
    annotate("notice", showCosts(report).join(" ")),
    ...changes.map(({ change, path, tokens }) =>
      annotate("notice", `${path} is ${change}: ${signed(tokens)} tokens.`, change === "removed" ? undefined : path),
    ),
    showVerdict(report),
  ].join("\n")
}
