import type { ArmReport, ExperimentReport } from "../../experiment/report.ts"
import type { Difference } from "../../experiment/statistics.ts"
import { type Html, html } from "../page/html.ts"
import { findingOf, INTERVALS, interval } from "./tables.ts"

export const CHART_STYLE = `
.chart { display: grid; grid-template-columns: fit-content(35%) minmax(0, 1fr); gap: 0 16px; align-items: center }
.chart svg { display: block; width: calc(100% - 24px); height: 28px; margin: 0 12px; overflow: visible }
.chart line { stroke: var(--line) }
.chart .zero { stroke: var(--soft) }
.chart .range { stroke: var(--tone); stroke-width: 3; stroke-linecap: round }
.chart circle { fill: var(--tone); stroke: var(--card); stroke-width: 2 }
.chart text { fill: var(--soft); font-size: 12px; text-anchor: middle }
@media (max-width: 760px) { .chart { grid-template-columns: minmax(0, 1fr) } }
`

const TONES = { higher: "pass", lower: "fail", undecided: "neutral" } satisfies Record<Difference["finding"], string>
const TICKS = [-1, -0.5, 0, 0.5, 1]
const place = (value: number): string => `${((value + 1) * 50).toFixed(2)}%`

function row({ name, difference }: ArmReport): Html {
  const grid = TICKS.map(
    (tick) => html`<line x1="${place(tick)}" x2="${place(tick)}" y2="28" class="${tick === 0 && "zero"}"/>`,
  )
  const mark =
    difference &&
    html`<g class="${TONES[difference.finding]}"><line class="range" x1="${place(difference.low)}" x2="${place(difference.high)}" y1="14" y2="14"/>
<circle cx="${place(difference.mean)}" cy="14" r="6"/></g>`
  const said = difference ? `${interval(difference)}, ${findingOf(difference)}` : "no valid pair"
  return html`<span>${name}</span><svg role="img" aria-label="${name}: ${said}"><title>${said}</title>${grid}${mark}</svg>`
}

/** Each arm's difference in score from the baseline, with its interval. */
export function chart({ arms, baseline }: ExperimentReport): Html {
  const axis = TICKS.map((tick) => html`<text x="${place(tick)}" y="18">${tick > 0 && "+"}${tick}</text>`)
  return html`<section><h2>Difference in score from ${baseline} <small>with 95% intervals</small></h2>
<div class="chart">${arms.slice(1).map(row)}<span></span><svg aria-hidden="true">${axis}</svg></div>
<ul class="legend">${Object.entries(TONES).map(([finding, tone]) => html`<li class="key ${tone}">${finding}</li>`)}</ul><p class="soft">${INTERVALS}</p></section>`
}
