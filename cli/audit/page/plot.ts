import { totalOf } from "../../../audit/cost/layout.ts"
import { SOURCES } from "../../../audit/cost/sources.ts"
import { COUNTS_AS } from "../../../reconcile/reconcile.ts"
import { groupBy } from "../../../workspace/lists.ts"
import { type Html, html } from "../../page/html.ts"
import { ESTIMATED, figure, SOURCE_NAMES } from "../words.ts"
import { bySession, type PageCall, timeOf } from "./calls.ts"

const HEIGHT = 1000
/** With more calls than this, the gaps between them would be thinner than a pixel. */
const SPACED = 150

/** The timeline and the chart, on one axis: the calls in order of time. */
export function plot(calls: readonly PageCall[]): Html {
  const [first, last] = [calls[0], calls.at(-1)]
  if (!first || !last) return html``
  const gap = calls.length > SPACED ? 0 : 0.08
  const box = (at: number, y: number, height: number): string =>
    `M${at + gap} ${y}h${1 - 2 * gap}v${height}h${2 * gap - 1}z`
  const svg = (kind: string, shapes: Html | Html[]): Html =>
    html`<svg class="${kind}" viewBox="0 0 ${calls.length} ${HEIGHT}" preserveAspectRatio="none" aria-hidden="true">${shapes}</svg>`
  const marks = (tone: string, some: readonly PageCall[]): Html =>
    html`<path class="${tone}" d="${some.map(({ index }) => box(index, 0, HEIGHT)).join("")}"/>`

  // Trouble is drawn last, so that one failure among thousands still shows.
  const lanes = bySession(calls).map((own) => {
    const { session, parent, agent } = own.find(({ purpose }) => purpose !== "title") ?? (own[0] as PageCall)
    const graded = groupBy(own, ({ verdict }): string => COUNTS_AS[verdict])
    const shapes = ["neutral", "pass", "unproven", "fail"].map((tone) => marks(tone, graded.get(tone) ?? []))
    return html`<span title="${session}">${parent && "↳ "}${agent} <small>${session.slice(-4)}</small></span>${svg("lane", shapes)}`
  })
  const broken = calls.filter(({ cacheBreak }) => cacheBreak)
  const ticks = html`<path class="break" d="${broken.map(({ index }) => `M${index + 0.5} 150v700`).join("")}"/>`

  const top = roundUp(calls.reduce((most, { sources }) => Math.max(most, sources ? totalOf(sources) : 0), 1))
  const stacked = calls.map(() => 0)
  const y = (tokens = 0): number => Math.round(HEIGHT * (1 - tokens / top))
  const bands = SOURCES.map((source, tone) => {
    const boxes = calls.map(({ sources }, at) => {
      const floor = y(stacked[at])
      stacked[at] = (stacked[at] ?? 0) + (sources?.[source] ?? 0)
      return floor > y(stacked[at]) ? box(at, y(stacked[at]), floor - y(stacked[at])) : ""
    })
    return html`<path class="s${tone}" shape-rendering="crispEdges" d="${boxes.join("")}"/>`
  })
  const rules = html`<path class="rule" d="M0 1H${calls.length}M0 ${HEIGHT / 2}H${calls.length}"/>`
  const legend = SOURCES.map(
    (source, tone) =>
      calls.some(({ sources }) => sources?.[source]) && html`<li class="key s${tone}">${SOURCE_NAMES[source]}</li>`,
  )

  return html`<section><h2>Timeline, and tokens by source <small>${ESTIMATED}</small></h2>
<div class="plot">${lanes}
${broken.length > 0 && html`<span class="soft">cache breaks</span>${svg("lane", ticks)}`}
<div class="axis soft">${[top, top / 2, 0].map((tokens) => html`<span>${figure(tokens)}</span>`)}</div>${svg("chart", [rules, ...bands])}
<div class="ends soft"><span>${timeOf(first.at)}</span><span>${timeOf(last.at)}</span></div>
<div id="cursor" tabindex="0" role="slider" aria-label="Calls in order" aria-valuemin="1" aria-valuemax="${calls.length}" aria-valuenow="1">${svg("", html`<rect x="-9999" width="1" height="${HEIGHT}"/>`)}</div>
</div>
<ul class="legend">${legend}</ul>
<p id="readout" class="soft">Each column is one call, its lane coloured by verdict. Point at it or use the arrow keys; a click or Enter opens it.</p></section>`
}

/** The next number whose half is round too. */
function roundUp(n: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(n)) - 1)
  return Math.ceil(n / step) * step
}
