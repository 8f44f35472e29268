// Whether a change to a file breaks a rule's checks. The plugin, `waybill check` and experiments all ask here. Pure.
import { memoByObject } from "../../workspace/memo.ts"
import type { Check } from "../parse/checks.ts"
import { patternOf, type Runnable } from "./patterns.ts"

export const LARGEST_CHECKED = 2 ** 20

export interface Text {
  text: string
}

/** `absent`: there is no such file. `unknown`: it is too large, or could not be read. */
export type Content = Text | "absent" | "binary" | "unknown"

export interface Change {
  file: string
  /** For a file that was moved, as it was in its old place. */
  before: Content
  after: Content
}

export interface Breach {
  check: Check
  /** From 1. A file that lacks something breaks its rule at its first line. */
  line: number
  /** The line, or nothing where the file lacks something. */
  text?: string
  /** The same for the same breach, wherever in the file it has moved to. */
  key: string
}

export interface Judged {
  breaches: Breach[]
  /** Those that their lines excuse. */
  allowed: Breach[]
  /** False if a check could not be run, so that the rule must not be called followed. */
  isComplete: boolean
}

const ALLOWED = /waybill-allow:[^\S\n]*[\p{L}\p{N}]/u

export function toContent(bytes: Uint8Array): Content {
  if (bytes.subarray(0, 8000).includes(0)) return "binary"
  return bytes.length > LARGEST_CHECKED ? "unknown" : { text: new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n") }
}

/** Each with its key, which leaves out all white space. */
export const linesOf = memoByObject(({ text }: Text) =>
  (text === "" ? [] : text.replace(/\n$/, "").split("\n")).map((text, at) => {
    return { line: at + 1, text, key: text.replace(/\s+/g, "") }
  }),
)

const LINES_AT_ONCE = 200

/** Most lines match nothing, and one search of many takes less than half the time of a search of each. */
const newLinesOf = memoByObject(({ before, after }: Change) => {
  const old = new Set(typeof before === "string" ? [] : linesOf(before).map(({ key }) => key))
  const all = typeof after === "string" ? [] : linesOf(after).filter(({ key }) => !old.has(key))
  return Array.from({ length: Math.ceil(all.length / LINES_AT_ONCE) }, (_, at) => {
    const lines = all.slice(at * LINES_AT_ONCE, (at + 1) * LINES_AT_ONCE)
    return { lines, joined: lines.map(({ text }) => text).join("\n") }
  })
})

/** Undefined where there is nothing to judge. Once `isOutOfTime`, the rest is left unchecked. */
export function judgeChange(checks: readonly Check[], change: Change, isOutOfTime = () => false): Judged | undefined {
  const { before, after } = change
  if (after === "absent" || after === "binary" || checks.length === 0) return undefined
  if (after === "unknown" || before === "unknown") return { breaches: [], allowed: [], isComplete: false }

  let isComplete = true
  /** Undefined where it cannot be told. */
  function matches(pattern: Runnable, text: string): boolean | undefined {
    if (text.length <= pattern.longest && !isOutOfTime()) return pattern.test(text)
    isComplete = false
    return undefined
  }
  const found = new Map<string, Breach>()
  for (const check of checks) {
    const pattern = isOutOfTime() ? undefined : patternOf(check)
    if (!pattern || pattern.fault !== undefined) isComplete = false
    else if (check.key === "forbid") {
      for (const { lines, joined } of newLinesOf(change)) {
        const isClear = pattern.isLocal && joined.length <= pattern.longest && !matches(pattern, joined)
        for (const each of isClear ? [] : lines)
          if (matches(pattern, each.text)) found.set(`${each.line}`, { check, ...each })
      }
    } else if (matches(pattern, after.text) === false && (typeof before === "string" || matches(pattern, before.text)))
      found.set(` ${check.pattern}`, { check, line: 1, key: ` ${check.pattern}` })
  }
  const all = [...found.values()].sort((a, b) => a.line - b.line)
  const isAllowed = ({ line }: Breach): boolean => ALLOWED.test(linesOf(after)[line - 1]?.text ?? "")
  return { breaches: all.filter((each) => !isAllowed(each)), allowed: all.filter(isAllowed), isComplete }
}
