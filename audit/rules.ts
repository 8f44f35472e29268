// The account by rule: in how many calls each item was due, and what the model had of it.

import { distinctFiles, itemOf } from "../records/format.ts"
import type { RecordedBundle, Touch } from "../records/types.ts"
import type { CallDetail } from "./call-detail.ts"
import { type CheckAccount, CheckAccounts, neverChecked } from "./checks.ts"
import { type ComparedCall, MoneyAccount } from "./cost/money.ts"
import { type Had, hadIn } from "./had.ts"

export interface RuleAccount extends Record<Had, number>, CheckAccount {
  item: string
  /** Only in an audit of exports. */
  repository?: string
  /** The files that a call changed while it lacked the rule. A name that was pruned is empty. */
  late: string[]
  /** How many calls it stopped, and how many changed a file that it is for by its paths. */
  stopped: number
  wroteUnder: number
  /** How often each kind of touch made it due, with the first file that did. */
  dueBy: { how: Touch; times: number; file: string }[]
  /** Only for one that went as a reference: whether the agent ever read its file. */
  opened?: boolean
  /** The code of the gate that last kept it out, or `dead_glob`. `line` is where its file is at fault. */
  gate?: string
  line?: number
  /** An estimate, over all calls. */
  tokens: number
  /** In dollars, where the host has prices. */
  cost?: number
}

export function neverDue(item: string): RuleAccount {
  const counts = { full: 0, reduced: 0, absent: 0, unproven: 0, stopped: 0, wroteUnder: 0, tokens: 0 }
  return { item, ...counts, late: [], dueBy: [], ...neverChecked() }
}

export function wasDue({
  full,
  reduced,
  absent,
  unproven,
  late,
  stopped,
  checked,
  unchecked,
  refused,
}: RuleAccount): boolean {
  return full + reduced + absent + unproven + late.length + stopped + checked + unchecked + refused > 0
}

/** Under these gates a rule's text is sent by the host, by a copy or by what it includes. */
export const goesAnotherWay = (gate = ""): boolean => /^(?:host_|duplicate|only_includes)/.test(gate)

/** Takes each session's calls in order. */
export class RuleAccounts {
  readonly spent = new MoneyAccount()
  readonly #accounts = new Map<string, RuleAccount>()
  readonly #additions = new Set<string>()
  readonly #checks = new CheckAccounts()
  #lastTrace: CallDetail["trace"]

  add(receipt: ComparedCall, detail: CallDetail): void {
    const {
      verdict,
      items,
      itemTokens = [],
      lost,
      additions = [],
      references = [],
      opened = [],
      wroteUnder = [],
    } = receipt
    this.#checks.add(receipt, detail)
    if (detail.trace) this.#meet(detail.trace)
    const [cost, had] = [this.spent.add(receipt), hadIn(receipt)]
    for (const item of additions) this.#additions.add(item)
    for (const [item, state] of had) this.of(item)[state]++
    for (const [at, tokens] of had.size > 0 ? itemTokens.entries() : []) {
      const account = this.of(items[at] ?? "")
      account.tokens += tokens
      if (cost !== undefined) account.cost = (account.cost ?? 0) + (cost * tokens) / receipt.tokens
    }
    // What could not be read at all is named by an id.
    for (const name of verdict === "refused" ? lost : []) this.of(name.replace(/#(?:full|reference)$/, "")).stopped++
    for (const item of references) this.of(item).opened ??= false
    for (const item of opened) this.of(item).opened = true
    for (const item of wroteUnder) this.of(item).wroteUnder++
    for (const { item, files } of detail.late) for (const file of files) this.of(item).late.push(file)
    for (const { items, how, files } of detail.brought) for (const item of items) this.#countCause(item, how, files[0])
  }

  /** Those that fell short come first, and those that never fell due last. */
  all(): RuleAccount[] {
    const rank = ({ stopped, broken, late, absent, unproven, reduced, full, checked }: RuleAccount): number =>
      [stopped, broken.length, late.length, absent, unproven, reduced, full + checked, 1].findIndex(
        (count) => count > 0,
      )
    for (const [item, checks] of this.#checks.all()) Object.assign(this.of(item), checks)
    return [...this.#accounts.values()]
      .filter(({ item }) => !this.#additions.has(item))
      .map((account) => ({ ...account, late: distinctFiles(account.late) }))
      .sort((a, b) => rank(a) - rank(b) || b.tokens - a.tokens || a.item.localeCompare(b.item, "en", { numeric: true }))
  }

  of(item: string): RuleAccount {
    const account = this.#accounts.get(item) ?? neverDue(item)
    this.#accounts.set(item, account)
    return account
  }

  #countCause(item: string, how: Touch, file = ""): void {
    const { dueBy } = this.of(item)
    const known = dueBy.find((each) => each.how === how)
    if (known) known.times++
    else dueBy.push({ how, times: 1, file })
  }

  /** Calls in a row mostly share one trace. */
  #meet(trace: RecordedBundle["trace"]): void {
    if (trace === this.#lastTrace) return
    this.#lastTrace = trace
    for (const { id, gate } of trace) if (!goesAnotherWay(gate)) this.of(itemOf(id)).gate = gate
  }
}
