import { isAbsolute, posix } from "node:path"
import { lazy } from "../../workspace/lazy.ts"
import { idOf, memoByKey, once } from "../../workspace/memo.ts"
import type { LoadedSettings } from "../../workspace/settings.ts"
import { host } from "../parse/dialects/index.ts"
import { type Item, readItem } from "../parse/item.ts"
import { type HostFile, watchHostFile } from "../select/duplicates.ts"
import type { Forms } from "../select/forms.ts"
import { findLinks } from "../select/links.ts"
import type { ItemSet } from "../select/view.ts"
import type { World } from "../types.ts"
import { findSlips } from "./dead-globs.ts"
import { isMounted } from "./layers.ts"
import { type RuleFolder, watchLayerFolder, watchWorktreeFolder } from "./rule-folder.ts"
import { MAX_FILES } from "./search.ts"

/** Gathers the items of the root, of the given subfolders and of the mounted layers. */
export class Inventory {
  readonly #worktree: string
  readonly #env: NodeJS.ProcessEnv
  readonly #forms: Forms
  readonly #root: () => RuleFolder
  readonly #subfolders = memoByKey<() => RuleFolder>(MAX_FILES)
  readonly #hostFiles = memoByKey<ReturnType<typeof watchHostFile>>(256)
  readonly #itemSets = memoByKey<() => Promise<ItemSet>>(64)
  readonly #listingOf = once((item: Item) => this.#forms.listing(item))
  readonly #problemsOf = once((item: Item) =>
    [...item.problems, ...findSlips(this.#worktree, item)].map((problem) => problem.at(item.name)),
  )
  readonly #layers = once(({ settings }: LoadedSettings) =>
    settings.layers
      .filter((layer) => isMounted(layer, this.#worktree))
      .map((layer) => watchLayerFolder(layer, this.#env)),
  )

  constructor(worktree: string, env: NodeJS.ProcessEnv, forms: Forms) {
    this.#worktree = worktree
    this.#env = env
    this.#forms = forms
    this.#root = watchWorktreeFolder(worktree, "", env)
  }

  /** The same set for as long as the same items are in reach. `folders` has each parent before its children. */
  itemSet(loaded: LoadedSettings, folders: Iterable<string>, hostLoaded: World["hostLoaded"]): Promise<ItemSet> {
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
    const groups = [...this.#layers(loaded).map((ruleFolder) => ruleFolder().items), this.#root().items, ...nested]
    const hostFiles = hostLoaded
      .filter(({ path }) => isAbsolute(path))
      .map(({ path, sent }) => this.#hostFiles(path, () => watchHostFile(this.#worktree, path))(sent))
    const key = [loaded, ...groups, ...hostFiles].map(idOf).join()
    return this.#itemSets(`${key} ${this.#forms.failures}`, () =>
      lazy(() => this.#gather(loaded, groups.flat(), hostFiles)),
    )()
  }

  #subfolder(folder: string): RuleFolder {
    return this.#subfolders(folder, () => watchWorktreeFolder(this.#worktree, folder, this.#env))()
  }

  async #gather(loaded: LoadedSettings, items: Item[], hostFiles: HostFile[]): Promise<ItemSet> {
    const names = new Set(items.map((item) => item.name))
    for (const { name, real } of hostFiles.filter(({ isWhole }) => isWhole)) {
      if (!name || names.has(name)) continue
      names.add(name)
      items.push(readItem({ name, file: real, base: "", layer: null, dialect: host }, "", this.#env))
    }
    const uncounted = await this.#forms.prepare(items)
    const links = findLinks(items)
    const own = items.flatMap(this.#problemsOf)
    const problems = [...loaded.problems, ...own, ...links.problems, ...uncounted]
    return { items, listings: items.map(this.#listingOf), links, hostFiles, problems, hiding: loaded.hiding }
  }
}
