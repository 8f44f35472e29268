import type { RequestCost } from "../../../audit/cost/cache.ts"
import manifest from "../../../package.json" with { type: "json" }
import type { Examined } from "../../../reconcile/examine.ts"
import { COUNTS_AS } from "../../../reconcile/reconcile.ts"
import { groupBy } from "../../../workspace/lists.ts"
import { type Html, html, table } from "../../page/html.ts"
import { toDocument } from "../../page/shell.ts"
import { type AuditReport, forSharing, textOfCall } from "../report.ts"
import { diagnosis, ESTIMATED, groupBreaks, hints, instrumentState, tally } from "../words.ts"
import { SCRIPT, STYLE } from "./assets.ts"
import { type CallDetails, callList, isTroubled, linksTo, type PageCall } from "./calls.ts"
import { plot } from "./plot.ts"
import { Traces } from "./traces.ts"

export interface PageOptions {
  withText: boolean
  /** The audit looked for a text that the user named, and not for Waybill's block. */
  expects: boolean
}

export interface AuditPage {
  /** Takes what the page needs of each call, while its text is in memory. */
  add(examined: Examined, cost: RequestCost | undefined): void
  render(report: AuditReport): string
}

export function openPage({ withText, expects }: PageOptions): AuditPage {
  const kept = new Map<string, CallDetails>()
  const traces = new Traces(withText)
  return {
    add(examined, cost) {
      const { receipt, call } = examined
      const bundle = call.dispatch?.journal.bundle(call.dispatch.bundle)
      kept.set(receipt.id, {
        sources: cost?.layout.tokens,
        against: cost?.against,
        trace: bundle?.trace.length ? traces.add(bundle, receipt) : undefined,
        text: withText ? textOfCall(examined, cost) : undefined,
      })
    },
    render(whole) {
      const report = withText ? whole : forSharing(whole)
      const calls = report.calls.map((call, index): PageCall => ({ ...call, ...kept.get(call.id), index }))
      const holds = withText
        ? "This page holds the conversation's text. Share it with care."
        : "This page holds no conversation text and no absolute path."
      const body = html`${verdictOf(report, { withText, expects })}${faults(calls)}${plot(calls)}${cacheBreaks(calls)}${callList(calls)}
${traces.render()}<footer>Made by Waybill ${manifest.version}. ${holds}</footer>`
      return toDocument({ title: `${report.verdict.toUpperCase()}: Waybill audit`, body, style: STYLE, script: SCRIPT })
    },
  }
}

/** Our own sentences mark commands with backticks. */
function sentence(text: string): Html {
  return html`${text.split("`").map((piece, at) => (at % 2 ? html`<code>${piece}</code>` : piece))}`
}

function verdictOf(report: AuditReport, { withText, expects }: PageOptions): Html {
  const { verdict, gaps, unseen, instruments } = report
  const small = [...unseen.map((what) => `Not seen: ${what}`), ...instruments.map(instrumentState)]
  return html`<header class="${verdict}">
<p class="soft">Waybill audit${expects && " of the text named with --expect"}${withText && ", with the conversation's text"}</p>
<h1><strong>${verdict.toUpperCase()}</strong> ${tally(report)}</h1>
${[...gaps, ...hints(report)].map((gap) => html`<p>${sentence(gap)}</p>`)}
${small.map((line) => html`<p class="soft">${sentence(line)}</p>`)}
</header>`
}

const ROWS = 20

function faults(calls: readonly PageCall[]): Html {
  const groups = groupBy(calls.filter(isTroubled), (call) => diagnosis(call).join(" "))
  const rows = [...groups].map(([words, own]) => {
    const { verdict } = own[0] as PageCall
    return [html`<span class="badge ${COUNTS_AS[verdict]}">${verdict}</span>`, words, linksTo(own)]
  })
  return rows.length > 0
    ? html`<section id="faults"><h2>Faults</h2>${shortTable(["Verdict", "Diagnosis", "Calls"], rows)}</section>`
    : html``
}

function cacheBreaks(calls: readonly PageCall[]): Html {
  if (!calls.some(({ sources }) => sources)) return html``
  const rows = groupBreaks(calls).map(({ cause, place, calls: own, tokens }) => [
    cause,
    html`<code>${place}</code>`,
    tokens,
    linksTo(own),
  ])
  const content =
    rows.length > 0
      ? shortTable(["First difference", "In", "Tokens after it", "Calls"], rows)
      : html`<p>None. Each request that was seen only added to the one before it.</p>`
  return html`<section id="breaks"><h2>Cache breaks <small>${ESTIMATED}</small></h2>${content}</section>`
}

function shortTable(header: readonly string[], rows: Parameters<typeof table>[1]): Html {
  const more = rows.length > ROWS && html`<p class="soft">And ${rows.length - ROWS} more, in the list of calls.</p>`
  return html`${table(header, rows.slice(0, ROWS))}${more}`
}
