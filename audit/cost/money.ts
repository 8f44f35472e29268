import { inputOf } from "../../records/format.ts"
import type { FoldCause, Price, Receipt } from "../../records/types.ts"
import type { CacheBreak } from "./cache.ts"

const MILLION = 1e6

/** A provider that charges for writing to its cache does so for all that is new. */
function priceOfNew({ usage, price }: Receipt & { price: Price }): number {
  return (usage?.write && price.write) || price.input
}

const isPriced = (call: Receipt): call is Receipt & { price: Price } => call.price !== undefined && call.usage !== null

/** What Waybill's blocks cost in a call. Those of the step before are taken to be cached, if the provider served anything so. */
export function costOfBlocks(call: Receipt, before: Receipt | undefined): number | undefined {
  if (!isPriced(call)) return undefined
  const cached = call.fold ? 0 : Math.min(call.tokens, before?.tokens ?? 0, call.usage?.read ?? 0)
  return (cached * call.price.read + (call.tokens - cached) * priceOfNew(call)) / MILLION
}

/** What a cache break cost: the tokens of the call before that the provider did not serve from its cache, at the difference in price. */
export function costOfBreak(call: Receipt, before: Receipt | undefined): number | undefined {
  if (!isPriced(call) || !call.usage || !before?.usage || !call.price.read) return undefined
  const repeated = Math.min(inputOf(call.usage), inputOf(before.usage))
  return (Math.max(0, repeated - call.usage.read) * (priceOfNew(call) - call.price.read)) / MILLION
}

/** In dollars, at the host's own prices. */
export interface Money {
  total: number
  /** An estimate: the blocks, the cache breaks that they caused, and the calls whose writes were held. */
  waybill: number
  /** How many calls the host has put a price on. */
  calls: number
}

/** After these folds the cache would have been lost without Waybill too. */
const ANYWAY: readonly (FoldCause | undefined)[] = ["compaction", "model"]

/** Undefined if the host has a price for none of these calls. */
export function moneyOf(calls: readonly (Receipt & { cacheBreak?: CacheBreak })[]): Money | undefined {
  const money = { total: 0, waybill: 0, calls: 0 }
  const latest = new Map<string, Receipt>()
  for (const call of calls) {
    const { cost, session, held, cacheBreak } = call
    if (cost === undefined) continue
    const ourBreak = cacheBreak?.items && !ANYWAY.includes(call.fold) ? (cacheBreak.cost ?? 0) : 0
    money.total += cost
    money.waybill += held ? cost : Math.min(cost, (costOfBlocks(call, latest.get(session)) ?? 0) + ourBreak)
    money.calls++
    latest.set(session, call)
  }
  return money.calls > 0 ? money : undefined
}
