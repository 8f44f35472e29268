// What became of one rule in each session, from the receipts alone.
import { hadIn, isUnread } from "../../../audit/had.ts"
import { memoByObject } from "../../../workspace/memo.ts"
import { type Html, html } from "../../page/html.ts"
import { count } from "../../terminal.ts"
import { causeInWords } from "../concerns.ts"
import { outline, type Story } from "../story.ts"
import { linksTo, type PageCall } from "./sessions.ts"

/** Of more sessions, those are told in which the rule fell short, and then the latest. */
const MOST_SESSIONS = 12

export const hadBy = memoByObject(hadIn)

export function storyOf(item: string, sessions: readonly (readonly PageCall[])[]): Html {
  const told = sessions.flatMap((calls) => tellSession(item, calls) ?? []).reverse()
  const shown = told.toSorted((a, b) => Number(b.isShort) - Number(a.isShort)).slice(0, MOST_SESSIONS)
  const lines = told
    .filter((each) => shown.includes(each))
    .reverse()
    .map(({ line }) => line())
  return html`<ul>${lines}${told.length > shown.length && html`<li class="soft">And ${count(told.length - shown.length, "more session")}.</li>`}</ul>`
}

function tellSession(item: string, all: readonly PageCall[]): { isShort: boolean; line(): Html } | undefined {
  const calls = all.filter(({ purpose, number, digest }) => number !== null && (purpose === "step" || digest))
  const late = calls.filter((call) => call.late?.some((rule) => rule.item === item))
  const stopped = calls.filter(
    ({ verdict, lost }) => verdict === "refused" && lost.some((name) => name === item || name === `${item}#full`),
  )
  const first = calls.find((call) => hadBy(call).has(item))
  if (!first && late.length + stopped.length === 0) return undefined
  const story: Pick<Story, "calls" | "held"> = { calls: [], held: [] }
  for (const call of calls) {
    const [state, number, last] = [
      isUnread(call) ? "unread" : (hadBy(call).get(item) ?? "not due"),
      call.number ?? 0,
      story.calls.at(-1),
    ] as const
    if (last?.state === state) last.to = number
    else story.calls.push({ from: number, to: number, state })
    if (call.held?.includes(item)) story.held.push(number)
  }
  const cause = first?.brought?.find((each) => each.item === item)
  const events: [string, PageCall[]][] = [
    [
      `It arrived${cause ? `, after ${causeInWords(cause.how, first?.broughtBy?.get(item))},` : ""} in`,
      first ? [first] : [],
    ],
    ["A file was changed without it in", late],
    ["It stopped", stopped],
  ]
  return {
    isShort:
      late.length + stopped.length > 0 || story.calls.some(({ state }) => state === "reduced" || state === "absent"),
    line: () =>
      html`<li><b>${all[0]?.sessionName}:</b> ${outline(story)}. ${events.map(([words, own]) => own.length > 0 && html`${words} ${linksTo(own)}. `)}</li>`,
  }
}
