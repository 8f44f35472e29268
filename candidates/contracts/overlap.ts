import { join } from "node:path"
import { isFolder } from "../../workspace/disk.ts"
import { expandBraces, isNegative } from "../../workspace/globs.ts"

/** A pattern as its parts, in which the only wildcards left are `**`, `*` and `?`. */
type Parts = readonly string[]

/**
 * The pairs of patterns, one from each list of `writes`, that could match the same file, whether it exists yet or not.
 * Where that cannot be told, they count as overlapping.
 */
export function findOverlaps(worktree: string, a: readonly string[], b: readonly string[]): [string, string][] {
  const isFolderHere = (path: string): boolean => isFolder(join(worktree, path))
  const read = (glob: string): Parts[] => expand(glob).map((choice) => toParts(choice, isFolderHere))
  const exceptions = [...a, ...b].filter(isNegative).flatMap((glob) => {
    // An exception that would have to be simplified is ignored: simplifying widens it, which could hide an overlap.
    return /[[(]|\.\./.test(glob) || !choicesOf(glob) ? [] : read(glob.slice(1))
  })
  const allowed = (globs: readonly string[]): [string, Parts[]][] => {
    const given = globs.filter((glob) => !isNegative(glob))
    return (given.length === 0 && globs.length > 0 ? ["**"] : given).map((glob) => [glob, read(glob)])
  }
  const isExcepted = (parts: Parts): boolean => exceptions.some((exception) => covers(exception, parts))
  const theirs = allowed(b)
  return allowed(a).flatMap(([first, xs]) =>
    theirs
      .filter(([, ys]) => xs.some((x) => ys.some((y) => meet(x, y) && !isExcepted(x) && !isExcepted(y))))
      .map(([second]): [string, string] => [first, second]),
  )
}

function expand(glob: string): string[] {
  return choicesOf(glob) ?? [glob.replace(/[^/]*\{.*/, "**")]
}

function choicesOf(glob: string): string[] | undefined {
  return expandBraces(glob.replace(/, +/g, ",").replace(/\{[^{},]*\}/g, "[range]"))
}

function toParts(glob: string, isFolder: (path: string) => boolean): Parts {
  const path = glob.replace(/\\(?![()[\]{}])/g, "/").replace(/^\.?\/+|^\.$/, "")
  const parts = path.normalize().toLowerCase().split("/").filter(Boolean)
  const group = parts.findIndex((part) => /[@!+*?]\(|\|/.test(part))
  const last = parts.at(-1) ?? ""
  // A plain name stands for all beneath it too, unless it is plainly a file's.
  const isFile = /[*?]/.test(last) || (/.\.\w+$/.test(last) && !isFolder(path))
  const simple = parts.map((part) => (part === "**" ? part : part.replace(/\\?\[.*\]/g, "*").replaceAll("\\", "")))
  if (group >= 0) return [...simple.slice(0, group), "**"]
  return isFile && !path.endsWith("/") ? simple : [...simple, "**"]
}

function meet(a: Parts, b: Parts): boolean {
  const letters = (x: string, y: string): boolean => x === y || x === "?" || y === "?"
  return intersect(a, b, "**", (x, y) => intersect([...x], [...y], "*", letters))
}

/** Whether two sequences can spell the same thing, when `any` stands for a run of any length. */
function intersect(a: Parts, b: Parts, any: string, agree: (x: string, y: string) => boolean): boolean {
  const width = b.length + 1
  const reached = new Set([0])
  for (const place of reached) {
    const [x, y] = [a[Math.floor(place / width)], b[place % width]]
    if (x === undefined && y === undefined) return true
    if (x === any || y === any) {
      if (x !== undefined) reached.add(place + width)
      if (y !== undefined) reached.add(place + 1)
    } else if (x !== undefined && y !== undefined && agree(x, y)) reached.add(place + width + 1)
  }
  return false
}

/** Whether all that `parts` matches is sure to be matched by `outer`. */
function covers(outer: Parts, parts: Parts): boolean {
  const [first, ...rest] = outer
  // `*/**` misses a file that `*` alone matches.
  if (rest.join() === "**" && first?.includes("*")) return false
  if (first === "**") return rest.length === 0 || parts.some((_, at) => covers(rest, parts.slice(at)))
  return first === parts[0] && (first === undefined || covers(rest, parts.slice(1)))
}
