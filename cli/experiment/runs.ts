// Each valid run on the page, with its checks and what it changed.
import type { ExperimentReport } from "../../experiment/report.ts"
import type { Run } from "../../experiment/run/run.ts"
import { groupBy } from "../../workspace/lists.ts"
import { type Html, html } from "../page/html.ts"

const LONGEST_DIFF = 20_000

/** Nothing where no text was kept. */
export type DiffOf = (run: Run) => string | undefined

export function runList({ runs, arms, checkNames }: ExperimentReport, diffOf: DiffOf): Html {
  const valid = runs.flatMap((run) => (run.observed ? { ...run, observed: run.observed } : []))
  const byArm = groupBy(
    valid.sort((a, b) => a.observed.score - b.observed.score || a.task.localeCompare(b.task) || a.repeat - b.repeat),
    ({ arm }) => arm,
  )
  const toRow = (run: (typeof valid)[number]): Html => {
    const { checks, score, stopped, changed } = run.observed
    const lines = checks.map(
      (passed, at) =>
        html`<li><span class="badge ${passed ? "pass" : "fail"}">${passed ? "passed" : "failed"}</span> <span class="name">${checkNames[run.task]?.[at]}</span></li>`,
    )
    const diff =
      changed.length === 0 ? "It changed no file." : (diffOf(run) ?? `No diff was kept of ${changed.join(", ")}.`)
    const outcome = html`<span class="badge ${score === 1 ? "pass" : "fail"}">${checks.filter(Boolean).length} of ${checks.length} checks</span>`
    return html`<details class="run"><summary><span class="name">${run.task}</span>, run ${run.repeat + 1}: ${outcome}${stopped && `, cut off at the cap on ${stopped}`}</summary><ul>${lines}</ul><pre>${diff.slice(0, LONGEST_DIFF)}${diff.length > LONGEST_DIFF && "\n… The rest is under runs/."}</pre></details>`
  }
  const groups = arms.map(({ name }) => {
    const own = byArm.get(name) ?? []
    const failed = own.filter(({ observed }) => observed.score < 1).length
    return (
      own.length > 0 &&
      html`<details><summary><b class="name">${name}</b>: ${failed} of ${own.length} runs failed a check</summary>${own.map(toRow)}</details>`
    )
  })
  return html`${valid.length > 0 && html`<section id="runs"><h2>Runs <small>the worst first</small></h2>${groups}</section>`}`
}
