import { blocksOf, inputOf, isRule, ROUTER_AGENT, recordsOf, roughTokens } from "../records/format.ts"
import type { Receipt, RecordOf, SessionRecords, Verdict } from "../records/types.ts"
import type { Call } from "./calls.ts"
import { NO_EVIDENCE } from "./host-steps.ts"
import { describeReason } from "./reasons.ts"
import type { SentRequest } from "./wire/requests.ts"

/** What a token is taken to cost, as a share of the list price: from the cache, and written to it. */
const [CACHED, NEW] = [0.1, 1.25]

/** A receipt's account of threads. A call that is not proven to have left anything out has saved nothing. */
export function threadsOf({ dispatch }: Call, request: SentRequest | undefined, verdict: Verdict): Receipt["threads"] {
  if (!dispatch?.threads) return undefined
  const { active, absent, tokens, whole } = dispatch.threads
  // Neither verdict is given unless the request was searched for the absent turns.
  const proven = absent > 0 && (verdict === "delivered" || verdict === "exempt")
  const bundle = dispatch.journal.bundle(dispatch.bundle)
  const isLedger = (name: string): boolean => name.startsWith("thread:") && !isRule(name, bundle ?? {})
  const ledgers = (bundle ? blocksOf(bundle) : []).flatMap(({ block, items }) =>
    items.flatMap(({ name, start, end }) => (isLedger(name) ? block.slice(start, end) : [])),
  )
  const saved = (proven ? tokens : 0) - roughTokens(ledgers.join(""))
  const sent =
    request && [...request.inherited, ...request.elements].reduce((sum, { content }) => sum + content.size.tokens, 0)
  return { active, absent, proven, saved, missed: 0, sent, ...(whole && { whole }) }
}

export type RouterCall = Omit<RecordOf<"router">, "n" | "t" | "type"> & { id: string; parent: string }

export function routerCallsOf({ session, journals }: SessionRecords): RouterCall[] {
  return recordsOf(journals, "router").map(({ journal, n, t: _t, type: _type, ...call }) => {
    return { ...call, id: `${journal.id}:${n}`, parent: session }
  })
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
      const call = { id, session: parent, parent: null, at, duration, agent: ROUTER_AGENT, model }
      return { ...NO_EVIDENCE, ...call, purpose: "router", ...describeReason("router_unseen") }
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
  /** The saving in tokens at list price. It can be negative. */
  net: number
  /** That, as a share of what the input would have cost without threads. */
  share: number
  routers: RouterCall[]
}

/** Prices the calls as they were, and as they would have been with the whole history. It fills in each receipt's `missed`. */
export function reportThreads(receipts: readonly Receipt[], routers: RouterCall[]): ThreadReport | undefined {
  const report = { calls: 0, proven: 0, raw: 0, missed: 0, net: 0, share: 0, routers }
  const isCaching = receipts.some(({ usage }) => usage?.read)
  /** The size of the latest request: of each thread, and without threads. */
  const latest = new Map<string, number>()
  let unthreaded = 0
  for (const { threads, session, usage, fold, bytes } of receipts) {
    if (!threads) continue
    const { sent = (bytes ?? 0) / 4, saved, whole, active } = threads
    const [key, all] = [`${session} ${whole ?? active}`, sent + saved]
    const counted = usage ? inputOf(usage) : 0
    const served = isCaching && usage ? usage.read / (counted || 1) : undefined
    // Where the provider counts, its count corrects our four bytes a token.
    const scale = counted > sent / 2 && counted < sent * 2 ? counted / sent : 1
    const fresh = served === undefined ? Math.max(0, sent - (fold ? 0 : (latest.get(key) ?? 0))) : sent * (1 - served)
    // Where no thread was switched, a miss has some other cause, and would have cost all the history.
    const added = Math.max(0, all - (latest.get(session) ?? 0))
    const isSwitch = latest.get(session) !== latest.get(`${key} whole`)
    const freshWithout = isSwitch ? added : fresh > sent / 2 && fresh > 2 * added ? fresh + saved : fresh
    latest.set(key, sent).set(session, all).set(`${key} whole`, all)
    threads.missed = Math.round(scale * Math.max(0, fresh - freshWithout))
    report.calls += Number(threads.absent > 0)
    report.proven += Number(threads.proven)
    report.raw += Math.round(scale * saved)
    report.missed += threads.missed
    report.net += scale * (CACHED * saved - (NEW - CACHED) * (fresh - freshWithout))
    unthreaded += scale * (CACHED * all + (NEW - CACHED) * freshWithout)
  }
  return latest.size + routers.length > 0
    ? { ...report, net: Math.round(report.net), share: report.net / (unthreaded || 1) }
    : undefined
}
