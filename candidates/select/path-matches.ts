import { folderMatcher, type Matcher, pathMatcher } from "../../workspace/globs.ts"
import { memoByKey, once } from "../../workspace/memo.ts"
import { foldersAbove } from "../discover/subfolders.ts"
import type { Item } from "../parse/item.ts"
import type { View } from "../types.ts"

/** Whether a path brings an item into scope. A folder's path ends with a slash. */
export const matcherOf = once(({ globs, rooted, base }: Item): Matcher => {
  const [isFile, isFolder] = globs ? [pathMatcher(globs, { rooted }), folderMatcher(globs, { rooted })] : []
  const matches: Matcher = (path) => (path.endsWith("/") ? isFolder : isFile)?.(path) ?? true
  // In a subfolder's rules, people write globs from that folder or from the root.
  const fromRoot = globs?.some((glob) => glob.replace(/^[!./]*/, "").startsWith(base))
  return base ? (path) => path.startsWith(base) && matches(fromRoot ? path : path.slice(base.length)) : matches
})

/** What one growing set of touched paths has reached. Each path meets each item once. */
export class PathMatches {
  /** The subfolders above the paths, each with a final slash and after its parent. */
  readonly folders = new Set<string>()
  readonly touched = new WeakSet<Item>()
  /** The views made for these paths since `touched` last grew, by the other facts that they were judged against. */
  views = memoByKey<View>(8)
  readonly #paths: string[] = []
  readonly #compared = new WeakMap<Item, number>()
  #last: { items: readonly Item[]; paths: number } | undefined

  follow(paths: ReadonlySet<string>): void {
    if (paths.size === this.#paths.length) return
    for (const path of [...paths].slice(this.#paths.length)) {
      this.#paths.push(path)
      for (const folder of foldersAbove(path)) this.folders.add(folder)
    }
  }

  match(items: readonly Item[]): void {
    const paths = this.#paths
    if (paths.length === 0 || (this.#last?.items === items && this.#last.paths === paths.length)) return
    this.#last = { items, paths: paths.length }
    for (const item of items) {
      if (item.gate || !(item.globs || item.base) || this.touched.has(item)) continue
      if (paths.slice(this.#compared.get(item)).some(matcherOf(item))) {
        this.touched.add(item)
        this.views = memoByKey(8)
      }
      this.#compared.set(item, paths.length)
    }
  }
}
