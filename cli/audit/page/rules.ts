// The chart of rules against calls, and the rules that each written file had.
import { type Had, hadIn } from "../../../audit/had.ts"
import { type RuleAccount, wasDue } from "../../../audit/rules.ts"
import { groupBy, listFew } from "../../../workspace/lists.ts"
import { type Html, html, path, table } from "../../page/html.ts"
import { count } from "../../terminal.ts"
import { remarksOn } from "../rules.ts"
import { dollars } from "../words.ts"
import { Axis } from "./lanes.ts"
import { linksTo, type PageCall } from "./sessions.ts"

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

export function ruleChart(rules: readonly RuleAccount[], calls: readonly PageCall[]): Html {
  if (rules.length === 0) return html``
  const axis = new Axis(calls.length)
  const marked = new Map<string, number[]>()
  const mark = (key: string, at: number): unknown => marked.get(key)?.push(at) ?? marked.set(key, [at])
  for (const call of calls) {
    const had = hadIn(call)
    for (const { item } of call.late ?? []) had.set(item, "absent")
    for (const [rule, state] of had) mark(`${state} ${rule}`, call.index)
    for (const rule of call.held ?? []) mark(`held ${rule}`, call.index)
  }
  const rows = rules.map((rule) => {
    const shapes = STATES.map(([had, tone]) => axis.marks(tone, marked.get(`${had} ${rule.item}`)))
    const lane = wasDue(rule) && axis.svg("lane", [...shapes, axis.ticks(marked.get(`held ${rule.item}`))])
    return html`<div class="rule" data-find="${rule.item}"><span class="name">${path(rule.item)}</span><div>${lane}<small>${accountOf(rule)}</small></div></div>`
  })
  const writing = calls.flatMap(({ wrote, index }) => (wrote ? index : []))
  const legend = STATES.map(([, tone, name]) => html`<li class="key ${tone}">${name}</li>`)
  return html`<section id="rules"><h2>Rules against calls <input type="search" id="find" placeholder="Find a rule or file" aria-label="Find a rule or file"></h2>
${writing.length > 0 && html`<div class="rule"><span class="soft">calls that changed files</span><div>${axis.svg("lane", axis.marks("s1", writing))}</div></div>`}
${folded(rows, "rule", (some) => html`${some}`)}
<ul class="legend">${legend}<li class="key tick">a write was held</li><li class="soft">Blank: not due, or read by no model. Click a lane to open that call.</li></ul>
${writtenFiles(calls)}</section>`
}

function folded<Row>(rows: readonly Row[], noun: string, show: (some: readonly Row[]) => Html): Html {
  const rest = rows.slice(SHOWN)
  return html`${show(rows.slice(0, SHOWN))}${rest.length > 0 && html`<details class="more"><summary>${count(rest.length, `more ${noun}`)}</summary>${show(rest)}</details>`}`
}

function accountOf(rule: RuleAccount): string {
  if (!wasDue(rule)) return "never due"
  const counts = STATES.flatMap(([had, , name]) => (rule[had] > 0 ? `${name} in ${count(rule[had], "call")}` : []))
  return [...counts, ...remarksOn(rule), ...(rule.cost ? [dollars(rule.cost)] : [])].join(" · ")
}

function writtenFiles(calls: readonly PageCall[]): Html {
  const rows = calls.flatMap((call) =>
    (call.writes ?? []).flatMap(({ file, digest, isShared, rules }) => {
      const byState = groupBy(rules, ({ had }): string => had)
      const states = [...STATES.slice(1).toReversed(), OFFERED, ...STATES.slice(0, 1)].map(([state, tone, name]) => {
        const own = byState
          .get(state)
          ?.map(({ item, results = [] }) => (results.some(({ breaches }) => breaches) ? `${item} (broken)` : item))
        const badge = html`<span class="badge ${tone}">${name}:</span>`
        if (state === "full" && own && own.length > 3)
          return html`<details class="more name"><summary>${badge} ${count(own.length, "rule")}</summary>${listFew(own, 40)}</details>`
        return own && html`<div class="name">${badge} ${listFew(own, 40)}</div>`
      })
      const isShort = [...byState.keys()].some((state) => state !== "full" && state !== "offered")
      const remark = isShared ? ", or another session" : !digest && " (predicted)"
      const cells = [
        html`<span class="name" data-find="${[file, ...rules.map(({ item }) => item)].join(" ")}">${path(file)}</span>`,
        html`${linksTo([call])}${remark}`,
        rules.length > 0 ? states : "none was due",
      ]
      return file ? { isShort, cells } : []
    }),
  )
  if (rows.length === 0)
    return html`${calls.some(({ wrote, pruned }) => wrote && !pruned) && html`<p class="soft">To see which rules the model had for each file that it wrote, add <code>--with-text</code>, or run <code>waybill blame FILE</code>.</p>`}`
  const sorted = rows.sort((a, b) => Number(b.isShort) - Number(a.isShort)).map(({ cells }) => cells)
  return html`<h3>Files written</h3>${folded(sorted, "write", (some) => table(["File", "Written by", "Its rules"], some))}`
}
