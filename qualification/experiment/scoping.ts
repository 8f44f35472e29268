import { existsSync } from "node:fs"
import { join } from "node:path"
import { openCatalog } from "../../candidates/catalog.ts"
import type { Catalog, View, World } from "../../candidates/types.ts"
import { writeFiles } from "../hosts/home.ts"
import type { Checkout } from "./checkout.ts"

export const LEAD = "build"
export const AGENTS = [LEAD, "general", "explore"]

/** Waybill's own scoping, in which the user's settings and layers have no say. */
export class Scope {
  readonly env: NodeJS.ProcessEnv
  readonly #model: string
  readonly #catalogs = new Map<string, Catalog>()

  /** `config` stands in for the user's config folder, and gets the suite's budget alone. */
  constructor(config: string, model: string, budget: number | undefined, env: NodeJS.ProcessEnv) {
    writeFiles(config, { "waybill/config.json": JSON.stringify({ budget }) })
    this.env = { ...env, XDG_CONFIG_HOME: config }
    this.#model = model
  }

  /** The world of an agent that works in a copy of `checkout`. By default the lead, before it has touched a path. */
  world({ start }: Checkout, given: Partial<World> = {}): World {
    const hostLoaded = [join(start, "AGENTS.md")].filter(existsSync)
    return { paths: new Set(), agent: LEAD, model: this.#model, window: 0, shared: false, hostLoaded, ...given }
  }

  view(worktree: string, checkout: Checkout, given?: Partial<World>): Promise<View> {
    const catalog = this.#catalogs.get(worktree) ?? openCatalog({ worktree, env: this.env })
    this.#catalogs.set(worktree, catalog)
    return catalog.view(this.world(checkout, given))
  }
}
