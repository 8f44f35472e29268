import { join } from "node:path"
import { type Catalog, firstWorld, openCatalog } from "../../candidates/catalog.ts"
import { budgetFor } from "../../candidates/select/budget.ts"
import type { View, World } from "../../candidates/types.ts"
import { writeFiles } from "../../qualification/hosts/home.ts"
import { memoByKey } from "../../workspace/memo.ts"
import type { Checkout } from "./checkout.ts"

/** A budget to which nothing loses. */
export const BOUNDLESS = 100_000_000

/** Writes a config folder that stands in for the user's, whose own settings and layers have no say. */
export function writeSettings(folder: string, settings: object): void {
  writeFiles(folder, { "waybill/config.json": JSON.stringify({ ...settings, home_rules: false }) })
}

/** Waybill's own scoping, for what must be known before a run. */
export class Scope {
  readonly #env: NodeJS.ProcessEnv
  readonly #model: string
  readonly #budget: number
  readonly #catalogs = memoByKey<Catalog>(256)

  /** `config` is a free folder. `budget` is the suite's. */
  constructor(config: string, model: string, budget: number | undefined, env: NodeJS.ProcessEnv) {
    writeSettings(config, { budget: BOUNDLESS })
    this.#env = { ...env, XDG_CONFIG_HOME: config }
    this.#model = model
    this.#budget = budget ?? budgetFor({ budget: null, budgetFromUser: false }, 0)
  }

  /** The world of an agent that works in a copy of `checkout`. By default it has touched no path. */
  world({ start, hostRules }: Checkout, given: Partial<World> = {}): World {
    const hostLoaded = hostRules
      .filter(({ name }) => name === "AGENTS.md")
      .map(({ name }) => ({ path: join(start, name) }))
    return firstWorld({ model: this.#model, hostLoaded, ...given })
  }

  async view(checkout: Checkout, given?: Partial<World>, masked: readonly string[] = []): Promise<View> {
    const view = await this.catalog(checkout.project, masked).view(this.world(checkout, given))
    // A repository's own budget comes before the suite's.
    return view.budget < BOUNDLESS ? view : { ...view, budget: this.#budget }
  }

  catalog(worktree: string, masked: readonly string[] = []): Catalog {
    return this.#catalogs([worktree, ...masked].join("\0"), () => openCatalog({ worktree, env: this.#env, masked }))
  }
}
