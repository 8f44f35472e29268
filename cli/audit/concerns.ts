// Why a rule needs a person, what made it due, and one thing to do. Nothing here is escaped yet.

import { type Concern, callsOf, findConcerns, isFaulty } from "../../audit/concerns.ts"
import type { RuleAccount } from "../../audit/rules.ts"
import type { Grade } from "../../reconcile/reconcile.ts"
import type { Touch } from "../../records/types.ts"
import { count } from "../terminal.ts"
import type { AuditReport, ToMend } from "./types.ts"
import { dollars, figure, gateInWords, someFiles } from "./words.ts"

export function rulesToMend({ rules, writing }: AuditReport): ToMend[] {
  return findConcerns(rules, writing > 0).map((concern) => {
    const { rule, kind } = concern
    const [reason, advice] = WORDS[kind](concern)
    return { item: rule.item, repository: rule.repository, kind, reason, due: whatMadeDue(rule), advice }
  })
}

const TOUCHES: Record<Touch, [lead: string, unnamed: string]> = {
  read: ["a read of", "a file"],
  written: ["a write to", "a file"],
  prompt: ["a prompt that named", "a file"],
  hint: ["a look at", "a folder"],
  start: ["a start in", "its folder"],
}

export const causeInWords = (how: Touch, file?: string): string => `${TOUCHES[how][0]} ${file || TOUCHES[how][1]}`

export function whatMadeDue(rule: RuleAccount): string | null {
  const causes = rule.dueBy
    .toSorted((a, b) => b.times - a.times)
    .map(({ how, times, file }) => `${causeInWords(how, file)}${times > 1 ? ` (${figure(times)} times)` : ""}`)
  if (causes.length > 0) return `Made due by ${causes.join(", and ")}.`
  if (callsOf(rule) === 0 && rule.late.length === 0) return null
  return rule.wroteUnder > 0
    ? "Made due by its paths."
    : rule.opened === undefined || rule.reduced > 0
      ? "It is always on."
      : "Offered on request."
}

const atLine = ({ line }: RuleAccount): string => (line ? `, at line ${line}` : "")

function sizeOf(rule: RuleAccount): string {
  const each = count(Math.round(rule.tokens / (callsOf(rule) || 1)), "token")
  return `${each} in each of ${count(callsOf(rule), "call")}${rule.cost ? `, ${dollars(rule.cost)} in all` : ""}`
}

function shortfallsOf({ reduced, absent }: RuleAccount): string {
  const cut = reduced > 0 && `reduced in ${count(reduced, "call")}`
  return [cut, absent > 0 && `absent from ${count(absent, "call")}`].filter(Boolean).join(" and ")
}

function whyBroken({ rule }: Concern): [string, string] {
  const { stopped, broken, breaches, gate } = rule
  const mend = "Mend the file. `waybill check` gives the cause."
  if (stopped > 0 && gate)
    return [`It stopped ${count(stopped, "call")}, since ${gateInWords(gate)}${atLine(rule)}.`, mend]
  if (stopped > 0)
    return [
      `It stopped ${count(stopped, "call")}${atLine(rule)}.`,
      "Run `waybill preview --session` for the cause, which may be the budget.",
    ]
  if (broken.length === 0 && isFaulty(rule)) return [`It is not sent, since ${gateInWords(gate)}${atLine(rule)}.`, mend]
  const wasHad = breaches.some(({ state, had }) => state === "broken" && had === "full")
  return [
    `The agent left ${someFiles(broken, 3)} breaking its check, ${wasHad ? "though it had the rule" : "and did not have the rule whole"}.`,
    wasHad
      ? "Mend those files, and give the rule an example of what to write instead."
      : "Mend those files. `waybill blame` names them.",
  ]
}

const WORDS: Record<Concern["kind"], (concern: Concern) => [reason: string, advice: string]> = {
  broken: whyBroken,
  late: ({ rule }) => [
    `The agent changed ${someFiles(rule.late, 3)} before it had this rule.`,
    "Review those changes against it. `waybill blame` names the files.",
  ],
  costly: ({ rule, share }) => [
    `It took ${Math.round(100 * share)}% of all the rules' tokens: ${sizeOf(rule)}.`,
    rule.dueBy.length > 0
      ? "Shorten it, or split it by its paths."
      : "Give it `paths`, so that it goes only with the files that need it.",
  ],
  unused: ({ rule }) => [
    `It took ${sizeOf(rule)}, but no file that it is for was written.`,
    "If readers do not need it, narrow its `paths` or set `on_request`.",
  ],
  reduced: ({ rule }) => [
    `It was ${shortfallsOf(rule)}${rule.opened === false ? ", and the agent never opened it" : ""}.`,
    rule.reduced > 0
      ? "Shorten the rules, or raise its `priority` or the `budget` in .waybill/config.json."
      : `Run \`waybill why ${rule.item}\` for the cause.`,
  ],
  "never due": ({ rule }) => [whyNeverDue(rule), ADVICE[rule.gate ?? ""] ?? "Delete it if nobody needs it."],
}

const ADVICE: Record<string, string> = {
  dead_glob: "Mend its globs, or delete it.",
  paths: "Nothing, if no work has reached its files yet.",
  expired: "Delete it, or move its date.",
  unverified: "Check the rule, then renew its digest.",
}

export function whyNeverDue(rule: RuleAccount): string {
  return `Never due: ${gateInWords(rule.gate ?? "paths")}${atLine(rule)}.`
}

export const toneOfConcern = (kind: Concern["kind"]): Grade =>
  kind === "broken" || kind === "late" ? "fail" : kind === "never due" ? "neutral" : "unproven"
