// The chart of rules against calls, and the rules that each written file had.

import type { Had } from "../../../audit/had.ts"
import { type RuleAccount, wasDue } from "../../../audit/rules.ts"
import type { WriteRule } from "../../../audit/writes.ts"
import { sha256 } from "../../../workspace/digest.ts"
import { groupBy, listFew } from "../../../workspace/lists.ts"
import { type Html, html, path, sentence } from "../../page/html.ts"
import { count } from "../../terminal.ts"
import { whatMadeDue, whyNeverDue } from "../concerns.ts"
import { remarksOn } from "../rules.ts"
import { dollars } from "../words.ts"
import { Axis } from "./lanes.ts"
import { bySession, linksTo, type PageCall } from "./sessions.ts"
import { hadBy, storyOf } from "./story.ts"

/** In the order that they are drawn. */
const STATES: [had: Had, tone: string, name: string][] = [
  ["full", "pass", "whole"],
  ["unproven", "neutral", "not proven"],
  ["reduced", "unproven", "reduced"],
  ["absent", "fail", "absent"],
]
const OFFERED = ["offered", "neutral", "offered, not opened"] as const
/** More rules and files than this are folded away, until they are searched for. */
const SHOWN = 15

export const anchorOfRule = ({ item, repository }: Pick<RuleAccount, "item" | "repository">): string =>
  `rule-${sha256(`${repository} ${item}`).slice(0, 10)}`

export function ruleChart(rules: readonly RuleAccount[], calls: readonly PageCall[]): Html {
  if (rules.length === 0) return html``
  const axis = new Axis(calls.length)
  const marked = new Map<string, number[]>()
  const mark = (key: string, at: number): unknown => marked.get(key)?.push(at) ?? marked.set(key, [at])
  for (const call of calls) {
    const had = new Map(hadBy(call))
    for (const { item } of call.late ?? []) had.set(item, "absent")
    for (const [rule, state] of had) mark(`${state} ${call.repository} ${rule}`, call.index)
    for (const rule of call.held ?? []) mark(`held ${call.repository} ${rule}`, call.index)
  }
  const sessions = groupBy(bySession(calls), ([{ repository }]) => repository)
  const rows = rules.map((rule) => {
    const { item, repository } = rule
    const marksOf = (state: string): number[] | undefined => marked.get(`${state} ${repository} ${item}`)
    const shapes = STATES.map(([had, tone]) => axis.marks(tone, marksOf(had)))
    const lane = wasDue(rule) && axis.svg("lane", [...shapes, axis.ticks(marksOf("held"))])
    const account = wasDue(rule)
      ? html`<details class="story"><summary><small>${accountOf(rule)}</small></summary><p>${whatMadeDue(rule)}</p>${storyOf(item, sessions.get(repository) ?? [])}</details>`
      : html`<small>${sentence(whyNeverDue(rule))}</small>`
    const where = sessions.size > 1 && html`<br><small>${path(repository ?? "")}</small>`
    return html`<div class="rule" id="${anchorOfRule(rule)}" data-find="${item} ${repository}"><span class="name">${path(item)}${where}</span><div>${lane}${account}</div></div>`
  })
  const writing = calls.flatMap(({ wrote, index }) => (wrote ? index : []))
  const legend = STATES.map(([, tone, name]) => html`<li class="key ${tone}">${name}</li>`)
  return html`<section id="rules"><h2>Rules against calls <input type="search" id="find" placeholder="Find a rule or file" aria-label="Find a rule or file"></h2>
${writing.length > 0 && html`<div class="rule"><span class="soft">calls that changed files</span><div>${axis.svg("lane", axis.marks("s1", writing))}</div></div>`}
${folded(rows, "rule")}
<ul class="legend">${legend}<li class="key tick">a write was held</li><li class="soft">Blank: not due, or read by no model. Click a lane to open that call, or the line under it for the rule's story.</li></ul>
${writtenFiles(calls)}</section>`
}

function folded(rows: readonly Html[], noun: string): Html {
  const rest = rows.slice(SHOWN)
  return html`${rows.slice(0, SHOWN)}${rest.length > 0 && html`<details class="more"><summary>${count(rest.length, `more ${noun}`)}</summary>${rest}</details>`}`
}

function accountOf(rule: RuleAccount): string {
  const counts = STATES.flatMap(([had, , name]) => (rule[had] > 0 ? `${name} in ${count(rule[had], "call")}` : []))
  return [...counts, ...remarksOn(rule), count(rule.tokens, "token"), ...(rule.cost ? [dollars(rule.cost)] : [])].join(
    " · ",
  )
}

/** Each file opens to its writes, and each write to its rules. */
function writtenFiles(calls: readonly PageCall[]): Html {
  const writes = calls.flatMap((call) => (call.writes ?? []).flatMap((write) => (write.file ? { ...write, call } : [])))
  if (writes.length === 0)
    return html`${calls.some(({ wrote, pruned, repository }) => wrote && !pruned && !repository) && html`<p class="soft">To see which rules the model had for each file that it wrote, add <code>--with-files</code>, or run <code>waybill blame FILE</code>.</p>`}`
  const files = Array.from(
    groupBy(writes, ({ file }) => file),
    ([file, own]) => {
      const rules = own.flatMap((write) => write.rules)
      const [, tone, name] = WORST_FIRST.find(([state]) => rules.some(({ had }) => had === state)) ?? [
        0,
        "neutral",
        "none due",
      ]
      const marks = html`<span class="badge ${tone}">${name}</span>${rules.some(isBreached) && html`, <span class="badge fail">a check broken</span>`}`
      const lines = own.map(
        ({ call, digest, isShared, rules }) =>
          html`<li>By ${linksTo([call])}${isShared ? ", or another session" : !digest && " (predicted)"}${rulesOfWrite(rules)}</li>`,
      )
      const words = [file, ...new Set(rules.map(({ item }) => item))].join(" ")
      const row = html`<details class="file" data-find="${words}"><summary><span class="name">${path(file)}</span> <small>${count(own.length, "write")}; rules: ${marks}</small></summary><ul>${lines}</ul></details>`
      return { row, isShort: rules.some((rule) => isBreached(rule) || (rule.had !== "full" && rule.had !== "offered")) }
    },
  )
  const sorted = files.sort((a, b) => Number(b.isShort) - Number(a.isShort)).map(({ row }) => row)
  return html`<h3>Files written</h3>${folded(sorted, "file")}`
}

const WORST_FIRST = [...STATES.slice(1).toReversed(), ...STATES.slice(0, 1), OFFERED]

const isBreached = ({ results = [] }: WriteRule): boolean => results.some(({ breaches }) => breaches)

function rulesOfWrite(rules: readonly WriteRule[]): Html {
  const byState = groupBy(rules, ({ had }): string => had)
  return html`${WORST_FIRST.map(([state, tone, name]) => {
    const own = byState.get(state)?.map((rule) => (isBreached(rule) ? `${rule.item} (broken)` : rule.item))
    return own && html`<div class="name"><span class="badge ${tone}">${name}:</span> ${listFew(own, 40)}</div>`
  })}`
}
