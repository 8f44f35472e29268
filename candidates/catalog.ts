import { sha256 } from "../workspace/digest.ts"
import { idOf, memoByKey, once } from "../workspace/memo.ts"
import { type LoadedSettings, watchSettings } from "../workspace/settings.ts"
import { readBranch, realPath } from "../workspace/worktree.ts"
import { brief, offer } from "./contracts/briefs.ts"
import { CONTRACTS, type Contract, type ContractFile, findContract, watchContracts } from "./contracts/files.ts"
import { narrow, refuseUnusable } from "./contracts/narrow.ts"
import { Inventory } from "./discover/inventory.ts"
import { Reading } from "./discover/reading.ts"
import { findFoldersWithRules, hasRulesNearby } from "./discover/subfolders.ts"
import { gate } from "./parse/gates.ts"
import type { Item } from "./parse/item.ts"
import { budgetFor } from "./select/budget.ts"
import { ConditionTester } from "./select/conditions.ts"
import { type Facts, watchVerified } from "./select/eligibility.ts"
import { Forms } from "./select/forms.ts"
import { findLinks } from "./select/links.ts"
import { PathMatches } from "./select/path-matches.ts"
import { openTokenCounter } from "./select/token-cache.ts"
import { buildView, type ItemSet } from "./select/view.ts"
import type { Catalog, View, World } from "./types.ts"

/** Within one set of items, two views with the same gates are the same view. */
function fingerprint({ candidates, budget, branch }: View): string {
  const gates = candidates.map((each) => each.scope_reason || each.freshness_reason || each.authority_reason)
  return sha256([budget, branch, ...gates].join("\0"))
}

const watchList = once(({ items }: ItemSet) => ({
  verified: items.filter((item) => item.verified),
  conditional: items.filter((item) => item.conditions && !item.gate),
  unread: items.filter((item) => item.waitsForOpen),
  deadlines: items.flatMap((item) => item.expires ?? []),
}))

const NO_CONTRACTS: readonly ContractFile[] = []
const offerOf = once(offer)
const briefsOf = once((contract: Contract) => ({ direct: brief(contract, true), below: brief(contract, false) }))

export interface CatalogOptions {
  worktree: string
  env?: NodeJS.ProcessEnv
  /** The items that are left out, and `.waybill/contracts` to offer no contract. */
  masked?: readonly string[]
  /** Sizes may be guesses while all that is due is sure to fit, which spares a call the wait for the tokenizer. */
  mayGuess?: boolean
}

/** Reads nothing until the first view, and holds no watcher, timer or open file. */
export function openCatalog(options: CatalogOptions): Catalog {
  const [worktree, env] = [realPath(options.worktree), options.env ?? process.env]
  const settingsNow = watchSettings(worktree, env)
  const masked = new Set(options.masked)
  const contracts = masked.has(CONTRACTS) ? () => NO_CONTRACTS : watchContracts(worktree)
  const unmasked = once((all: ItemSet): ItemSet => {
    if (masked.size === 0) return all
    const items = all.items.map((item) => (masked.has(item.name) ? { ...item, gate: gate("masked") } : item))
    return { ...all, items, links: findLinks(items) }
  })
  const forms = new Forms(openTokenCounter(env), options.mayGuess)
  const inventory = new Inventory(worktree, env)
  const verification = once((item: Item) => watchVerified(worktree, item))
  const matchesOf = once((_: World["paths"]) => new PathMatches())
  const testerOf = once((_: World["paths"]) => new ConditionTester(worktree))
  const views = memoByKey<View>(12)
  const readings = new WeakMap<World["paths"], Reading>()
  const sized = new WeakSet<View>()
  const narrowed = once((whole: ItemSet) =>
    once(async (contract: Contract) => {
      const itemSet = narrow(whole, contract)
      await forms.prepare(itemSet.items)
      return itemSet
    }),
  )

  let isNested: boolean | undefined
  const hasNestedRules = (): boolean => {
    isNested ??= hasRulesNearby(worktree)
    return isNested
  }

  async function readAndJudge(world: World, moreFolders?: readonly string[], mayCount = true): Promise<View> {
    const loaded = await settingsNow()
    const matches = matchesOf(world.paths)
    matches.follow(world.paths)
    const folders = moreFolders ? new Set([...moreFolders, ...matches.folders]) : matches.folders
    const reach = { folders, isWhole: moreFolders !== undefined }
    const last = world.isQuiet ? readings.get(world.paths) : undefined
    const reading = last?.holds(loaded, folders) ? last : new Reading(inventory, loaded, reach)
    readings.set(world.paths, reading)
    const whole = await inventory.itemSet(loaded, reach, world.hostLoaded, forms, reading.groups)
    const itemSet = world.bound ? await narrowed(unmasked(whole))(world.bound.contract) : unmasked(whole)
    const view = judgeItems(world, loaded, itemSet)
    const isStale = !reading.vouchFor(view, itemSet.items) && reading === last
    if (isStale) return readAndJudge({ ...world, isQuiet: false }, moreFolders)
    const due = mayCount && !sized.has(view) ? itemSet.items.filter(({ name }) => !view.gates.has(name)) : []
    if (forms.needsCount(due, view.budget)) return readAndJudge(world, moreFolders, false)
    if (mayCount) sized.add(view)
    return view
  }

  function judgeItems(world: World, { settings }: LoadedSettings, itemSet: ItemSet): View {
    const matches = matchesOf(world.paths)
    matches.match(itemSet.items)

    const { verified, conditional, unread, deadlines } = watchList(itemSet)
    const { agent, model, shared, opened } = world
    const [branch, now, budget] = [world.branch ?? readBranch(worktree), Date.now(), budgetFor(settings, world.window)]
    const changed = verified.map((item) => verification(item)())
    const expired = deadlines.filter((deadline) => deadline <= now).length
    const unmet = new Map(conditional.map((item) => [item, testerOf(world.paths).unmet(item, world)]))
    const read = opened && unread.map(({ base }) => opened.has(base))

    // Most calls repeat the facts of an earlier one, and are not judged again.
    return matches.views(
      JSON.stringify([
        idOf(itemSet),
        agent,
        model,
        shared,
        branch,
        budget,
        expired,
        changed,
        [...unmet.values()],
        read,
      ]),
      () => {
        const unverified = new Map(verified.flatMap((item, at) => (changed[at] ? [[item, changed[at]]] : [])))
        const facts: Facts = {
          agent,
          model,
          shared,
          branch,
          now,
          settings,
          touched: matches.touched,
          unverified,
          unmet,
          opened,
        }
        const view = buildView(itemSet, facts, budget, forms)
        // Without an opening that announces supplements, a subfolder's first rule would cost the session its cache.
        view.mayGrow ||= view.gates.size === itemSet.items.length && hasNestedRules()
        return views(`${idOf(itemSet)} ${fingerprint(view)}`, () => view)
      },
    )
  }

  let queue: Promise<unknown> = Promise.resolve()
  // One at a time, so that calls which arrive together share one count of the tokens.
  function view(world: World, moreFolders = world.bound?.contract.folders): Promise<View> {
    const judged = queue.then(() => readAndJudge(world, moreFolders))
    queue = judged.then(Boolean, Boolean)
    return judged
  }

  return {
    view: (world) => view(world),
    survey: (world) => view(world, findFoldersWithRules(worktree)),
    settings: async () => (await settingsNow()).settings,
    contracts,
    contractTexts({ bound, isChild }) {
      if (bound) return briefsOf(bound.contract)[bound.isDirect ? "direct" : "below"]
      return isChild ? [] : offerOf(contracts())
    },
    async open(terms, hostLoaded) {
      const contract = { ...terms, folders: findFoldersWithRules(worktree) }
      const whole = await inventory.itemSet(
        await settingsNow(),
        { folders: new Set(contract.folders), isWhole: true },
        hostLoaded,
        forms,
      )
      refuseUnusable(contract, (await narrowed(whole)(contract)).items)
      return contract
    },
  }
}

/** The world of a lead agent that has touched nothing yet. */
export function firstWorld(given: Partial<World> = {}): World {
  return { paths: new Set(), agent: "build", model: "", window: 0, shared: false, hostLoaded: [], ...given }
}

/** The same world, for a sub-agent that is delegated to under the contract of this name. */
export async function underContract(catalog: Catalog, world: World, name: string): Promise<World> {
  const contract = await catalog.open(findContract(catalog.contracts(), name), world.hostLoaded)
  return { ...world, isChild: true, bound: { contract, isDirect: true } }
}
