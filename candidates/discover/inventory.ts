import { isAbsolute, posix } from "node:path"
import { PROJECT_SETTINGS } from "../../workspace/folders.ts"
import { lazy } from "../../workspace/lazy.ts"
import { idOf, memoByKey, once } from "../../workspace/memo.ts"
import type { LoadedSettings } from "../../workspace/settings.ts"
import { watchSettings } from "../../workspace/settings.ts"
import { host } from "../parse/dialects/index.ts"
import { type Item, readItem } from "../parse/item.ts"
import { asLate, type HostFile, watchHostFile } from "../select/duplicates.ts"
import type { Forms } from "../select/forms.ts"
import { findLinks } from "../select/links.ts"
import type { ItemSet } from "../select/view.ts"
import type { HostLoaded, World } from "../types.ts"
import { findSlips } from "./dead-globs.ts"
import { watchIncludes } from "./includes.ts"
import { isMounted } from "./layers.ts"
import { applyOverrides, findIdle } from "./overrides.ts"
import {
  type RuleFolder,
  watchHomeFolders,
  watchLayerFolder,
  watchSourceFolder,
  watchWorktreeFolder,
} from "./rule-folder.ts"
import { MAX_FILES } from "./search.ts"
import { findFoldersWithRules } from "./subfolders.ts"

/** Where to look, beyond the root, the sources and the layers. */
export interface Reach {
  /** Each parent comes before its children. */
  folders: Iterable<string>
  /** Whether those are all the subfolders that hold rules. */
  isWhole?: boolean
}

/** The items of each place that holds rules. */
export type Groups = readonly (readonly Item[])[]

/** Gathers the items that are within reach, with what they include, as the project's settings leave them. */
export class Inventory {
  readonly #worktree: string
  readonly #env: NodeJS.ProcessEnv
  readonly #root: () => RuleFolder
  readonly #subfolders = memoByKey<() => RuleFolder>(MAX_FILES)
  readonly #hostFiles = memoByKey<ReturnType<typeof watchHostFile>>(256)
  readonly #itemSets = memoByKey<() => Promise<ItemSet>>(32)
  readonly #problemsOf = once((item: Item) =>
    [...item.problems, ...(item.gate || item.included ? [] : findSlips(this.#worktree, item))].map((problem) =>
      problem.at(item.name),
    ),
  )
  readonly #mounted = once(({ settings: { layers, sources, home_rules } }: LoadedSettings) => [
    ...layers.filter((layer) => isMounted(layer, this.#worktree)).map((layer) => watchLayerFolder(layer, this.#env)),
    ...(home_rules ? [watchHomeFolders(this.#env)] : []),
    ...sources.map((source) => watchSourceFolder(this.#worktree, source, this.#env)),
  ])
  readonly #withIncludes = once((items: readonly Item[]) => watchIncludes(this.#worktree, items, this.#env))
  readonly #overridden = once(({ settings }: LoadedSettings) =>
    once((item: Item) => applyOverrides(settings.rules, item)),
  )
  readonly #lateFiles = once(({ path, sent, except }: HostLoaded) => asLate(this.#hostFile({ path, sent }), except))

  constructor(worktree: string, env: NodeJS.ProcessEnv) {
    this.#worktree = worktree
    this.#env = env
    this.#root = watchWorktreeFolder(worktree, "", env)
  }

  /** All the items, without counting their tokens. */
  items(loaded: LoadedSettings, reach: Reach): Item[] {
    return this.#join(loaded, this.groups(loaded, reach))
  }

  /** The same set for as long as the same items are in reach. */
  itemSet(
    loaded: LoadedSettings,
    reach: Reach,
    hostLoaded: World["hostLoaded"],
    forms: Forms,
    groups = this.groups(loaded, reach),
  ): Promise<ItemSet> {
    const hostFiles = hostLoaded
      .filter(({ path }) => isAbsolute(path))
      .map((each) => (each.except ? this.#lateFiles(each) : this.#hostFile(each)))
    const key = `${[loaded, ...groups, ...hostFiles].map(idOf)} ${reach.isWhole} ${forms.generation}`
    return this.#itemSets(key, () =>
      lazy(() => this.#gather(loaded, this.#join(loaded, groups), hostFiles, forms, reach.isWhole)),
    )()
  }

  hasRules(folder: string): boolean {
    return this.#subfolder(folder).items.length > 0
  }

  /** Checks every file within reach. */
  groups(loaded: LoadedSettings, { folders }: Reach): Groups {
    const own = new Set(["./"])
    const nested: (readonly Item[])[] = []
    for (const folder of folders) {
      const ruleFolder = own.has(`${posix.dirname(folder)}/`) ? this.#subfolder(folder) : undefined
      if (!ruleFolder || ruleFolder.foreign) continue
      own.add(folder)
      if (ruleFolder.items.length > 0) nested.push(ruleFolder.items)
    }
    // The order in which folders were touched must not decide anything.
    nested.sort((a, b) => ((a[0]?.base ?? "") < (b[0]?.base ?? "") ? -1 : 1))
    const groups = [...this.#mounted(loaded).map((ruleFolder) => ruleFolder().items), this.#root().items, ...nested]
    return groups.map((items) => this.#withIncludes(items)())
  }

  /** A source may lie where rules are found anyway. Then its reading counts. */
  #join(loaded: LoadedSettings, groups: Groups): Item[] {
    const names = new Set<string>()
    return groups
      .flat()
      .filter(({ name }) => !names.has(name) && names.add(name))
      .map(this.#overridden(loaded))
  }

  #hostFile({ path, sent }: HostLoaded): HostFile {
    return this.#hostFiles(path, () => watchHostFile(this.#worktree, path))(sent)
  }

  #subfolder(folder: string): RuleFolder {
    return this.#subfolders(folder, () => watchWorktreeFolder(this.#worktree, folder, this.#env))()
  }

  async #gather(
    loaded: LoadedSettings,
    items: Item[],
    hostFiles: HostFile[],
    forms: Forms,
    isWhole = false,
  ): Promise<ItemSet> {
    const names = new Set(items.map((item) => item.name))
    for (const { name, real } of hostFiles.filter((file) => file.isWhole && !file.isLate)) {
      if (!name || names.has(name)) continue
      names.add(name)
      items.push(readItem({ name, file: real, base: "", layer: null, dialect: host }, "", this.#env))
    }
    const uncounted = await forms.prepare(items)
    const links = findLinks(items)
    const own = items.flatMap(this.#problemsOf)
    const idle = findIdle(this.#worktree, loaded.settings.rules, items, isWhole)
    const hiding = [...new Set([...loaded.hiding, ...(idle.isPinLost ? [PROJECT_SETTINGS] : [])])]
    const problems = [...loaded.problems, ...idle.problems, ...own, ...links.problems, ...uncounted]
    return { items, listings: items.map((item) => forms.listing(item)), links, hostFiles, problems, hiding }
  }
}

/** Every item that a worktree holds, whoever works in it. */
export async function projectItems(worktree: string): Promise<Item[]> {
  const loaded = await watchSettings(worktree, null)()
  return new Inventory(worktree, process.env).items(loaded, { folders: findFoldersWithRules(worktree), isWhole: true })
}
