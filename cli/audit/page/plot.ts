import { SOURCES } from "../../../audit/cost/sources.ts"
import { groupBy } from "../../../workspace/lists.ts"
import { type Html, html } from "../../page/html.ts"
import { ESTIMATED, figure } from "../words.ts"
import { sizeOf, sourceName, toneOf } from "./calls.ts"
import { Axis, HEIGHT } from "./lanes.ts"
import { bySession, type PageCall, timeOf } from "./sessions.ts"

const indexes = (calls: readonly PageCall[] = []): number[] => calls.map(({ index }) => index)

/** A lane for each session, and under them the tokens of each call. */
export function plot(calls: readonly PageCall[]): Html {
  const [first, last] = [calls[0], calls.at(-1)]
  if (!first || !last) return html``
  const axis = new Axis(calls.length)
  // Trouble is drawn last, so that one failure among thousands still shows.
  const lanes = bySession(calls).map((own) => {
    const [{ session, sessionName, parent, at }] = own
    const toned = groupBy(own, toneOf)
    const shapes = ["neutral", "pass", "unproven", "fail"].map((tone) => axis.marks(tone, indexes(toned.get(tone))))
    const when = parent ? timeOf(at).slice(11, 16) : timeOf(at).slice(0, 16)
    return html`<span title="${session}">${parent && "↳ "}${sessionName} <small>${when}</small></span>${axis.svg("lane", shapes)}`
  })
  const broken = indexes(calls.filter(({ cacheBreak }) => cacheBreak))
  const tokens = tokenChart(calls, axis)

  return html`<section id="timeline"><h2>Timeline${tokens && html`, and tokens by source <small>${ESTIMATED}</small>`}</h2>
<p id="readout" class="soft">Each column is one call, its lane coloured by verdict. Point at it or use the arrow keys; a click or Enter opens it.</p>
<div class="plot">${lanes}
${broken.length > 0 && html`<span class="soft">cache breaks</span>${axis.svg("lane", axis.ticks(broken))}`}
${tokens?.chart}
<div class="ends soft"><span>${timeOf(first.at)}</span><span>${timeOf(last.at)}</span></div>
<div id="cursor" tabindex="0" role="slider" aria-label="Calls in order" aria-valuemin="1" aria-valuemax="${calls.length}" aria-valuenow="1">${axis.svg("", html`<rect x="-9999" width="1" height="${HEIGHT}"/>`)}</div>
</div>
${tokens?.legend ?? html`<p class="soft">There are no tokens to show: no request's text is kept, and no provider's count.</p>`}</section>`
}

function tokenChart(calls: readonly PageCall[], axis: Axis): { chart: Html; legend: Html } | undefined {
  const most = calls.reduce((largest, call) => Math.max(largest, sizeOf(call)), 0)
  if (most === 0) return undefined
  const top = roundUp(most)
  const y = (tokens = 0): number => Math.round(HEIGHT * (1 - tokens / top))
  const bands = [
    ...SOURCES.map((source, at) => ({
      tone: `s${at}`,
      name: sourceName(source),
      of: (call: PageCall) => call.sources?.[source] ?? 0,
    })),
    {
      tone: "neutral",
      name: "the provider's count, where the text is gone",
      of: (call: PageCall) => (call.sources ? 0 : sizeOf(call)),
    },
  ].filter(({ of }) => calls.some(of))
  const stacked = calls.map(() => 0)
  const shapes = bands.map(({ tone, of }) => {
    const boxes = calls.map((call, at) => {
      const floor = y(stacked[at])
      stacked[at] = (stacked[at] ?? 0) + of(call)
      return floor > y(stacked[at]) ? axis.box(at, y(stacked[at]), floor - y(stacked[at])) : ""
    })
    return html`<path class="${tone}" shape-rendering="crispEdges" d="${boxes.join("")}"/>`
  })
  const grid = html`<path class="grid" d="M0 1H${calls.length}M0 ${HEIGHT / 2}H${calls.length}"/>`
  return {
    chart: html`<div class="axis soft">${[top, top / 2, 0].map((tokens) => html`<span>${figure(tokens)}</span>`)}</div>${axis.svg("chart", [grid, ...shapes])}`,
    legend: html`<ul class="legend">${bands.map(({ tone, name }) => html`<li class="key ${tone}">${name}</li>`)}</ul>`,
  }
}

/** The next number whose half is round too. */
function roundUp(n: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(n)) - 1)
  return Math.ceil(n / step) * step
}
