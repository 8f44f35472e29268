// The rules that most need a person, with which the page opens.
import { type Html, html, path, sentence } from "../../page/html.ts"
import { rulesToMend, toneOfConcern } from "../concerns.ts"
import type { AuditReport, ToMend } from "../types.ts"
import { countEach } from "../words.ts"
import { anchorOfRule } from "./rules.ts"

const SHOWN = 6

export function toMend(report: AuditReport): Html {
  const all = rulesToMend(report)
  const entry = (each: ToMend): Html => {
    const { item, repository, kind, reason, due, advice } = each
    const where =
      (report.repositories?.length ?? 0) > 1 && html` <small class="name">in ${path(repository ?? "")}</small>`
    return html`<li><span class="badge ${toneOfConcern(kind)}">${kind}</span> <a class="name" href="#${anchorOfRule(each)}">${path(item)}</a>${where}
<p>${sentence(reason)} <span class="soft">${due}</span></p><p><b>To do:</b> ${sentence(advice)}</p></li>`
  }
  const [first, rest] = [all.slice(0, SHOWN), all.slice(SHOWN)]
  const more =
    rest.length > 0 &&
    html`<details><summary>More: ${countEach(rest.map(({ kind }) => kind))}</summary><ol start="${SHOWN + 1}">${rest.map(entry)}</ol></details>`
  const content =
    all.length > 0
      ? html`<ol>${first.map(entry)}</ol>${more}`
      : html`<p>None. Each rule arrived whole and in time, and none stands out for its cost.</p>`
  return html`${report.rules.length > 0 && html`<section id="mend"><h2>Rules to mend <small>the most pressing first</small></h2>${content}</section>`}`
}
