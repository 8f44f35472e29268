import { isAbsolute, posix } from "node:path"
import { host } from "./dialects/index.ts"
import type { Forms } from "./forms.ts"
import { type Item, readItem } from "./item.ts"
import { isMounted } from "./layers.ts"
import { findLinks } from "./links.ts"
import { type HostFile, watchHostFile } from "./mirrors.ts"
import { idOf, once, Recent } from "./recent.ts"
import type { LoadedSettings } from "./settings.ts"
import { layerShelf, MAX_FILES, type Shelf, worktreeShelf } from "./shelf.ts"
import type { Stock } from "./view.ts"

/** Gathers the items of the root, of the given subfolders and of the mounted layers. */
export class Library {
  readonly #worktree: string
  readonly #env: NodeJS.ProcessEnv
  readonly #forms: Forms
  readonly #root: () => Shelf
  readonly #subfolders = new Recent<string, () => Shelf>(MAX_FILES)
  readonly #hostFiles = new Recent<string, () => HostFile>(256)
  readonly #stocks = new Recent<string, Promise<Stock>>(64)
  readonly #listingOf = once((item: Item) => this.#forms.listing(item))
  readonly #layers = once(({ settings }: LoadedSettings) =>
    settings.layers.filter((layer) => isMounted(layer, this.#worktree)).map((layer) => layerShelf(layer, this.#env)),
  )

  constructor(worktree: string, env: NodeJS.ProcessEnv, forms: Forms) {
    this.#worktree = worktree
    this.#env = env
    this.#forms = forms
    this.#root = worktreeShelf(worktree, "", env)
  }

  /** The same stock for as long as the same items are in reach. `folders` has each parent before its children. */
  stock(loaded: LoadedSettings, folders: Iterable<string>, hostLoaded: readonly string[]): Promise<Stock> {
    const own = new Set(["./"])
    const nested: (readonly Item[])[] = []
    for (const folder of folders) {
      const shelf = own.has(`${posix.dirname(folder)}/`) ? this.#subfolder(folder) : undefined
      if (!shelf || shelf.foreign) continue
      own.add(folder)
      if (shelf.items.length > 0) nested.push(shelf.items)
    }
    // The order in which folders were touched must not decide anything.
    nested.sort((a, b) => ((a[0]?.base ?? "") < (b[0]?.base ?? "") ? -1 : 1))
    const shelves = [...this.#layers(loaded).map((shelf) => shelf().items), this.#root().items, ...nested]
    const hostFiles = hostLoaded
      .filter(isAbsolute)
      .map((path) => this.#hostFiles.get(path, () => watchHostFile(this.#worktree, path))())
    const key = [loaded, ...shelves, ...hostFiles].map(idOf).join()
    return this.#stocks.get(key, () => this.#gather(loaded, shelves.flat(), hostFiles))
  }

  #subfolder(folder: string): Shelf {
    return this.#subfolders.get(folder, () => worktreeShelf(this.#worktree, folder, this.#env))()
  }

  async #gather(loaded: LoadedSettings, items: Item[], hostFiles: HostFile[]): Promise<Stock> {
    const names = new Set(items.map((item) => item.name))
    for (const { name, real } of hostFiles) {
      if (!name || names.has(name)) continue
      names.add(name)
      items.push(readItem({ name, file: real, base: "", layer: null, dialect: host }, "", this.#env))
    }
    await this.#forms.prepare(items)
    const links = findLinks(items)
    const problems = [
      ...loaded.problems,
      ...items.flatMap((item) => item.fault?.at(item.name) ?? []),
      ...links.problems,
    ]
    return { items, listings: items.map(this.#listingOf), links, hostFiles, problems }
  }
}
