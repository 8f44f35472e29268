import { existsSync } from "node:fs"
import { join } from "node:path"
import { firstWorld, openCatalog, underContract } from "../../candidates/catalog.ts"
import { type Contract, findContract } from "../../candidates/contracts/files.ts"
import { askedContract } from "../../candidates/contracts/request.ts"
import { budgetFor } from "../../candidates/select/budget.ts"
import type { Catalog, View, World } from "../../candidates/types.ts"
import { writeFiles } from "../../qualification/hosts/home.ts"
import { withAdditions } from "../../transport/additions.ts"
import { toOpening } from "../../transport/payload.ts"
import { memoByKey } from "../../workspace/memo.ts"
import type { Checkout } from "./checkout.ts"
import { BOUNDLESS, RUN_SETTINGS } from "./run-settings.ts"

export const LEAD = "build"
export const AGENTS = [LEAD, "general", "explore"]

/** Waybill's own scoping, in which the user's settings and layers have no say. */
export class Scope {
  readonly env: NodeJS.ProcessEnv
  readonly #model: string
  readonly #budget: number
  readonly #catalogs = memoByKey<Catalog>(256)

  /** `config` stands in for the user's config folder. `budget` is the suite's. */
  constructor(config: string, model: string, budget: number | undefined, env: NodeJS.ProcessEnv) {
    writeFiles(config, RUN_SETTINGS)
    this.env = { ...env, XDG_CONFIG_HOME: config }
    this.#model = model
    this.#budget = budget ?? budgetFor({ budget: null, budgetFromUser: false }, 0)
  }

  /** The world of an agent that works in a copy of `checkout`. By default it has touched no path, and is offered no contract. */
  world({ start }: Checkout, given: Partial<World> = {}): World {
    const hostLoaded = [join(start, "AGENTS.md")].filter(existsSync).map((path) => ({ path }))
    return firstWorld({ agent: LEAD, model: this.#model, hostLoaded, isChild: true, ...given })
  }

  /** With `contract`, the view of a sub-agent under the contract of that name. */
  async view(worktree: string, checkout: Checkout, given?: Partial<World>, contract?: string): Promise<View> {
    const view = await this.#view(worktree, checkout, given, contract)
    // A repository's own budget comes before the suite's.
    return view.budget < BOUNDLESS ? view : { ...view, budget: this.#budget }
  }

  async #view(worktree: string, checkout: Checkout, given?: Partial<World>, contract?: string): Promise<View> {
    const [catalog, unbound] = [this.#catalog(worktree), this.world(checkout, given)]
    const world = contract === undefined ? unbound : await underContract(catalog, unbound, contract)
    return withAdditions(await catalog.view(world), catalog, world)
  }

  /** The block that a context folder owes to an agent. `delegation` is a sub-agent's prompt, and absent for the lead. */
  async block(context: string, checkout: Checkout, agent: string, delegation?: string): Promise<string> {
    const contract = askedContract(delegation ?? "", this.#catalog(context).contracts())?.name
    const view = await this.#view(context, checkout, { agent, isChild: delegation !== undefined }, contract)
    return toOpening(view).bundle.block
  }

  contracts(worktree: string): Contract[] {
    const files = this.#catalog(worktree).contracts()
    return files.map(({ name }) => findContract(files, name))
  }

  #catalog(worktree: string): Catalog {
    return this.#catalogs(worktree, () => openCatalog({ worktree, env: this.env }))
  }
}
