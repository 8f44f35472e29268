import { createRequire } from "node:module"
import type { RE2JS } from "re2js"
import { memoByKey } from "../../workspace/memo.ts"
import type { Problem } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import type { Check } from "../parse/checks.ts"
import type { Rule } from "../parse/rule.ts"

/** A search takes at most the text's length times the pattern's size in steps. This many take a fraction of a second. */
const MOST_STEPS = 20_000_000

const LARGEST_PATTERN = 10_000

export interface Runnable {
  fault?: undefined
  /** No longer text may be tried. */
  longest: number
  /** If it matches a line, it matches any lines that hold that one. */
  isLocal: boolean
  test(text: string): boolean
}

/** `fault` says why it cannot be used, as the end of a sentence. */
export type Pattern = Runnable | { fault: string }

const compiled = memoByKey<Pattern>(2000)

/** It matches in linear time. `^` and `$` stand for the ends of a line. */
export function patternOf({ pattern, fault }: Check): Pattern {
  if (fault) return { fault }
  return compiled(pattern, () => {
    // It stays outside the bundle, so that a project without checks loads none of it.
    const library: typeof RE2JS = createRequire(import.meta.url)("re2js").RE2JS
    try {
      const flags = library.MULTILINE | (/\(\?<[=!]/.test(pattern) ? library.LOOKBEHINDS : 0)
      const expression = library.compile(library.translateRegExp(pattern), flags)
      if (expression.programSize() > LARGEST_PATTERN) return { fault: "repeats too much. Use smaller counts" }
      const isLocal = !/\\[Az]|\(\?<!|\(\?\w*-/.test(pattern)
      return { longest: MOST_STEPS / expression.programSize(), isLocal, test: (text) => expression.test(text) }
    } catch (error) {
      const cause = oneLine((error as Error).message.replace("error parsing regexp: ", ""), 120)
      const remedy = /\(\?[=!]|\\[1-9]/.test(pattern) ? "Lookaheads and backreferences cannot be used" : "Mend it"
      return { fault: `is no regular expression that Waybill can run (${cause}). ${remedy}` }
    }
  })
}

/** Of a rule's checks that cannot be run. */
export function faultsOf({ name, checks = [] }: Rule, isOutOfTime = () => false): Problem[] {
  return checks.flatMap((check) => {
    const fault = !isOutOfTime() && patternOf(check).fault
    const { key, path = name, line, isForeign } = check
    const message = `A pattern of \`${isForeign ? "condition" : key}\` ${fault}.`
    return fault ? { path, line, message, ...(isForeign && { severity: "warning" as const }) } : []
  })
}

/** Gives a function that says whether one step's checks have had their second. */
export function startClock(): () => boolean {
  const deadline = performance.now() + 1000
  return () => performance.now() > deadline
}
