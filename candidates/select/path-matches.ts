import { folderMatcher, isNegative, type Matcher, pathMatcher } from "../../workspace/globs.ts"
import { memoByKey, once } from "../../workspace/memo.ts"
import { foldersAbove } from "../discover/walk.ts"
import type { Item } from "../parse/item.ts"
import type { View } from "../types.ts"

/** In a subfolder's rules, people write globs from that folder or from the root. */
export function isWrittenFromRoot({ globs, base }: Item): boolean {
  return globs?.some((glob) => glob.replace(/^[!./]*/, "").startsWith(base)) ?? false
}

/** Globs that mean the same in a rule at the root. They match nothing that the item's own do not. */
export function globsFromRoot(item: Item): readonly string[] | undefined {
  const { globs, rooted, base } = item
  if (!base) return rooted ? globs?.map((glob) => glob.replace(/^(!?)(?=[^/]*\/?$)/, "$1/")) : globs
  const folder = base.replace(/[()[\]{}]/g, "\\$&")
  const moved = (globs ?? []).flatMap((glob) => {
    const [, not, start, rest = ""] = /^(!(?!\())?(\.?\/)?(.*)$/s.exec(glob) ?? []
    const isAtAnyDepth = !rooted && !start && !rest.slice(0, -1).includes("/")
    const inner = rest.startsWith(base) ? rest.slice(base.length) : isAtAnyDepth ? `**/${rest}` : rest
    const isElsewhere = isWrittenFromRoot(item) && !rest.startsWith(base) && !/^\*\*\//.test(inner)
    return isElsewhere ? (not ? glob : []) : `${not ?? ""}${folder}${inner || "**"}`
  })
  return moved.every(isNegative) ? [`${folder}**`, ...moved] : moved
}

/** Whether a path brings an item into scope. A folder's path ends with a slash. */
export const matcherOf = once((item: Item): Matcher => {
  const { rooted, base, impliedGlobs = [] } = item
  const globs = item.globs && [...item.globs, ...impliedGlobs]
  const [isFile, isFolder] = globs ? [pathMatcher(globs, { rooted }), folderMatcher(globs, { rooted })] : []
  const matches: Matcher = (path) => (path.endsWith("/") ? isFolder : isFile)?.(path) ?? true
  const fromRoot = isWrittenFromRoot(item)
  return base ? (path) => path.startsWith(base) && matches(fromRoot ? path : path.slice(base.length)) : matches
})

/** What one growing set of touched paths has reached. Each path meets each item once. */
export class PathMatches {
  /** The subfolders above the paths, each with a final slash and after its parent. */
  readonly folders = new Set<string>()
  /** For each item that a path has matched, the number of the first such path. */
  readonly touched = new WeakMap<Item, number>()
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
    for (const item of items) {
      if (item.gate || !(item.globs || item.base) || this.touched.has(item)) continue
      const from = this.#compared.get(item) ?? 0
      const at = paths.slice(from).findIndex(matcherOf(item))
      if (at >= 0) {
        this.touched.set(item, from + at)
        this.views = memoByKey(8)
      }
      this.#compared.set(item, paths.length)
    }
    this.#last = { items, paths: paths.length }
  }
}
