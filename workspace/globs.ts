import braces from "braces"
import picomatch from "picomatch"

const MOST_CHOICES = 64

export type Matcher = (text: string) => boolean

/** Why a pattern cannot be used, as the end of a sentence. */
export function globProblem(glob: string): string | undefined {
  const count = (pattern: RegExp, text = glob): number => text.match(pattern)?.length ?? 0
  if (glob.length > 1000) return "is longer than the limit of 1,000 characters. Shorten it"
  if (/^!?[./]*$/.test(glob) && !/^\.?\/?$/.test(glob)) return "names nothing in the worktree. Remove it"
  if (/(?:^!?|[/\\])\.\.(?:[/\\]|$)|^!?(?:~|[a-z]:)[/\\]/i.test(glob))
    return "leaves the worktree. Start it from the root"
  if (count(/\{/g) !== count(/\}/g)) return "has an unmatched brace. Close it"
  if (/^!?["'`“”„‘’«»]|["'`“”‘’«»]$/.test(glob)) return "has an unmatched quote. Close it"
  if (/^\^|\.[*+]\\\.|\\\.\w+\$$/.test(glob)) return "is a regular expression. Write a glob, such as src/**/*.ts"
  if (/;|[^,\s]\s+!?\*|(?:[*/}]|\.[a-z]+)\s.*[*/]/.test(glob)) return "looks like several. Part them with commas"
  // Each further wildcard multiplies the time that a failing match can take.
  const crowded = glob.split(/[/,]/).some((part) => count(/\*+|\+\(/g, part) > 4)
  if (crowded || count(/\*\*/g) > 6) return "has too many wildcards. Split it into several"
  return undefined
}

const SOURCE_ENDING =
  /^(!?)(?=\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|kt|cs|cpp|[ch]|php|swift|sql|md|s?css|html|json|ya?ml|sh|vue)$)/

/** A rule's glob as it was meant: without a formatter's escapes, `.ts` as `*.ts`, and `**.ts` at any depth. */
export function asMeant(glob: string): string {
  const unescaped = /\/|^\\\*/.test(glob) ? glob.replace(/\\(?=[*_])/g, "") : glob
  return unescaped
    .replaceAll("＊", "*")
    .replace(SOURCE_ENDING, "$1*")
    .replace(/(?<=\/)\*\*(?=\.[^/]*$)/, "**/*")
}

export const isNegative = (pattern: string): boolean => pattern.startsWith("!") && !pattern.startsWith("!(")

/** Entries that start with `!` take away from the others, or from everything when there are no others. */
function combine(patterns: readonly string[], compile: (pattern: string) => Matcher): Matcher {
  const wanted = patterns.filter((pattern) => !isNegative(pattern)).map(compile)
  const unwanted = patterns.filter(isNegative).map((pattern) => compile(pattern.slice(1)))
  if (wanted.length === 0 && unwanted.length > 0) wanted.push(() => true)
  return (text) => wanted.some((matches) => matches(text)) && !unwanted.some((matches) => matches(text))
}

/**
 * Matches paths that are relative to the worktree, with forward slashes. A pattern without a slash matches at any
 * depth unless `rooted` is set. One whose last part is a plain name also matches everything beneath that name.
 */
export function pathMatcher(globs: readonly string[], { rooted = false, anyCase = false } = {}): Matcher {
  const matches = combine(globs, (written) => {
    const { glob, isFolder } = tidy(anyCase ? written.toLowerCase() : written, rooted)
    const literals = /[{(|[\\]/.test(glob) ? outerLiterals(glob) : glob.split(/[*?/]+/)
    let compiled: Matcher | undefined
    // Compiling is the dear part, and most patterns are ruled out by a word that the path lacks.
    return (path) => {
      for (const literal of literals) if (!path.includes(literal)) return false
      compiled ??= compilePath(glob, isFolder)
      return compiled(path)
    }
  })
  // macOS may spell an accented name with combining marks.
  return (path) => matches((anyCase ? path.toLowerCase() : path).normalize())
}

/**
 * Matches the folders in which a pattern is rooted, those beneath that it reaches into, and those that it names itself.
 * Their paths end with a slash.
 */
export function folderMatcher(globs: readonly string[], { rooted = false } = {}): Matcher {
  let matches: Matcher | undefined
  const compile = (): Matcher => {
    const [wanted, unwanted] = [globs.filter((glob) => !isNegative(glob)), globs.filter(isNegative)]
    const [isNamed, isLeftIn] = [pathMatcher(wanted, { rooted }), pathMatcher(["**", ...unwanted], { rooted })]
    const roots = wanted.flatMap((written) => expandBraces(tidy(written, rooted).glob) ?? []).map(rootOf)
    const reaches = (folder: string): boolean =>
      roots.some(({ root, isDeep }) => root !== "" && (isDeep ? folder.startsWith(root) : folder === root))
    return (folder) => (reaches(folder) || isNamed(folder.slice(0, -1))) && isLeftIn(folder.slice(0, -1))
  }
  return (folder) => {
    matches ??= compile()
    return matches(folder.normalize())
  }
}

/** `a/{b,c}` as `a/b` and `a/c`. Undefined where there may be too many, which is judged first. */
export function expandBraces(glob: string): string[] | undefined {
  if (!glob.includes("{")) return [glob]
  const most = (glob.match(/\{[^{]*/g) ?? []).reduce((product, group) => product * group.split(",").length, 1)
  if (most > MOST_CHOICES || glob.length > 2000 || /\{[^}/]*\.\./.test(glob)) return undefined
  return braces(glob, { expand: true, keepEscaping: true, keepQuotes: true })
}

/** The folder before a pattern's first wildcard, and whether the pattern goes on to any depth. */
export function rootOf(glob: string): { root: string; isDeep: boolean } {
  const root = /^(?:[^*?|/]+\/)*/.exec(glob)?.[0] ?? ""
  return { root: root.replace(/\\(?=[()[\]{}])/g, ""), isDeep: glob.startsWith("**", root.length) }
}

function tidy(written: string, rooted: boolean): { glob: string; isFolder: boolean } {
  const slashed = written
    .normalize()
    .replace(/\\(?![()[\]{}])/g, "/")
    .replace(/, +/g, ",")
  const bare = slashed.replace(/^\.?\/+|^\.$/, "").replace(/\/$/, "") || "**"
  return { glob: rooted || slashed.slice(0, -1).includes("/") ? bare : `**/${bare}`, isFolder: slashed.endsWith("/") }
}

/** The words before the first group and after the last, which every match must hold. */
function outerLiterals(glob: string): string[] {
  const parts = glob.split(/[@!+]?[{}()|[\]\\][+]?/)
  return glob.includes("|") && !glob.includes("(") ? [] : `${parts[0]}/${parts.at(-1)}`.split(/[*?/]+/)
}

function compilePath(glob: string, folder: boolean): Matcher {
  // `(a|b)` is a choice, but `(auth)` is a folder's name.
  const escaped = glob.replace(/(?<![@!+*?\\])\(([^()|\\]*)\)/g, "\\($1\\)")
  const named = folder || !/[*?]/.test(glob.slice(glob.lastIndexOf("/") + 1))
  return picomatch(named ? [escaped, `${escaped}/**`] : escaped, {
    dot: true,
    nonegate: true,
    windows: false,
    flags: "s",
  })
}

/** Matches the names of agents, models and branches, in any letter case. `*` also crosses a slash. */
export function nameMatcher(patterns: readonly string[], { lastPart = false } = {}): Matcher {
  return combine(patterns, (pattern) => {
    const matches = picomatch(pattern || "/", { bash: true, dot: true, nocase: true, nonegate: true, windows: false })
    return (name) => matches(name) || (lastPart && matches(name.slice(name.indexOf("/") + 1)))
  })
}

/** Splits on the commas that stand outside quotes, braces and brackets. */
export function splitCommas(text: string): string[] {
  const parts = [""]
  let depth = 0
  for (const [token] of text.matchAll(/"[^"]*"|'[^']*'|[^"'{}[\](),，]+|./gs)) {
    if ("{[(".includes(token)) depth++
    if ("}])".includes(token)) depth--
    if (",，".includes(token) && depth <= 0) parts.push("")
    else parts[parts.length - 1] += token
  }
  return parts.map((part) => part.trim()).filter(Boolean)
}
