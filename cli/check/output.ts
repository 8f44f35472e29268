import { oneLine } from "../../workspace/text.ts"
import { cell } from "../rules/show.ts"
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
  return `${ok ? "OK" : "FAIL"}  ${count(errors, "error")}, ${count(findings.length - errors, "warning")}, in ${count(rules.length, "rule")} against ${count(files, "file")}`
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
    findings.map(({ severity, path, line, message }) => cell(`${path}:${line}: ${severity}: ${message}`)).join("\n"),
    showVerdict(report),
  ]
  return parts.filter(Boolean).join("\n\n")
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
    ...report.findings.map(({ severity, message, path, line }) => annotate(severity, message, path, line)),
    annotate("notice", showCosts(report).join(" ")),
    ...changes.map(({ change, path, tokens }) =>
      annotate("notice", `${path} is ${change}: ${signed(tokens)} tokens.`, change === "removed" ? undefined : path),
    ),
    showVerdict(report),
  ].join("\n")
}
