import type { Problem } from "../workspace/problem.ts"
import { type Settings, watchSettings } from "../workspace/settings.ts"
import type { Contract } from "./contracts/files.ts"
import { narrow, refuseUnusable } from "./contracts/narrow.ts"
import { Inventory } from "./discover/inventory.ts"
import { foldersWithRulesAmong } from "./discover/subfolders.ts"
import { gate } from "./parse/gates.ts"
import { type Item, isRequired } from "./parse/item.ts"
import { budgetFor } from "./select/budget.ts"
import { type Facts, watchVerified } from "./select/eligibility.ts"
import { Forms } from "./select/forms.ts"
import { openTokenCounter } from "./select/token-cache.ts"
import { buildView, type ItemSet } from "./select/view.ts"
import type { Listing, View } from "./types.ts"

export type Caller = Pick<Facts, "agent" | "model" | "branch">

/** A project's items as its whole team has them: no user's settings, layers or home folder play a part. */
export interface Inspection {
  items: readonly Item[]
  listing(item: Item): Listing
  problems: readonly Problem[]
  settings: Settings
  budget: number
  /** For each item whose verified files have changed, the first of them. */
  unverified: ReadonlyMap<Item, string>
  /** The items that name another or are named by one. */
  linked: ReadonlySet<Item>
  /** The view of a call in which just these items' paths are touched. It costs no more for the items that are left out. */
  view(due: readonly Item[], caller: Caller): View
  /** The view of a contract's child that has touched these items' paths. Throws a ContractError if the contract cannot be kept. */
  viewUnder(contract: Contract, due: readonly Item[], caller: Caller): Promise<View>
}

/** `files` are the project's, by which its subfolders' rules are found. */
export async function inspect(worktree: string, files: readonly string[], window: number): Promise<Inspection> {
  const loaded = await watchSettings(worktree, null)()
  const forms = new Forms(openTokenCounter())
  const reach = { folders: foldersWithRulesAmong(files), isWhole: true }
  const whole = await new Inventory(worktree, process.env).itemSet(
    loaded,
    reach,
    [{ path: `${worktree}/AGENTS.md` }],
    forms,
  )
  const { items, links, problems } = whole
  const { settings } = loaded
  const budget = budgetFor(settings, window)
  const unverified = new Map(
    items.flatMap((item) => {
      const changed = item.verified && watchVerified(worktree, item)()
      return changed ? [[item, changed] as const] : []
    }),
  )
  const linked = new Set(
    [...links.dependencies, ...links.supersedes].flat(2).concat(items.filter(({ group }) => group)),
  )
  // A session may meet any condition, which matters only where that could stop it.
  const unmet = new Map(
    items.filter((item) => item.conditions && !isRequired(item)).map((item) => [item, [gate("keywords", "")]]),
  )

  function judge(itemSet: ItemSet, due: ReadonlySet<Item>, caller: Caller): View {
    const touched = { get: (item: Item) => (due.has(item) ? 0 : undefined) }
    // Each user names their own audience.
    const facts = {
      ...caller,
      shared: false,
      now: Date.now(),
      settings: { ...settings, audience: settings.audience ?? [] },
      touched,
      // OpenCode may leave a subfolder's AGENTS.md out, and then it is ours to send.
      opened: new Set(Array.from(due, (item) => (isRequired(item) ? item.base : ""))),
      unverified,
      unmet,
    }
    return buildView({ ...itemSet, problems: [], hiding: [] }, facts, budget, forms)
  }

  return {
    items,
    listing: forms.listing,
    problems,
    settings,
    budget,
    unverified,
    linked,
    view: (due, caller) => judge({ ...whole, items: [...new Set([...due, ...linked])] }, new Set(due), caller),
    async viewUnder(contract, due, caller) {
      const narrowed = narrow(whole, contract)
      refuseUnusable(contract, narrowed.items)
      await forms.prepare(narrowed.items)
      return judge(narrowed, new Set(due), caller)
    },
  }
}
