// The account by rule, for the terminal.
import colors from "picocolors"
import { type RuleAccount, wasDue } from "../../audit/rules.ts"
import { listFew } from "../../workspace/lists.ts"
import { cell } from "../rules/show.ts"
import { count, table } from "../terminal.ts"
import { dollars, someFiles } from "./words.ts"

/** Rules that always went whole are listed up to this many, unless all are asked for. */
const WHOLE = 15

const isWhole = (rule: RuleAccount): boolean => rule.reduced + rule.absent + rule.unproven + rule.late.length === 0

export function describeRules(rules: readonly RuleAccount[], all: boolean): string {
  const [due, idle] = [rules.filter(wasDue), rules.filter((rule) => !wasDue(rule))]
  if (rules.length === 0) return ""
  const shown = all ? due : [...due.filter((rule) => !isWhole(rule)), ...due.filter(isWhole).slice(0, WHOLE)]
  const [isPriced, isDoubtful] = [due.some(({ cost }) => cost), due.some(({ unproven }) => unproven)]
  const header = [
    "  rule",
    "whole",
    "reduced",
    "absent",
    ...(isDoubtful ? ["unproven"] : []),
    "tokens",
    ...(isPriced ? ["cost"] : []),
    "",
  ]
  const rows = shown.map((rule) => [
    `  ${cell(rule.item)}`,
    rule.full,
    rule.reduced,
    rule.absent,
    ...(isDoubtful ? [rule.unproven] : []),
    rule.tokens,
    ...(isPriced ? [dollars(rule.cost ?? 0)] : []),
    cell(remarksOn(rule).join("; ")),
  ])
  const names = idle.map(({ item }) => cell(item))
  return [
    `${colors.bold("Rules")}, by the number of calls in which they were due`,
    rows.length > 0 ? table([header.map(colors.dim), ...rows]) : "  None was due in a call that a model read.",
    due.length > shown.length && `  And ${count(due.length - shown.length, "more rule")} that always went whole.`,
    idle.length > 0 && `  Never due: ${all ? names.join(", ") : listFew(names, 5)}`,
    due.some(({ reduced, absent }) => reduced + absent > 0) &&
      colors.dim(
        "  A reduced rule went as a summary or a reference, and an absent one not at all. `waybill why RULE` says why.",
      ),
  ]
    .filter(Boolean)
    .join("\n")
}

export function remarksOn({ late, opened }: RuleAccount): string[] {
  return [
    ...(late.length > 0 ? [`late for ${someFiles(late, 3)}`] : []),
    ...(opened === undefined ? [] : [opened ? "the agent opened its reference" : "its reference was never opened"]),
  ]
}
