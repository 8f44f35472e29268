// The account by rule: in how many calls each item was due, and what the model had of it.

import type { Examined } from "../reconcile/examine.ts"
import { lateRules } from "../reconcile/items.ts"
import { distinctFiles, itemOf } from "../records/format.ts"
import type { Receipt, RecordedBundle } from "../records/types.ts"
import { type CheckAccount, CheckAccounts, neverChecked } from "./checks.ts"
import { costOfBlocks } from "./cost/money.ts"
import { type Had, hadIn } from "./had.ts"

export interface RuleAccount extends Record<Had, number>, CheckAccount {
  item: string
  /** The files that a call changed while it lacked the rule. A name that was pruned is empty. */
  late: string[]
  /** Only for one that went as a reference: whether the agent ever read its file. */
  opened?: boolean
  /** An estimate, over all calls. */
  tokens: number
  /** In dollars, where the host has prices. */
  cost?: number
}

export function neverDue(item: string): RuleAccount {
  return { item, full: 0, reduced: 0, absent: 0, unproven: 0, late: [], tokens: 0, ...neverChecked() }
}

export const wasDue = ({ full, reduced, absent, unproven, late, checked, unchecked, refused }: RuleAccount): boolean =>
  full + reduced + absent + unproven + late.length + checked + unchecked + refused > 0

/** Takes calls in the order that `examine` gives them. */
export class RuleAccounts {
  readonly #accounts = new Map<string, RuleAccount>()
  readonly #additions = new Set<string>()
  readonly #checks = new CheckAccounts()
  #last: { bundle: RecordedBundle; tokens: Map<string, number> } | undefined
  #before: Receipt | undefined

  add(examined: Examined): void {
    const { receipt, call, due } = examined
    this.#checks.add(examined)
    const tokens = due?.bundle && this.#read(due.bundle)
    const before = this.#before?.session === receipt.session ? this.#before : undefined
    const cost = costOfBlocks(receipt, before)
    if (receipt.usage) this.#before = receipt
    for (const item of receipt.additions ?? []) this.#additions.add(item)
    for (const [item, had] of hadIn(receipt)) {
      const [account, own] = [this.#account(item), tokens?.get(item) ?? 0]
      account[had]++
      account.tokens += own
      if (cost !== undefined && own > 0) account.cost = (account.cost ?? 0) + (cost * own) / receipt.tokens
    }
    const late = due?.bundle
      ? lateRules(call, receipt, due.bundle.byPath)
      : (receipt.late ?? []).map(({ item, files }) => ({ item, files: Array<string>(files).fill("") }))
    for (const { item, files } of late) for (const file of files) this.#account(item).late.push(file)
    for (const item of call.opened) this.#account(item).opened = true
  }

  /** Those that fell short come first, and those that never fell due last. */
  all(): RuleAccount[] {
    const rank = ({ broken, late, absent, unproven, reduced, full, checked }: RuleAccount): number =>
      [broken.length, late.length, absent, unproven, reduced, full + checked, 1].findIndex((count) => count > 0)
    for (const [item, checks] of this.#checks.all()) Object.assign(this.#account(item), checks)
    return [...this.#accounts.values()]
      .filter(({ item }) => !this.#additions.has(item))
      .map((account) => ({ ...account, late: distinctFiles(account.late) }))
      .sort((a, b) => rank(a) - rank(b) || a.item.localeCompare(b.item, "en", { numeric: true }))
  }

  #account(item: string): RuleAccount {
    const account = this.#accounts.get(item) ?? neverDue(item)
    this.#accounts.set(item, account)
    return account
  }

  /** Meets every item of a trace, and gives the tokens of those that went. Calls in a row mostly share one bundle. */
  #read(bundle: RecordedBundle): Map<string, number> {
    if (this.#last?.bundle === bundle) return this.#last.tokens
    const tokens = new Map<string, number>()
    for (const { id, decision, cost, gate = "" } of bundle.trace) {
      // Another copy, or the host, sends these.
      if (/^(?:host_|duplicate)/.test(gate)) continue
      const account = this.#account(itemOf(id))
      if (decision === "admitted") tokens.set(account.item, cost)
      if (decision === "admitted" && id.endsWith("#reference")) account.opened ??= false
    }
    this.#last = { bundle, tokens }
    return tokens
  }
}
