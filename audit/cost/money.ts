import { inputOf } from "../../records/format.ts"
import type { FoldCause, Price, Receipt } from "../../records/types.ts"
import { sumOf } from "../../workspace/lists.ts"
import type { CacheBreak } from "./cache.ts"

const MILLION = 1e6

/** A provider that charges for writing to its cache does so for all that is new. */
function priceOfNew({ usage, price }: Receipt & { price: Price }): number {
  return (usage?.write && price.write) || price.input
}

const isPriced = <Call extends Receipt>(call: Call): call is Call & { price: Price } =>
  call.price !== undefined && call.usage !== null

/** A receipt, with the place where its request left the one before, where that is known. */
export type ComparedCall = Receipt & { cacheBreak?: CacheBreak }

/** What matters of the call before, in one session. */
type Before = Pick<Receipt, "tokens" | "digest">

/** In dollars. A host charges more for a long request than its usual price says, and then so does this. */
function charged({ usage, price, cost = 0 }: Receipt & { price: Price }, atUsualPrice: number): number {
  const usual = sumOf(["input", "output", "read", "write"] as const, (kind) => (usage?.[kind] ?? 0) * price[kind])
  return atUsualPrice * Math.max(1 / MILLION, usual > 0 ? cost / usual : 0)
}

/** What Waybill's blocks cost in a call. What a cache break added to that belongs to whoever caused the break. */
function costOfBlocks(call: ComparedCall, before: Before | undefined): number | undefined {
  if (!isPriced(call)) return undefined
  const served = call.cacheBreak && call.price.read ? call.tokens : (call.usage?.read ?? 0)
  const cached = Math.min(call.tokens, before?.tokens ?? 0, served)
  const estimate = charged(call, cached * call.price.read + (call.tokens - cached) * priceOfNew(call))
  return Math.min(estimate, call.cost ?? estimate)
}

/** What a cache break cost: the tokens of the call before that the provider did not serve from its cache, at the difference in price. */
export function costOfBreak(call: Receipt, before: Receipt | undefined): number | undefined {
  if (!isPriced(call) || !call.usage || !before?.usage || !call.price.read) return undefined
  const repeated = Math.min(inputOf(call.usage), inputOf(before.usage))
  return charged(call, Math.max(0, repeated - call.usage.read) * (priceOfNew(call) - call.price.read))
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

/** Takes each session's calls in order. */
export class MoneyAccount {
  readonly #money = { total: 0, waybill: 0, calls: 0 }
  readonly #latest = new Map<string, Before>()

  /** Gives what the call's blocks cost. */
  add(call: ComparedCall): number | undefined {
    const { cost, session, held, cacheBreak, fold, tokens, digest } = call
    const before = this.#latest.get(session)
    const blocks = costOfBlocks(call, before)
    if (call.usage) this.#latest.set(session, { tokens, digest })
    if (cost === undefined) return blocks
    // A block that we sent as before can only have been changed or moved by someone else.
    const isOurs = cacheBreak?.items && !ANYWAY.includes(fold) && (fold !== undefined || digest !== before?.digest)
    const [ourBreak, otherBreak] = isOurs ? [cacheBreak.cost ?? 0, 0] : [0, cacheBreak?.cost ?? 0]
    this.#money.total += cost
    this.#money.waybill += held ? Math.max(0, cost - otherBreak) : Math.min(cost, (blocks ?? 0) + ourBreak)
    this.#money.calls++
    return blocks
  }

  /** Undefined if the host has a price for none of these calls. */
  get money(): Money | undefined {
    return this.#money.calls > 0 ? this.#money : undefined
  }
}
