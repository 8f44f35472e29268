import type { ExperimentReport } from "../../experiment/report.ts"
import { type Html, html, sentence, table } from "../page/html.ts"
import { toDocument } from "../page/shell.ts"
import { count } from "../terminal.ts"
import { CHART_STYLE, chart } from "./chart.ts"
import { type DiffOf, runList } from "./runs.ts"
import { headline, invalidRuns, remarks, sections } from "./tables.ts"

const STYLE = `${CHART_STYLE}
.wide { font-variant-numeric: tabular-nums }
.wide { overflow-x: auto }
.wide td:first-child { width: 30% }
summary { cursor: pointer; padding: 3px 0 }
.run { margin-left: 16px }
.wide .n { text-align: left }
`

const list = (lines: readonly string[]): Html => html`<ul>${lines.map((line) => html`<li>${sentence(line)}</li>`)}</ul>`

/** Made for sharing: it holds names, counts, verdicts and each run's diff, and no conversation. */
export function toPage(report: ExperimentReport, diffOf: DiffOf = () => undefined): string {
  const [said, invalid] = [remarks(report), invalidRuns(report)]
  const body = html`<header class="${report.verdict}"><h1>${report.about}</h1>
<p class="soft">${headline(report)}</p>${list(report.findings)}</header>
${report.arms.some(({ difference }) => difference) && chart(report)}
${sections(report).map(
  ({ title, question, head, rows, note }) =>
    html`<section><h2>${title} <small>${question}</small></h2><div class="wide">${table(head, rows)}</div>${note && html`<p class="soft">${note}</p>`}</section>`,
)}
${runList(report, diffOf)}
${
  invalid.length > 0 &&
  html`<section><h2>Invalid runs <small>arm / task / repeat</small></h2>
${invalid.map(({ reason, runs }) => html`<details><summary>${count(runs.length, "run")}: ${sentence(reason)}</summary>${list(runs)}</details>`)}</section>`
}
${said.length > 0 && html`<section><h2>Notes</h2>${list(said)}</section>`}
<footer>Runs are paired by task and repeat. Each interval stands alone: among many arms and checks, one may miss by chance. This page holds each run's diff, and no conversation.</footer>`
  return toDocument({ title: `Experiment ${report.suite}`, body, style: STYLE })
}
