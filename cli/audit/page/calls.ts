import { totalOf } from "../../../audit/cost/layout.ts"
import { SOURCES, type Source } from "../../../audit/cost/sources.ts"
import { COUNTS_AS, missedRequired } from "../../../reconcile/reconcile.ts"
import { inputOf } from "../../../records/format.ts"
import { listFew, sumOf } from "../../../workspace/lists.ts"
import { type Html, html, sentence } from "../../page/html.ts"
import { count } from "../../terminal.ts"
import type { CallText } from "../report.ts"
import { describeItems } from "../rules.ts"
import { cacheState, diagnosis, dollars, figure, isTroubled, reported, SOURCE_NAMES, transportOf } from "../words.ts"
import { bySession, type PageCall, timeOf } from "./sessions.ts"

/** The page counts our delimiters with the rules, so that the blocks have one size. */
export const sourceName = (source: Source): string => (source === "item" ? "Waybill's blocks" : SOURCE_NAMES[source])

/** An error from the provider, or a late write, must not look like any other call, whatever the verdict. */
export function toneOf(call: PageCall): string {
  const { verdict, status, late } = call
  if (COUNTS_AS[verdict] === "fail" || missedRequired(call)) return "fail"
  return (status ?? 0) >= 400 || late ? "unproven" : COUNTS_AS[verdict]
}

/** Our estimate while the text is kept, and after that the provider's count. */
export function sizeOf({ sources, usage }: PageCall): number {
  return sources ? totalOf(sources) : usage ? inputOf(usage) : 0
}

export function callList(calls: readonly PageCall[]): Html {
  if (calls.length === 0) return html``
  const columns = html`<div class="columns soft" aria-hidden="true">${["", "Call", "Time", "Purpose", "Agent", "Model", "Verdict"].map((name) => html`<span>${name}</span>`)}<span class="n">Tokens</span><span></span></div>`
  const names = new Map(calls.map(({ session, sessionName }) => [session, sessionName]))
  const sessions = bySession(calls).map((own) => {
    const [{ session, sessionName, parent, at, repository }] = own
    const facts = [
      timeOf(at),
      parent && `sub-agent of ${names.get(parent) ?? parent}`,
      ...totalsOf(own),
      repository,
      session,
    ]
    return html`<h3>${sessionName} <small class="name">${facts.filter(Boolean).join(" · ")}</small></h3>${columns}${own.map(callRow)}`
  })
  return html`<section><details id="calls"><summary><h2>Calls <small>${count(calls.length, "call")} in ${count(sessions.length, "session")}</small></h2></summary><label><input type="checkbox" id="troubled"> Only faults and cache breaks</label>${sessions}</details></section>`
}

function totalsOf(calls: readonly PageCall[]): string[] {
  const [tokens, cost] = [sumOf(calls, sizeOf), sumOf(calls, (call) => call.cost ?? 0)]
  return [
    count(calls.length, "call"),
    tokens > 0 ? `${count(tokens, "token")} sent` : "",
    cost > 0 ? dollars(cost) : "",
  ]
}

function callRow(call: PageCall): Html {
  const { index, anchor, name, number, at, purpose, agent, model, verdict, status, cacheBreak, late, held } = call
  const cells = [number ?? "-", timeOf(at).slice(11, 19), purpose, agent, model].map(
    (cell) => html`<span>${cell}</span>`,
  )
  const marks = [
    (status ?? 0) >= 400 && `answered ${status}`,
    late && "late",
    held && "held",
    cacheBreak && "cache break",
  ]
  return html`<details class="call${!isTroubled(call) && !cacheBreak && !late && " quiet"}" id="${anchor}" data-at="${index}" data-name="${name}"><summary>${cells}<span class="badge ${toneOf(call)}">${verdict}</span><span class="n">${sizeOf(call) > 0 && figure(sizeOf(call))}</span><span>${marks.filter(Boolean).join(", ")}</span></summary><div>${callDetails(call)}</div></details>
`
}

function callDetails(call: PageCall): Html {
  const { sources, against, cacheBreak, digest, items, difference, copies, pruned, trace, text, cost } = call
  const strays = copies.filter(({ kind }) => kind !== "exact" || isTroubled(call))
  const lines = [
    diagnosis(call).join(" "),
    ...call.notes,
    digest && `Due: ${items.length > 0 ? `${describeItems(call)}, with the ` : ""}digest ${digest.slice(0, 16)}.`,
    ...transportOf(call),
    difference !== null && `It first differs at character ${figure(difference)}.`,
    strays.length > 0 &&
      `Copies: ${listFew(
        strays.map(({ kind, place, offset }) => `${kind} in ${place} at ${offset}`),
        8,
      )}.`,
    pruned &&
      `Its text has been pruned, and this receipt kept.${items.length > 0 ? ` It carried: ${listFew(items, 8)}.` : ""}`,
    against !== undefined && cacheState(against, cacheBreak),
    reported(call.usage) + (cost ? ` It cost ${dollars(cost)}.` : ""),
  ]
  const counted = SOURCES.map(
    (source, tone) =>
      Boolean(sources?.[source]) &&
      html`<li class="key s${tone}">${sourceName(source)} ${figure(sources?.[source] ?? 0)}`,
  )
  return html`${lines.map((line) => line && html`<p>${sentence(line)}</p>`)}${sources && html`<h3>Estimated tokens</h3><ul class="legend">${counted}</ul>`}${
    trace !== undefined && html`<h3>Rules in this call</h3><div data-trace="${trace}"></div>`
  }${text && callText(text)}<p><a href="#cursor">Back to the chart</a> <small>(Esc)</small></p>`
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
