import type { RequestCost } from "../../../audit/cost/cache.ts"
import type { Tally } from "../../../audit/cost/sources.ts"
import { accountOfWrites } from "../../../audit/writes.ts"
import manifest from "../../../package.json" with { type: "json" }
import type { Examined } from "../../../reconcile/examine.ts"
import { missedRequired } from "../../../reconcile/reconcile.ts"
import { groupBy, listFew } from "../../../workspace/lists.ts"
import { type Html, html, path, sentence, table } from "../../page/html.ts"
import { toDocument } from "../../page/shell.ts"
import { contractFindings } from "../isolation.ts"
import { forSharing, textOfCall } from "../report.ts"
import { breachesOf } from "../rules.ts"
import type { AuditReport } from "../types.ts"
import {
  diagnosis,
  dollars,
  ESTIMATED,
  groupBreaks,
  hints,
  isTroubled,
  kindOfFault,
  lateness,
  smallPrint,
  spending,
  tally,
} from "../words.ts"
import { SCRIPT, STYLE } from "./assets.ts"
import { callList, toneOf } from "./calls.ts"
import { toMend } from "./mend.ts"
import { plot } from "./plot.ts"
import { ruleChart } from "./rules.ts"
import { type CallDetails, linksTo, nameCalls, type PageCall } from "./sessions.ts"
import { Traces } from "./traces.ts"

interface PageOptions {
  withFiles: boolean
  withText: boolean
  /** The audit looked for a text that the user named, and not for Waybill's block. */
  expects: boolean
}

export function openPage({ withFiles, withText, expects }: PageOptions) {
  const kept = new Map<string, CallDetails>()
  const traces = new Traces(withText)
  return {
    /** Takes what the page needs of each call, while its text is in memory. */
    add(examined: Examined, cost: RequestCost | undefined): void {
      const { receipt, call } = examined
      const bundle = call.dispatch?.journal.bundle(call.dispatch.bundle)
      kept.set(receipt.id, {
        sources: cost && asOneBlock(cost.layout.tokens),
        against: cost?.against,
        trace: bundle?.trace.length ? traces.add(bundle, receipt) : undefined,
        ...(withText && { text: textOfCall(examined, cost) }),
        ...(withFiles &&
          !expects && {
            writes: accountOfWrites(examined),
            broughtBy: new Map(call.brought.flatMap(({ items, files }) => items.map((item) => [item, files[0]]))),
          }),
      })
    },
    render(whole: AuditReport): string {
      const report = withText ? whole : forSharing(whole, withFiles)
      const calls = nameCalls(report.calls.map((call) => ({ ...call, ...kept.get(call.id) })))
      const holds = withText
        ? "This page holds the conversation's text. Share it with care."
        : `This page ${withFiles ? "names files, but " : ""}holds no conversation text and no absolute path.`
      const body = html`${verdictOf(report, { withText, expects })}${toMend(report)}${repositories(report)}${ruleChart(report.rules, calls)}${breaches(report, calls)}${faults(calls)}${contracts(report, calls)}${plot(calls)}${cacheBreaks(calls)}${callList(calls)}
${traces.render()}<footer>${smallPrint(report).map((line) => html`<p>${sentence(line)}</p>`)}Made by Waybill ${manifest.version}. ${holds}</footer>`
      return toDocument({ title: `${report.verdict.toUpperCase()}: Waybill audit`, body, style: STYLE, script: SCRIPT })
    },
  }
}

function asOneBlock(tokens: Tally): Tally {
  return { ...tokens, item: tokens.item + tokens.delimiters, delimiters: 0 }
}

function verdictOf(report: AuditReport, { withText, expects }: Omit<PageOptions, "withFiles">): Html {
  const { verdict, gaps, money } = report
  return html`<header class="${verdict}">
<p class="soft">Waybill audit${expects && " of the text named with --expect"}${withText && ", with the conversation's text"}</p>
<h1><strong>${verdict.toUpperCase()}</strong> ${tally(report)}</h1>
${money && html`<p>${spending(money)}</p>`}
${[...gaps, ...hints(report)].map((gap) => html`<p>${sentence(gap)}</p>`)}
</header>`
}

function repositories({ repositories = [] }: AuditReport): Html {
  const rows = repositories.map(({ repository, verdict, commits, sessions, calls, money }) => [
    html`<span class="name">${path(repository)}</span>`,
    html`<span class="badge ${verdict}">${verdict}</span>`,
    sessions,
    calls,
    money && `${dollars(money.total)}, ${dollars(money.waybill)} of it Waybill's`,
    listFew(
      commits.map((commit) => commit.slice(0, 8)),
      3,
    ),
  ])
  return html`${rows.length > 0 && html`<section id="repositories"><h2>Repositories</h2>${table(["Repository", "Verdict", "Sessions", "Calls", "Cost", "Commits"], rows)}</section>`}`
}

const ROWS = 20

function faults(calls: readonly PageCall[]): Html {
  const groupsOf = (some: PageCall[], kindOf: (call: PageCall) => string[]) =>
    [...groupBy(some, (call) => kindOf(call).join()).values()] as [PageCall, ...PageCall[]][]
  const troubled = groupsOf(calls.filter(isTroubled), kindOfFault).map((own) => {
    return { own, tone: toneOf(own[0]), name: own[0].verdict, words: diagnosis(own[0]) }
  })
  const lateCalls = calls.filter((call) => call.late)
  const late = groupsOf(lateCalls, lateness).map((own) => {
    return { own, tone: missedRequired(own[0]) ? "fail" : "unproven", name: "late", words: lateness(own[0]) }
  })
  const rows = [...late, ...troubled]
    .sort((a, b) => Number(b.tone === "fail") - Number(a.tone === "fail"))
    .map(({ own, tone, name, words }) => [
      html`<span class="badge ${tone}">${name}</span>`,
      sentence(words.join(" ")),
      linksTo(own),
    ])
  if (rows.length === 0) return html``
  return html`<section id="faults"><h2>Faults</h2>${shortTable(["Verdict", "What happened", "Where"], rows)}</section>`
}

function breaches({ rules }: AuditReport, calls: readonly PageCall[]): Html {
  const byNumber = groupBy(calls, ({ session, number }) => `${session} ${number}`)
  const rows = breachesOf(rules).map(({ item, place, state, words, session, call }) => [
    html`<span class="badge ${state === "broken" ? "fail" : "neutral"}">${state}</span>`,
    html`<span class="name">${item}</span> in <span class="name">${place}</span>. ${words}`,
    linksTo(byNumber.get(`${session} ${call}`) ?? []),
  ])
  if (rows.length === 0) return html``
  return html`<section id="breaches"><h2>Breaches</h2>${shortTable(["State", "What happened", "Where"], rows)}</section>`
}

function contracts({ contracts = [] }: AuditReport, calls: readonly PageCall[]): Html {
  const rows = contracts.map((report) => {
    const findings = contractFindings(report).map((finding) => html`<div>${sentence(finding)}</div>`)
    const first = calls.filter(({ session }) => session === report.session).slice(0, 1)
    return [report.contract, findings.length > 0 ? findings : "Nothing to flag.", linksTo(first)]
  })
  return html`${rows.length > 0 && html`<section id="contracts"><h2>Contracts</h2>${table(["Contract", "Findings", "From"], rows)}</section>`}`
}

function cacheBreaks(calls: readonly PageCall[]): Html {
  if (!calls.some(({ sources }) => sources)) return html``
  const isPriced = calls.some(({ cacheBreak }) => cacheBreak?.cost)
  const rows = groupBreaks(calls).map(({ cause, place, calls: own, tokens, cost }) => [
    sentence(cause),
    html`<code>${place}</code>`,
    tokens,
    ...(isPriced ? [dollars(cost)] : []),
    linksTo(own),
  ])
  const content =
    rows.length > 0
      ? shortTable(["First difference", "In", "Tokens after it", ...(isPriced ? ["Cost"] : []), "Where"], rows)
      : html`<p>None. Each request that was seen only added to the one before it.</p>`
  return html`<section id="breaks"><h2>Cache breaks <small>${ESTIMATED}</small></h2>${content}</section>`
}

function shortTable(header: readonly string[], rows: Parameters<typeof table>[1]): Html {
  const more = rows.length > ROWS && html`<p class="soft">And ${rows.length - ROWS} more, in the list of calls.</p>`
  return html`${table(header, rows.slice(0, ROWS))}${more}`
}
