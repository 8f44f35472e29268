import { totalOf } from "../../../audit/cost/layout.ts"
import { SOURCES, type Tally } from "../../../audit/cost/sources.ts"
import { COUNTS_AS } from "../../../reconcile/reconcile.ts"
import { groupBy, listFew } from "../../../workspace/lists.ts"
import { type Html, html } from "../../page/html.ts"
import { count } from "../../terminal.ts"
import type { CallText, ReportedCall } from "../report.ts"
import { cacheState, diagnosis, figure, reported, SOURCE_NAMES, transportOf } from "../words.ts"

/** What the page keeps of a call once its text has gone by. */
export interface CallDetails {
  sources?: Tally
  against?: number | null
  trace?: number
  text?: CallText
}

/** `index` is its place among all calls of the page. */
export type PageCall = ReportedCall & CallDetails & { index: number }

export function bySession(calls: readonly PageCall[]): PageCall[][] {
  return [...groupBy(calls, ({ session }) => session).values()]
}

/** A shared page is read in other time zones. */
export function timeOf(at: number): string {
  return `${new Date(at).toISOString().slice(0, 19).replace("T", " ")} UTC`
}

export function isTroubled({ verdict }: ReportedCall): boolean {
  return COUNTS_AS[verdict] === "fail" || COUNTS_AS[verdict] === "unproven"
}

export function linksTo(calls: readonly PageCall[], most = 6): Html {
  const links = calls
    .slice(0, most)
    .map(
      ({ index, number, parent, agent }, at) =>
        html`${at > 0 && ", "}<a href="#call-${index}">${parent && `${agent} `}${number ?? "unrecorded"}</a>`,
    )
  return html`${links}${calls.length > most && ` and ${figure(calls.length - most)} more`}`
}

export function callList(calls: readonly PageCall[]): Html {
  if (calls.length === 0) return html``
  const columns = html`<div class="columns soft" aria-hidden="true">${["", "Call", "Time", "Purpose", "Agent", "Model", "Verdict"].map((name) => html`<span>${name}</span>`)}<span class="n">Tokens</span><span>Cache</span></div>`
  const sessions = bySession(calls).map((own) => {
    const { session, parent } = own[0] as PageCall
    return html`<h3>${session} <small>${parent && `sub-agent of ${parent}, `}${count(own.length, "call")}</small></h3>${columns}${own.map(callRow)}`
  })
  return html`<section id="calls"><h2>Calls <label><input type="checkbox" id="troubled"> Only faults and cache breaks</label></h2>${sessions}</section>`
}

function callRow(call: PageCall): Html {
  const { index, number, at, purpose, agent, model, verdict, sources, cacheBreak } = call
  const cells = [number ?? "-", timeOf(at).slice(11, 19), purpose, agent, model].map(
    (cell) => html`<span>${cell}</span>`,
  )
  return html`<details class="call${!isTroubled(call) && !cacheBreak && " quiet"}" id="call-${index}"><summary>${cells}<span class="badge ${COUNTS_AS[verdict]}">${verdict}</span><span class="n">${sources && figure(totalOf(sources))}</span><span>${cacheBreak && "break"}</span></summary><div>${callDetails(call)}</div></details>
`
}

function callDetails(call: PageCall): Html {
  const { sources, against, cacheBreak, digest, items, tokens, status, difference, copies, pruned, trace, text } = call
  const block = `Due: ${digest}${items.length > 0 ? `, ${count(items.length, "item")}, about ${count(tokens, "token")}` : ""}.`
  const strays = copies.filter(({ kind }) => kind !== "exact" || isTroubled(call))
  const lines = [
    diagnosis(call).join(" "),
    ...call.notes,
    digest && block,
    ...transportOf(call),
    difference !== null && `It first differs at character ${figure(difference)}.`,
    strays.length > 0 &&
      `Copies: ${listFew(
        strays.map(({ kind, place, offset }) => `${kind} in ${place} at ${offset}`),
        8,
      )}.`,
    status !== null && status >= 400 && `The provider answered ${status}.`,
    pruned &&
      `Its text has been pruned, and this receipt kept.${items.length > 0 ? ` Items: ${listFew(items, 8)}.` : ""}`,
    against !== undefined && cacheState(against, cacheBreak),
    reported(call.usage),
  ]
  const counted = SOURCES.map(
    (source, tone) =>
      Boolean(sources?.[source]) &&
      html`<li class="key s${tone}">${SOURCE_NAMES[source]} ${figure(sources?.[source] ?? 0)}`,
  )
  return html`${lines.map((line) => line && html`<p>${line}</p>`)}${sources && html`<h3>Estimated tokens</h3><ul class="legend">${counted}</ul>`}${
    trace !== undefined && html`<h3>Trace</h3><div data-trace="${trace}"></div>`
  }${text && callText(text)}`
}

function callText({ added, difference, excerpt }: CallText): Html {
  return html`${difference && html`<h3>What was altered</h3><pre>${difference}</pre>`}${
    excerpt &&
    html`<h3>Around the cache break, before and now</h3><pre>${excerpt.before}</pre><pre>${excerpt.after}</pre>`
  }${added.length > 0 && html`<h3>New in this request</h3>`}${added.map(
    ({ source, role, name, text }) =>
      html`<details><summary>${name ?? (source === "history" ? role : SOURCE_NAMES[source])}</summary><pre>${text}</pre></details>`,
  )}`
}
