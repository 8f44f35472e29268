// The account by rule, for the terminal.
import colors from "picocolors"
import { type RuleAccount, wasDue } from "../../audit/rules.ts"
import { isRule } from "../../records/format.ts"
import type { Receipt } from "../../records/types.ts"
import { firstFew, groupBy, listFew } from "../../workspace/lists.ts"
import { cell } from "../rules/show.ts"
import { count, table } from "../terminal.ts"
import { dollars, gateInWords, someFiles } from "./words.ts"

/** Rules that always went whole are listed up to this many, unless all are asked for. */
const WHOLE = 15

const isWhole = (rule: RuleAccount): boolean =>
  rule.stopped +
    rule.reduced +
    rule.absent +
    rule.unproven +
    rule.late.length +
    rule.breaches.length +
    rule.unchecked ===
  0

export function describeRules(rules: readonly RuleAccount[], all: boolean): string {
  const [due, idle] = [rules.filter(wasDue), rules.filter((rule) => !wasDue(rule))]
  if (rules.length === 0) return ""
  const shown = all ? due : [...due.filter((rule) => !isWhole(rule)), ...due.filter(isWhole).slice(0, WHOLE)]
  const columns: Record<string, (rule: RuleAccount) => string | number> = {
    "  rule": ({ item }) => `  ${cell(item)}`,
    whole: ({ full }) => full,
    reduced: ({ reduced }) => reduced,
    absent: ({ absent }) => absent,
    ...(due.some(({ unproven }) => unproven) && { unproven: ({ unproven }) => unproven }),
    tokens: ({ tokens }) => tokens,
    ...(due.some(({ cost }) => cost) && { cost: ({ cost = 0 }) => dollars(cost) }),
    "": (rule) => cell(remarksOn(rule).join("; ")),
  }
  const rows = shown.map((rule) => Object.values(columns).map((of) => of(rule)))
  return [
    `${colors.bold(cell(`Rules${rules[0]?.repository ? ` of ${rules[0].repository}` : ""}`))}, by the number of calls in which they were due`,
    rows.length > 0
      ? table([Object.keys(columns).map(colors.dim), ...rows])
      : "  None was due in a call that a model read.",
    due.length > shown.length && `  And ${count(due.length - shown.length, "more rule")} that always went whole.`,
    ...Array.from(
      groupBy(idle, ({ gate = "paths" }) => gateInWords(gate)),
      ([why, own]) =>
        cell(
          `  Never due: ${listFew(
            own.map(({ item }) => item),
            all ? own.length : 5,
          )} (${why})`,
        ),
    ),
    due.some(({ reduced, absent }) => reduced + absent > 0) &&
      colors.dim(
        "  A reduced rule went as a summary or a reference, and an absent one not at all. `waybill why RULE` says why.",
      ),
  ]
    .filter(Boolean)
    .join("\n")
}

export function remarksOn(rule: RuleAccount): string[] {
  const { stopped, late, opened, checked, followed, broken, unchecked, refused } = rule
  return [
    ...(stopped > 0 ? [`stopped ${count(stopped, "call")}`] : []),
    ...(broken.length > 0 ? [`broken in ${someFiles(broken, 3)}`] : []),
    ...(followed > 0 ? [`followed in ${followed} of ${count(checked, "change")}`] : []),
    ...(["mended", "allowed"] as const).flatMap((way) => (rule[way] > 0 ? `${rule[way]} ${way}` : [])),
    ...(unchecked > 0 ? [`${count(unchecked, "change")} not checked`] : []),
    ...(refused > 0 ? [`${count(refused, "command")} refused`] : []),
    ...(late.length > 0 ? [`late for ${someFiles(late, 3)}`] : []),
    ...(opened === undefined ? [] : [opened ? "the agent opened its reference" : "its reference was never opened"]),
  ]
}

/** Each breach, with what its call had of the rule. Those that still stand come first. */
export function describeBreaches(rules: readonly RuleAccount[]): string {
  const rows = breachesOf(rules).map(({ item, place, state, words }) =>
    cell(`  ${state}: ${item} in ${place}. ${words}`),
  )
  return rows.length > 0 ? [colors.bold("Breaches"), ...firstFew(rows, WHOLE)].join("\n") : ""
}

export function breachesOf(rules: readonly RuleAccount[]) {
  const all = rules.flatMap(({ item, breaches }) =>
    breaches.map((breach) => {
      const { file, line, call, had } = breach
      return { ...breach, item, place: file ? `${file}:${line}` : "a file", words: `Call ${call} ${HAD[had]}.` }
    }),
  )
  return all.sort((a, b) => Number(b.state === "broken") - Number(a.state === "broken"))
}

const HAD = {
  full: "had the rule, and broke it",
  reduced: "had only a summary of the rule, or a reference to it",
  offered: "was offered the rule, and had not opened it",
  absent: "did not have the rule",
  unproven: "may not have had the rule",
}

/** Such as "2 rules", or "2 rules and 1 other text" beside a note, a ledger or a contract's text. */
export function describeItems(call: Receipt): string {
  const others = call.items.filter((item) => !isRule(item, call)).length
  return count(call.items.length - others, "rule") + (others > 0 ? ` and ${count(others, "other text")}` : "")
}
