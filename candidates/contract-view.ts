import { type Contract, ContractError, itemMatcher } from "./contracts.ts"
import { host } from "./dialects/index.ts"
import { oneLine } from "./fault.ts"
import { Forms } from "./forms.ts"
import { type Item, idle, isRequired } from "./item.ts"
import { type Facts, watchVerified } from "./judge.ts"
import { Library } from "./library.ts"
import { findLinks, groupOf } from "./links.ts"
import { idOf, once } from "./recent.ts"
import { type LoadedSettings, watchSettings } from "./settings.ts"
import { findMarkedFolders } from "./subfolders.ts"
import { Task } from "./task.ts"
import { openTokenCounter } from "./tokens.ts"
import type { Problem, View, World } from "./types.ts"
import { buildView, type Stock } from "./view.ts"

/** What a child under one contract may be given. */
interface Share {
  stock: Stock
  received: ReadonlySet<Item>
}

/**
 * Narrows a call's view to what a contract gives. `whole` is the view without the contract, which supplies the budget
 * and the branch. Throws a ContractError if the items have changed so that the contract cannot be kept.
 */
export type Narrow = (world: World, whole: View) => Promise<View>

/** Sets contracts against a worktree's items. */
export class ContractCatalog {
  readonly #worktree: string
  readonly #settings: () => Promise<LoadedSettings>
  readonly #forms: Forms
  readonly #library: Library
  readonly #verification = once((item: Item) => watchVerified(this.#worktree, item))
  readonly #shares = once((stock: Stock) => once((contract: Contract) => this.#share(stock, contract)))

  constructor(worktree: string, env: NodeJS.ProcessEnv = process.env) {
    this.#worktree = worktree
    this.#settings = watchSettings(worktree, env)
    this.#forms = new Forms(openTokenCounter(env))
    this.#library = new Library(worktree, env, this.#forms)
  }

  /** Throws a ContractError if the contract cannot be kept. It searches all subfolders, so it is not for every call. */
  async open(contract: Contract, hostLoaded: readonly string[]): Promise<Narrow> {
    const marked = findMarkedFolders(this.#worktree)
    const shareOf = async (files: readonly string[]): Promise<Share> =>
      this.#shares(await this.#library.stock(await this.#settings(), new Set(marked), files))(contract)
    refuseStrangers(contract, (await shareOf(hostLoaded)).stock.items)

    const taskOf = once((_: World["paths"]) => new Task())
    return async ({ paths, agent, model, shared, hostLoaded }, whole) => {
      const { stock, received } = await shareOf(hostLoaded)
      const task = taskOf(paths)
      task.follow(paths)
      task.match(stock.items)
      const now = Date.now()
      const unverified = new Map<Item, string>()
      let expired = 0
      for (const item of stock.items) {
        const changed = item.verified && this.#verification(item)()
        if (changed) unverified.set(item, changed)
        if (item.expires !== undefined && item.expires <= now) expired++
      }
      const key = [idOf(stock), idOf(whole), agent, model, shared, expired, [...unverified.keys()].map(idOf)]
      return task.views.get(JSON.stringify(key), () => {
        // What a contract hands over need not wait for the child to touch a path.
        const touched = { has: (item: Item): boolean => received.has(item) || task.touched.has(item) }
        const { branch, settings, budget } = whole
        const facts: Facts = { agent, model, shared, branch, now, settings, touched, unverified }
        const view = buildView(stock, facts, budget, this.#forms)
        return { ...view, problems: [...view.problems, ...outOfScope(view, received)] }
      })
    }
  }

  async #share(stock: Stock, contract: Contract): Promise<Share> {
    const [isWithheld, isReceived] = [itemMatcher(contract.withholds), itemMatcher(contract.receives)]
    const wanted = new Set(stock.items.filter(({ name }) => isReceived(name) && !isWithheld(name)))
    const due = withCompanions([...stock.items.filter(isRequired), ...wanted], stock)
    const clash = stock.items.find((item) => isWithheld(item.name) && (due.has(item) || isSentByHost(item, stock)))
    if (clash) {
      const why = isRequired(clash)
        ? "is required"
        : due.has(clash)
          ? "another of its items needs"
          : "OpenCode itself sends"
      throw new ContractError(`${contract.path} withholds ${clash.name}, which ${why}. Take it out of \`withholds\`.`)
    }
    const received = new Set<Item>()
    const items = stock.items.map((item): Item => {
      if (wanted.has(item) && item.dialect !== host) {
        const handed = handOver(item)
        received.add(handed)
        return handed
      }
      if (due.has(item) || item.gate) return item
      const reason = isWithheld(item.name) ? "withholds it" : "does not name it in `receives`"
      return { ...item, gate: idle(`contract: ${contract.name} ${reason}`) }
    })
    await this.#forms.prepare(items)
    return { stock: { ...stock, items, links: findLinks(items) }, received }
  }
}

/** A constraint that silently lost its place to the budget would be a broken contract, so each is required. */
function handOver(item: Item): Item {
  const activation = item.activation === "on-request" ? "always" : item.activation
  return { ...item, activation, requirement: isRequired(item) ? item.requirement : "REQUIRED" }
}

/** These items, with all that they depend on and the other members of their groups. */
function withCompanions(items: readonly Item[], { items: all, links }: Stock): Set<Item> {
  const due = new Set(items)
  const groups = new Set<string>()
  for (const item of due) {
    for (const needed of links.dependencies.get(item) ?? []) due.add(needed)
    const group = groupOf(item)
    if (!group || groups.has(group)) continue
    groups.add(group)
    for (const member of all) if (groupOf(member) === group) due.add(member)
  }
  return due
}

function isSentByHost({ name }: Item, { hostFiles }: Stock): boolean {
  return hostFiles.some((file) => file.name === name)
}

/** A mistyped name would leave the child without a constraint. */
function refuseStrangers({ path, receives }: Contract, items: readonly Item[]): void {
  for (const pattern of receives.filter((each) => !/^!|\*/.test(each))) {
    const matches = itemMatcher([pattern])
    if (items.some(({ name }) => matches(name))) continue
    throw new ContractError(
      `${path} receives "${oneLine(pattern, 200)}", which is no item. \`waybill list\` has their names.`,
    )
  }
}

function outOfScope({ candidates }: View, received: ReadonlySet<Item>): Problem[] {
  const names = new Set([...received].map(({ name }) => name))
  return candidates
    .filter(
      ({ source_ref, scope_reason }) => names.has(source_ref) && /^(?:agents|models|branches):/.test(scope_reason),
    )
    .map(({ source_ref, scope_reason }) => ({
      path: source_ref,
      message: `A contract names it, but it stays out (${scope_reason}).`,
    }))
}
