import type { Rule } from "../../candidates/parse/rule.ts"
import { isWrittenFromRoot } from "../../candidates/parse/scope.ts"
import { expandBraces, isNegative, pathMatcher } from "../../workspace/globs.ts"

const WORD = /[A-Za-z\d]+/g

/** For each choice that a glob offers, the whole words that a path must hold to match it. */
function wordsOf(glob: string): string[][] {
  return (expandBraces(glob.normalize().replace(/, +/g, ",")) ?? [glob]).map((each) => {
    if (each.includes("|") && !each.includes("(")) return []
    const plain = each
      .normalize()
      .toLowerCase()
      .replace(/[@!+]?[{([\\].*[})\]\\][+]?|\\/s, "*")
    return plain.match(/(?<![*?A-Za-z\d])[A-Za-z\d]+(?![*?A-Za-z\d])/g) ?? []
  })
}

/**
 * Matches many rules against many files. A glob is tried only on the files that hold its rarest word, so the work follows
 * the number of matches. Files go by their place in the list.
 */
export class FileMatches {
  readonly #files: readonly string[]
  readonly #byWord = new Map<string, number[]>()
  readonly #byGlob = new Map<string, readonly number[]>()
  readonly #byScope = new Map<string, readonly number[]>()

  constructor(files: readonly string[], rules: readonly Rule[]) {
    this.#files = files
    const globs = rules.flatMap(({ base, globs = [], impliedGlobs = [] }) => [base, ...globs, ...impliedGlobs])
    for (const word of [...new Set(globs)].flatMap(wordsOf).flat()) this.#byWord.set(word, [])
    if (this.#byWord.size === 0) return
    for (const [at, file] of files.entries()) {
      for (const word of file.normalize().toLowerCase().match(WORD) ?? []) {
        const holders = this.#byWord.get(word)
        if (holders && holders.at(-1) !== at) holders.push(at)
      }
    }
  }

  /** The same list for rules of the same scope. */
  of(rule: Rule): readonly number[] {
    const { base, rooted, anyCase, globs = [], impliedGlobs = [] } = rule
    const key = JSON.stringify([base, rooted, anyCase, globs, impliedGlobs])
    const known = this.#byScope.get(key)
    if (known) return known
    const wanted = [...globs.filter((glob) => !isNegative(glob)), ...impliedGlobs]
    const unwanted = globs.filter(isNegative).flatMap((glob) => this.ofGlob(rule, glob.slice(1)))
    const lists = (wanted.length > 0 ? wanted : ["**"]).map((glob) => this.ofGlob(rule, glob))
    const files = lists.length === 1 && unwanted.length === 0 ? (lists[0] ?? []) : this.#union(lists, unwanted)
    this.#byScope.set(key, files)
    return files
  }

  /** Those that one of a rule's globs matches, which must not begin with `!`. */
  ofGlob(rule: Rule, glob: string): readonly number[] {
    const { base, rooted, anyCase } = rule
    const start = base && !isWrittenFromRoot(rule) ? base.length : 0
    const key = JSON.stringify([base, start, rooted, anyCase, glob])
    const known = this.#byGlob.get(key)
    if (known) return known
    const inBase = /[{([]/.test(base) ? [] : (wordsOf(base)[0] ?? [])
    const rarest = wordsOf(glob).map(
      (words) =>
        [...words, ...inBase]
          .flatMap((word) => (this.#byWord.get(word) ? [this.#byWord.get(word) ?? []] : []))
          .sort((a, b) => a.length - b.length)[0],
    )
    const tried = rarest.includes(undefined) ? Array.from(this.#files.keys()) : this.#union(rarest as number[][], [])
    const matches = pathMatcher([glob], { rooted, anyCase })
    const files = tried.filter((at) => {
      const file = this.#files[at] ?? ""
      return file.startsWith(base) && matches(file.slice(start))
    })
    this.#byGlob.set(key, files)
    return files
  }

  #union(lists: readonly (readonly number[])[], without: readonly number[]): number[] {
    const isOut = new Uint8Array(this.#files.length)
    for (const at of without) isOut[at] = 1
    const union: number[] = []
    for (const list of lists) {
      for (const at of list) {
        if (!isOut[at]) union.push(at)
        isOut[at] = 1
      }
    }
    return union
  }
}
