import { groupBy } from "../../workspace/lists.ts"
import { memoByObject } from "../../workspace/memo.ts"
import { DIALECTS, host } from "../parse/dialects/index.ts"
import { floorRank } from "../parse/forms.ts"
import { gate } from "../parse/gates.ts"
import { withoutComments } from "../parse/markdown.ts"
import { isRequired, type Rule } from "../parse/rule.ts"
import { rulesByPath } from "../parse/scope.ts"
import type { Addition, Facts, HostFile, RuleSet } from "../types.ts"
import { filesOf } from "./candidates.ts"
import { authority, type Gates } from "./links.ts"
import type { Touched } from "./touched.ts"

/** A shorter text could stand in another file by chance, under a heading that changes its sense. */
const MIN_EMBEDDED_LENGTH = 200

/** What generators write into each copy of a text to say whose it is. */
const SIGNATURE = /^# [\w.-]+\.md$|^This file provides guidance to \w+/

type Text = { body: string }

/** Without blank lines, comments and signatures. */
export const bareTextOf = memoByObject(({ body }: Text): string => {
  const lines = withoutComments(body)
    .split("\n")
    .map((line) => line.trimEnd())
  return `\n${lines.filter((line, at) => line && !(at < 4 && SIGNATURE.test(line))).join("\n") || body}\n`
})

/** Whether one text is the other, or embeds it. */
export function holds(outer: Text, inner: Text): boolean {
  const [whole, part] = [bareTextOf(outer), bareTextOf(inner)]
  return part === whole || (part.length > MIN_EMBEDDED_LENGTH && whole.includes(part))
}

/**
 * A file in the conversation takes back nothing that was sent before it, since that would cost the cache. It stands for
 * no required rule, since the host prunes old results, and a tool's output can pose as it.
 */
function mayStandFor({ sentBefore }: HostFile, rule: Rule): boolean {
  return !sentBefore || (!sentBefore.has(rule.name) && !isRequired(rule))
}

/** V2 tells of an edit to AGENTS.md in a message of its own, so an optional one need not be there whole. */
function isFileOf({ isWhole, name, real, path }: HostFile, rule: Rule): boolean {
  const isSame = rule.name === name || rule.file === real || rule.file === path
  return isSame && (isWhole || (rule.dialect === host && !isRequired(rule)))
}

interface Standing extends Pick<Facts, "sent"> {
  /** The rules that only a hint speaks for. */
  offered: Gates
}

/** The copy that asks the most comes first, so that dropping the others loses no demand. Then one that was sent, so that it is not taken back. */
function byDemand({ offered, sent }: Standing, a: Rule, b: Rule): number {
  const demands = (rule: Rule): number[] => [
    Number(isRequired(rule) && !offered.has(rule)),
    Number(!offered.has(rule) || Boolean(sent?.has(rule.name))),
    Number(rule.activation !== "on-request"),
    Number(rule.requirement !== "DISCRETIONARY"),
    floorRank(rule),
    Number(!filesOf(rule)),
    Number(Boolean(sent?.has(rule.name))),
    authority(rule),
    Number(!rule.transfer),
    Number(!rule.included),
    -DIALECTS.findIndex(({ name }) => name === rule.dialect.name),
  ]
  const [ours, theirs] = [demands(a), demands(b)]
  return theirs.map((demand, at) => demand - (ours[at] ?? 0)).find(Boolean) ?? 0
}

/** Gates each rule whose text reaches the call by another way: in a file that the host sends, or in another rule. */
export function dropDuplicates({ rules, hostFiles }: RuleSet, gates: Gates, standing: Standing): void {
  const isDue = (rule: Rule): boolean => !gates.has(rule)
  // A rule with a group or dependencies says more than its text.
  const isOnlyText = (rule: Rule): boolean => !rule.group && !rule.dependsOn
  for (const file of hostFiles) {
    for (const rule of rules) {
      if (!mayStandFor(file, rule) || (rule.broken && isRequired(rule))) continue
      if (isFileOf(file, rule)) gates.set(rule, gate("host_loads", ""))
      else if (isDue(rule) && holds(file, rule)) gates.set(rule, gate("host_loads", file.label))
    }
  }
  for (const copies of groupBy(rules.filter(isDue), bareTextOf).values()) {
    const [kept, ...others] = copies.sort((a, b) => byDemand(standing, a, b))
    for (const rule of others.filter(isOnlyText)) gates.set(rule, gate("duplicate", kept?.name ?? ""))
  }
  // Generators join a team's rules into one file for the tools that read no folder.
  const joined = rules.filter((rule) => rule.dialect.bare && rule.activation === "always" && !rule.base && !rule.layer)
  const optional = rules.filter((rule) => isDue(rule) && !isRequired(rule) && isOnlyText(rule))
  for (const whole of joined) {
    const embedded = optional.filter((rule) => rule !== whole && isDue(rule) && isDue(whole) && holds(whole, rule))
    for (const rule of embedded) gates.set(rule, gate("duplicate", whole.name))
  }
}

/** The rule in which this one's text goes. There is none if the host sends it. */
export function carrierOf(rule: Rule, rules: readonly Rule[], gates: Gates): Rule | undefined {
  const { code, facts = [] } = gates.get(rule) ?? {}
  const kept = code === "duplicate" ? byName(rules).get(facts[0] ?? "") : undefined
  return kept ? carrierOf(kept, rules, gates) : code === "host_loads" ? undefined : rule
}

const byName = memoByObject((rules: readonly Rule[]) => new Map(rules.map((rule) => [rule.name, rule])))

/**
 * A rule that stands for a copy is as due as that copy. Its label names only its own files, so for a copy that is due
 * for others, this gives a line that says so.
 */
export function passToCarriers(
  rules: readonly Rule[],
  gates: Gates,
  offered: Gates,
  touched: Touched,
  facts: Facts,
): Addition[] {
  const copies = rules.filter((rule) => gates.get(rule)?.code === "duplicate" && !offered.has(rule))
  return copies.flatMap((copy): Addition[] => {
    const carrier = carrierOf(copy, rules, gates)
    if (!carrier || !filesOf(carrier)) return []
    offered.delete(carrier)
    touched.due.set(carrier, Math.max(touched.due.get(carrier) ?? 0, touched.due.get(copy) ?? 0))
    if (touched.written.has(copy)) touched.written.add(carrier)
    const isBeyond = (matched: Rule[]): boolean => matched.includes(copy) && !matched.includes(carrier)
    const appliesTo = filesOf(copy)
    if (appliesTo && ![...facts.paths].map(rulesByPath(rules)).some(isBeyond)) return []
    const text = `The rule ${JSON.stringify(carrier.name)} is for ${appliesTo ? "these" : "all"} files too.`
    return [
      {
        name: `waybill:also:${copy.name}`,
        text,
        appliesTo,
        requirement: "PREFERRED",
        role: "instruction",
        relevance: 1,
      },
    ]
  })
}
