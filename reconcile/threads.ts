import type { Receipt, RecordOf, SessionRecords } from "../records/types.ts"
import { type Call, type Dispatch, ROUTER_AGENT } from "./calls.ts"
import type { Finding } from "./judge.ts"
import { type Mark, type MarkFinder, markFinder, readMarks, roughTokens } from "./marks.ts"
import type { Content, SentRequest } from "./requests.ts"
import { NO_EVIDENCE } from "./witness.ts"

/** What a cached token is taken to cost, as a share of the full price. */
export const CACHED_PRICE = 0.1

type Found = { history: number[]; system: number[] }

/** Looks on the wire for the turns that one session's calls were to leave out. */
export class LeakSearch {
  #read: { key: string; marks: Mark[] } | undefined
  #search: { texts: string; find: MarkFinder; found: WeakMap<Content, Found> } | undefined

  /** A call that would pass does so only if those turns are shown to be absent. */
  judge(finding: Finding, { dispatch }: Call, request: SentRequest | undefined): Finding {
    if (!dispatch?.threads?.absent || !["delivered", "exempt", "assembled"].includes(finding.verdict)) return finding
    const amend = (verdict: Finding["verdict"], reason: string): Finding => ({ ...finding, verdict, reason })
    if (!request)
      return finding.verdict === "exempt"
        ? amend("unproven", "Other threads were left out, but the request was not seen.")
        : finding
    const marks = this.#marks(dispatch)
    if (marks.length === 0) return amend("unproven", "The record of what the other threads said is lost or damaged.")
    const place = this.#findLeak(marks, request, dispatch.journal.bundle(dispatch.bundle)?.block ?? "")
    if (place) return amend("misrouted", `Text of another thread, which was to be left out, is in ${place}.`)
    return finding.verdict === "assembled" ? finding : { ...finding, isAbsent: true }
  }

  #marks({ journal, threads }: Dispatch): Mark[] {
    const ref = threads?.marks ?? -1
    const key = `${journal.id} ${ref}`
    if (this.#read?.key !== key) {
      const marks = readMarks(journal.text(ref)?.bytes.toString() ?? "")
      this.#read = { key, marks }
      // Within a turn only the counts change, so what has been searched need not be searched again.
      const texts = marks.map(({ text }) => text).join("\n")
      if (this.#search?.texts !== texts) this.#search = { texts, find: markFinder(marks), found: new WeakMap() }
    }
    return this.#read.marks
  }

  #findLeak(marks: readonly Mark[], { inherited, elements, format }: SentRequest, block: string): string | undefined {
    const counts = new Uint32Array(marks.length)
    const isExcess = (mark: number): boolean => ++(counts[mark] as number) > (marks[mark]?.most ?? 0)
    for (const { key, index, content } of [...inherited, ...elements]) {
      if (key !== format.history && key !== format.system) continue
      const { history, system } = this.#foundIn(content, block)
      if (history.some(isExcess) || system.some((mark) => marks[mark]?.anywhere && isExcess(mark)))
        return index === null ? key : `${key}[${index}]`
    }
    return undefined
  }

  #foundIn(content: Content, block: string): Found {
    const known = this.#search?.found.get(content)
    if (known) return known
    const found: Found = { history: [], system: [] }
    for (const { role, text } of content.parts) {
      if (role === "other") continue
      // The ledgers in the block speak of the other threads on purpose.
      const hits = this.#search?.find(role === "system" ? text.replace(block, "") : text, role === "user") ?? []
      for (const hit of hits) found[role === "system" ? "system" : "history"].push(hit)
    }
    this.#search?.found.set(content, found)
    return found
  }
}

/** A receipt's account of threads. A call that is not proven to have left anything out has saved nothing. */
export function threadsOf({ dispatch }: Call, request: SentRequest | undefined, proven: boolean): Receipt["threads"] {
  if (!dispatch?.threads) return undefined
  const { active, absent, tokens, whole } = dispatch.threads
  const { block = "", items = [] } = dispatch.journal.bundle(dispatch.bundle) ?? {}
  const ledgers = items
    .filter(({ name }) => name.startsWith("thread:"))
    .map(({ start, end }) => block.slice(start, end))
  const saved = (proven ? tokens : 0) - roughTokens(ledgers.join(""))
  const missed = dispatch.switched && request ? resent(request, block) : 0
  return { active, absent, proven, saved: Math.round(saved), missed: Math.round(missed), ...(whole && { whole }) }
}

/** A switch changes the ledgers, so all from the block's start up to the new message misses the cache. */
function resent({ elements, format }: SentRequest, block: string): number {
  const history = elements.filter(({ key }) => key === format.history).slice(0, -1)
  const parts = history.flatMap(({ content }) =>
    content.parts.filter(({ role }) => role !== "system" && role !== "other"),
  )
  return parts.reduce((sum, { text }) => sum + roughTokens(text), roughTokens(block))
}

export type RouterCall = Omit<RecordOf<"router">, "n" | "t" | "type"> & { id: string; parent: string }

export function routerCallsOf({ session, journals }: SessionRecords): RouterCall[] {
  return journals.flatMap(({ id, records }) =>
    records.flatMap((record) => {
      if (record.type !== "router") return []
      const { n, t: _t, type: _type, ...call } = record
      return { ...call, id: `${id}:${n}`, parent: session }
    }),
  )
}

/**
 * Lists each router call under the session that it served. On V1 it has a session of its own, and is observed like any
 * other call. V2 makes it where no hook can see.
 */
export function withRouterCalls(receipts: readonly Receipt[], routers: readonly RouterCall[]): Receipt[] {
  const observed = new Set(receipts.map(({ session }) => session))
  const unseen = routers
    .filter(({ session }) => session === undefined || !observed.has(session))
    .map(({ id, parent, at, duration, model }): Receipt => {
      const reason =
        "Nothing is due in a router call. OpenCode made it outside any session, so its request was not seen."
      const call = { id, session: parent, parent: null, at, duration, agent: ROUTER_AGENT, model }
      return { ...NO_EVIDENCE, ...call, purpose: "router", verdict: "exempt", reason }
    })
  const moved = receipts.map((receipt): Receipt => {
    const { purpose, parent } = receipt
    return purpose === "router" && parent
      ? { ...receipt, session: parent, parent: null, number: null, pruned: false }
      : receipt
  })
  return [...moved, ...unseen]
}

/** What threads did for the audited calls. All token counts are estimates. */
export interface ThreadReport {
  /** The calls that were to leave other threads out, and how many of those are shown to have done so. */
  calls: number
  proven: number
  /** Tokens not sent, less those of the ledgers. */
  raw: number
  /** Tokens that a cache would have served, had no thread been switched. */
  missed: number
  /** The saving in tokens at full price, if all that was left out would have come from a cache. It can be negative. */
  net: number
  routers: RouterCall[]
}

export function reportThreads(receipts: readonly Receipt[], routers: RouterCall[]): ThreadReport | undefined {
  const accounts = receipts.flatMap(({ threads }) => threads ?? [])
  if (accounts.length + routers.length === 0) return undefined
  const raw = accounts.reduce((sum, { saved }) => sum + saved, 0)
  const missed = accounts.reduce((sum, account) => sum + account.missed, 0)
  return {
    calls: accounts.filter(({ absent }) => absent > 0).length,
    proven: accounts.filter(({ proven }) => proven).length,
    raw,
    missed,
    net: Math.round(raw * CACHED_PRICE - missed * (1 - CACHED_PRICE)),
    routers,
  }
}
