// Reads a rule's checks. Nothing is compiled here, so that reading rules never loads the library that does that.
import { ProblemError } from "../../workspace/problem.ts"
import type { Fields } from "./fields.ts"

export const CHECK_KEYS = ["forbid", "must_match", "forbid_command"] as const

export interface Check {
  key: (typeof CHECK_KEYS)[number]
  /** A regular expression, with any flags before it as in `(?i)`. */
  pattern: string
  line: number | undefined
  /** The file that gives it, if that is not the rule's own. */
  path?: string
  /** Narrows it within the rule's scope. */
  globs?: readonly string[]
  /** It was written for another tool, whose patterns can do more. */
  isForeign?: boolean
  /** Why it cannot be read, as the end of a sentence. The rule is still sent, and is never called followed. */
  fault?: string
}

const LONGEST = 1000
const QUOTED = /^(?:'((?:[^']|'')*)'|"((?:[^"\\]|\\.)*)"|[“„‘«]([^“”‘’«»]*)[”“’»])/
const COMMENT = /^(?:\s+#.*)?$/

export function readChecks(fields: Fields): Check[] {
  return CHECK_KEYS.flatMap((key) => readPatterns(fields, key).map((each) => ({ key, ...each })))
}

/**
 * The patterns of a key whose value is its lines as they were typed. YAML alone would take `[a-z]` for a list, and the
 * `\b` in double quotes for a backspace.
 */
export function readPatterns(fields: Fields, key: string): Pick<Check, "pattern" | "line" | "fault">[] {
  const field = fields.get(key)
  if (!field) return []
  const [first = "", ...more] = [field.value].flat().map((text) => `${text}`.trim())
  const below = more.flatMap((text, at) => (/^(?:#\s|#?$)/.test(text) ? [] : { text, line: field.line + at + 1 }))
  const read = (line: number, texts: () => string[]): ReturnType<typeof readPatterns> => {
    try {
      return texts().map((text) => ({ ...toPattern(text), line }))
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error
      return [{ pattern: "", line, fault: error.message }]
    }
  }
  const isBare = /^(?:#\s|$)/.test(first)
  if (isBare && below.length > 0 && below.every(({ text }) => /^[-–•*] /.test(text)))
    return below.flatMap(({ text, line }) => read(line, () => [unquote(text.slice(2).trim())]))
  return read(field.line, () => {
    const texts = [...(isBare ? [] : [first]), ...below.map(({ text }) => text)]
    if (/^[|>][-+]?$/.test(first) && texts.length === 2) return texts.slice(1)
    if (texts.length > 1 && !texts[0]?.startsWith("["))
      throw new ProblemError("goes over several lines. Give each pattern a line that begins with a dash")
    return readInline(texts.join(" "))
  })
}

function readInline(text: string): string[] {
  const inner = /^\[(.*)\](?:\s+#.*)?$/.exec(text)?.[1]?.trim()
  // In `[a-z]+[0-9]` the brackets are the pattern's own.
  if (inner === undefined || (!QUOTED.test(inner) && /^[^[]*\]/.test(inner))) return [unquote(text)]
  const entries: string[] = []
  for (let rest = inner; rest !== ""; ) {
    const entry = QUOTED.exec(rest)?.[0] ?? /^[^,]*/.exec(rest)?.[0] ?? ""
    const comma = /^\s*(?:,\s*|$)/.exec(rest.slice(entry.length))?.[0]
    const isPlain =
      QUOTED.test(entry) || (inner.includes(", ") && !/[{[]/.test(entry) && /^(?:,\s+)?$/.test(comma ?? ","))
    if (comma === undefined || !isPlain)
      throw new ProblemError("could be a list or one pattern. Put each pattern in single quotes")
    entries.push(unquote(entry.trim()))
    rest = rest.slice(entry.length + comma.length)
  }
  return entries.length > 0 ? entries : [""]
}

function unquote(text: string): string {
  const [whole = "", single, double, curly] = QUOTED.exec(text) ?? []
  if (whole ? !COMMENT.test(text.slice(whole.length)) : /^["'`“„‘«]|\s#/.test(text))
    throw new ProblemError("has a quote or a # that may or may not be part of it. Put it in single quotes")
  if (double === undefined) return single?.replaceAll("''", "'") ?? curly ?? text
  // Either every backslash is doubled, as YAML asks, or none is.
  const escaped = Array.from(double.matchAll(/\\(.)/g), ([, character]) => character).filter((each) => each !== '"')
  if (new Set(escaped.map((each) => each === "\\")).size > 1)
    throw new ProblemError("has both single and doubled backslashes. Put it in single quotes")
  return double.replace(/\\(["\\])/g, "$1")
}

/** Of a text without its quotes, which may stand between slashes, with flags. */
export function toPattern(text: string): Pick<Check, "pattern" | "fault"> {
  const [, inner = text, flags = ""] = /^\/(.+)\/([dgimsuvy]*)$/.exec(text) ?? []
  const kept = [..."is"].filter((flag) => flags.includes(flag)).join("")
  const pattern = kept ? `(?${kept})${inner}` : inner
  if (text === "") return { pattern, fault: "is empty. Give it a pattern, or remove it" }
  if (text.length > LONGEST) return { pattern: "", fault: "is longer than the limit of 1,000 characters. Split it" }
  if (/(?![\t\n])\p{Cc}/u.test(text))
    return { pattern, fault: "holds a control character. In JSON, double each backslash" }
  return { pattern }
}
