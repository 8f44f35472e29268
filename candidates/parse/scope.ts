import { folderMatcher, isNegative, type Matcher, pathMatcher } from "../../workspace/globs.ts"
import { memoByKey, memoByObject } from "../../workspace/memo.ts"
import type { Rule } from "./rule.ts"

/** In a subfolder's rules, people write globs from that folder or from the root. */
export function isWrittenFromRoot({ globs, base }: Rule): boolean {
  return globs?.some((glob) => glob.replace(/^[!./]*/, "").startsWith(base)) ?? false
}

/** Globs that mean the same in a rule at the root. They match nothing that the rule's own do not. */
export function globsFromRoot(rule: Rule): readonly string[] | undefined {
  const { globs, rooted, base } = rule
  if (!base) return rooted ? globs?.map((glob) => glob.replace(/^(!?)(?=[^/]*\/?$)/, "$1/")) : globs
  const folder = base.replace(/[()[\]{}]/g, "\\$&")
  const moved = (globs ?? []).flatMap((glob) => {
    const [, not, start, rest = ""] = /^(!(?!\())?(\.?\/)?(.*)$/s.exec(glob) ?? []
    const isAtAnyDepth = !rooted && !start && !rest.slice(0, -1).includes("/")
    const inner = rest.startsWith(base) ? rest.slice(base.length) : isAtAnyDepth ? `**/${rest}` : rest
    const isElsewhere = isWrittenFromRoot(rule) && !rest.startsWith(base) && !/^\*\*\//.test(inner)
    return isElsewhere ? (not ? glob : []) : `${not ?? ""}${folder}${inner || "**"}`
  })
  return moved.every(isNegative) ? [`${folder}**`, ...moved] : moved
}

/** Whether a path brings a rule into scope. A folder's path ends with a slash. */
export const matcherOf = memoByObject((rule: Rule): Matcher => {
  const { rooted, anyCase, base, impliedGlobs = [] } = rule
  const globs = rule.globs && [...rule.globs, ...impliedGlobs]
  const [isFile, isFolder] = globs ? [pathMatcher(globs, { rooted, anyCase }), folderMatcher(globs, { rooted })] : []
  const matches: Matcher = (path) => (path.endsWith("/") ? isFolder : isFile)?.(path) ?? true
  const fromRoot = isWrittenFromRoot(rule)
  return base ? (path) => path.startsWith(base) && matches(fromRoot ? path : path.slice(base.length)) : matches
})

const REMEMBERED_PATHS = 10_000

/** Those with globs or a folder that a path matches. Each path meets each rule once, however long the session. */
export const rulesByPath = memoByObject((rules: readonly Rule[]) => {
  const scoped = rules.filter(({ globs, base }) => globs || base)
  const matches = memoByKey<Rule[]>(REMEMBERED_PATHS)
  return (path: string): Rule[] => matches(path, () => scoped.filter((rule) => matcherOf(rule)(path)))
})
