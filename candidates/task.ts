import { type Matcher, pathMatcher } from "./globs.ts"
import type { Item } from "./item.ts"
import { once, Recent } from "./recent.ts"
import { foldersAbove } from "./subfolders.ts"
import type { View } from "./types.ts"

const matcherOf = once(({ globs, rooted, base }: Item): Matcher => {
  const matches = globs ? pathMatcher(globs, { rooted }) : () => true
  // In a subfolder's rules, people write globs from that folder or from the root.
  const fromRoot = globs?.some((glob) => glob.replace(/^[!./]*/, "").startsWith(base))
  return base ? (path) => path.startsWith(base) && matches(fromRoot ? path : path.slice(base.length)) : matches
})

/** What one growing set of touched paths has reached. Each path meets each item once. */
export class Task {
  /** The subfolders above the paths, each with a final slash and after its parent. */
  readonly folders = new Set<string>()
  readonly touched = new WeakSet<Item>()
  /** The views made for this task since `touched` last grew, by the other facts that they were judged against. */
  readonly views = new Recent<string, View>(8)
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
        this.views.clear()
      }
      this.#compared.set(item, paths.length)
    }
  }
}
