import type { Settings } from "../workspace/settings.ts"
import { realPath } from "../workspace/worktree.ts"
import { CONTRACTS, type Contract, type ContractFile, findContract } from "./contracts/files.ts"
import { watchContracts } from "./discover/contracts.ts"
import { watchDiskFacts } from "./discover/disk-facts.ts"
import { Inventory, type InventoryOptions } from "./discover/inventory.ts"
import { findFoldersWithRules } from "./discover/subfolders.ts"
import { foldersAbove } from "./discover/walk.ts"
import { judge } from "./select/judge.ts"
import { narrow, refuseUnusable } from "./select/narrow.ts"
import type { OpenContract, View, World } from "./types.ts"

/** A worktree's rules, for one call after another. */
export interface Catalog {
  /** Reads the files and judges them for this world. Trouble with a file is a problem in the view. Only a broken contract throws. */
  view(world: World): Promise<View>
  /** As `view`, but it also searches the folders that the world has not touched. Too slow for a model call. */
  survey(world: World): Promise<View>
  settings(): Settings
  contracts(): readonly ContractFile[]
  /** Throws a ContractError if the contract cannot be kept. It searches all subfolders, so it is not for every call. */
  open(contract: Contract, hostLoaded: World["hostLoaded"]): Promise<OpenContract>
}

/** Reads nothing until the first view, and holds no watcher, timer or open file. `masked` may name the contracts' folder too. */
export function openCatalog(options: InventoryOptions): Catalog {
  const worktree = realPath(options.worktree)
  const inventory = new Inventory({ ...options, worktree })
  const diskFacts = watchDiskFacts(worktree)

  async function view(world: World, everyFolder = world.bound?.contract.folders): Promise<View> {
    const folders = [...(everyFolder ?? []), ...foldersInReach(world)]
    const reach = { folders, isWhole: everyFolder !== undefined }
    const ruleSet = await inventory.read(reach, world.hostLoaded, world.lastGood)
    return judge(ruleSet, { ...world, ...diskFacts(ruleSet.rules, world) })
  }

  return {
    view: (world) => view(world),
    survey: (world) => view(world, findFoldersWithRules(worktree)),
    settings: () => inventory.settings().settings,
    contracts: options.masked?.includes(CONTRACTS) ? () => [] : watchContracts(worktree),
    async open(contract, hostLoaded) {
      const folders = findFoldersWithRules(worktree)
      refuseUnusable(contract, narrow(await inventory.read({ folders, isWhole: true }, hostLoaded), contract).rules)
      return { ...contract, folders }
    },
  }
}

/** Where a session has found rules, it goes on looking. */
function foldersInReach({ paths, hints, retired, touchedRules, hinted, lastGood }: World): string[] {
  const found = new Set(lastGood?.rules.map(({ base }) => base))
  const all = [paths, hints, retired?.paths, touchedRules, retired?.rules, hinted, found]
  return all.flatMap((names) => [...(names ?? [])].flatMap(foldersAbove))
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
