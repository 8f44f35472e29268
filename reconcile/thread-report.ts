import { ROUTER_AGENT, roughTokens } from "../records/format.ts"
import type { Receipt, RecordOf, SessionRecords, Verdict } from "../records/types.ts"
import type { Call } from "./calls.ts"
import { NO_EVIDENCE } from "./host-steps.ts"
import { describeReason } from "./reasons.ts"
import type { SentRequest } from "./wire/requests.ts"

/** What a cached token is taken to cost, as a share of the full price. */
export const CACHED_PRICE = 0.1

/** A receipt's account of threads. A call that is not proven to have left anything out has saved nothing. */
export function threadsOf({ dispatch }: Call, request: SentRequest | undefined, verdict: Verdict): Receipt["threads"] {
  if (!dispatch?.threads) return undefined
  const { active, absent, tokens, whole } = dispatch.threads
  // Neither verdict is given unless the request was searched for the absent turns.
  const proven = absent > 0 && (verdict === "delivered" || verdict === "exempt")
  const { block = "", items = [] } = dispatch.journal.bundle(dispatch.bundle) ?? {}
  const ledgers = items
    .filter(({ name }) => name.startsWith("thread:"))
    .map(({ start, end }) => block.slice(start, end))
  const saved = (proven ? tokens : 0) - roughTokens(ledgers.join(""))
  const missed = dispatch.switched && request ? resent(request, block) : 0
  return { active, absent, proven, saved, missed, ...(whole && { whole }) }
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
