// How a page names its sessions and calls. A session's own title is the conversation's text, so it is not used.

import type { Tally } from "../../../audit/cost/sources.ts"
import type { WriteAccount } from "../../../audit/writes.ts"
import { groupBy } from "../../../workspace/lists.ts"
import { type Html, html } from "../../page/html.ts"
import type { CallText } from "../report.ts"
import type { ReportedCall } from "../types.ts"
import { figure } from "../words.ts"

/** What the page keeps of a call once its text has gone by. */
export interface CallDetails {
  sources?: Tally
  against?: number | null
  trace?: number
  text?: CallText
  /** These two only where files are named. By rule, the file that made it due. */
  broughtBy?: ReadonlyMap<string, string | undefined>
  writes?: WriteAccount[]
}

export type PageCall = ReportedCall &
  CallDetails & {
    /** Its place among all calls of the page. */
    index: number
    /** Its element's id. In the first session that is `call-` and its number. */
    anchor: string
    /** Such as "Session 2" or "explore 3". */
    sessionName: string
    /** What a link to it reads. */
    name: string
  }

export function nameCalls(calls: readonly (ReportedCall & CallDetails)[]): PageCall[] {
  const counts = new Map<string, number>()
  const named = new Map<string, { sessionName: string; suffix: string }>()
  for (const own of bySession(calls)) {
    const { session, parent, agent } = own.find(({ purpose }) => purpose !== "title") ?? own[0]
    const kind = parent ? agent || "sub-agent" : "Session"
    counts.set(kind, (counts.get(kind) ?? 0) + 1)
    named.set(session, { sessionName: `${kind} ${counts.get(kind)}`, suffix: named.size > 0 ? `-${session}` : "" })
  }
  return calls.map((call, index) => {
    const { sessionName = "", suffix } = named.get(call.session) ?? {}
    const own = call.number === null ? "a call with no number" : `call ${call.number}`
    const anchor = call.number === null ? `call-unnumbered-${index}` : `call-${call.number}${suffix}`
    return { ...call, index, anchor, sessionName, name: named.size > 1 ? `${sessionName}, ${own}` : own }
  })
}

/** Each sub-agent follows the session that started it, even where sessions overlap. */
export function bySession<Call extends ReportedCall>(calls: readonly Call[]): [Call, ...Call[]][] {
  const sessions = groupBy(calls, ({ session }) => session) as Map<string, [Call, ...Call[]]>
  const parentOf = (own: readonly Call[]): string =>
    own.find(({ parent }) => parent && sessions.has(parent))?.parent ?? ""
  const children = groupBy(sessions.values(), parentOf)
  const beneath = (parent: string): [Call, ...Call[]][] =>
    (children.get(parent) ?? []).flatMap((own) => [own, ...beneath(own[0].session)])
  return [...new Set([...beneath(""), ...sessions.values()])]
}

/** In UTC, since a shared page is read in other time zones. */
export function timeOf(at: number): string {
  return `${new Date(at).toISOString().slice(0, 19).replace("T", " ")} UTC`
}

export function linksTo(calls: readonly PageCall[], most = 4): Html {
  const links = calls
    .slice(0, most)
    .map(({ anchor, name }, at) => html`${at > 0 && "; "}<a href="#${anchor}">${name}</a>`)
  return html`${links}${calls.length > most && ` and ${figure(calls.length - most)} more`}`
}
