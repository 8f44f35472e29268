import { parseDocument, Scalar, visit } from "yaml"
import { splitCommas } from "../../workspace/globs.ts"
import { ProblemError } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"

/** Every scalar stays text: each key's reader knows what it should mean. */
export type Value = string | null | Value[] | { [key: string]: Value }

export interface Field {
  /** As it was written. */
  key: string
  line: number
  value: Value
}

export interface Document {
  /** By `plainKey`. */
  fields: ReadonlyMap<string, Field>
  body: string
  /** The line of a second header, which stands under the first. */
  second?: number
}

const MAX_HEADER_LENGTH = 64 * 1024
const NO_ALIASES = "YAML anchors and aliases are refused, since they can grow without bound. Write the value out."
const PROSE_KEYS = ["description", "summary", "title", "name"]
/** Their values stay the lines that were typed, for `checks.ts` to read. */
const PATTERN_KEYS = ["forbid", "mustmatch", "forbidcommand", "condition", "ttsrtrigger", "astcondition"]
const OPENING = /^\s*-{3,}[ \t]*\n/
const CLOSING = /^[ \t]?(?:-{3,}|\.{3})[ \t]*$/m
const KEY = /^["']?([\p{L}_$][\p{L}\p{N}_$. -]*)["']?:(.*)$/su
const STRAY_KEY =
  /^(?:paths|globs|applyTo|alwaysApply|trigger|inclusion|requirement|agents|models|branches|readers|expires|forbid|must_match|forbid_command) *[:=：]/
const LIKE_FIELD =
  /^\W{0,5}(?:paths?|globs?|appl(?:y|ies).?to|always.?apply|trigger|inclusion|requirement|agents|models|branches|readers|expires|description)\b|\*[/.]|\/\*/i
/** In another letter case or in bold these words may begin prose, so the value must be one of a header's too. */
const STRAY_FIELD = /^\W{0,3}(?:requirement\W{1,5}(?:required|mandatory)\W*|(?:paths|globs)\W{0,3}:\W*\S*\*\S*)$/i

/** `alwaysApply`, `always_apply` and `Always-Apply` are one key. */
export function plainKey(key: string): string {
  return key.toLowerCase().replace(/[-_ ]/g, "")
}

/**
 * Parts a Markdown file into header and body, or throws a ProblemError with the line.
 * Most Cursor headers are not valid YAML (`globs: *.ts`), so a plain value is the rest of its line, as it is for Cursor.
 */
export function readHeader(source: string): Document {
  const text = source.replace(/^[\uFEFF\u200B]+/, "").replace(/\r\n?/g, "\n")
  const first = readBlock(text, 0)
  if (!first) {
    refuseStrayHeader(text)
    return { fields: new Map(), body: trimBody(text) }
  }
  // Cursor puts a header of its own above a pasted one. The upper one counts; the lower fills its gaps.
  const second = /^\s*---[ \t]*\n[a-z]\w*:/i.test(text.slice(first.end, first.end + 80)) && readBlock(text, first.end)
  if (!second) return { fields: first.fields, body: trimBody(text.slice(first.end)) }
  const line = text.slice(0, text.indexOf("---", first.end)).split("\n").length
  const filled = [...first.fields].filter(([key, field]) => field.value !== null || !second.fields.has(key))
  return { fields: new Map([...second.fields, ...filled]), body: trimBody(text.slice(second.end)), second: line }
}

/** For a file whose header means nothing to us, so that a faulty one is only text. */
export function withoutHeader(text: string): string {
  try {
    return readHeader(text).body
  } catch (error) {
    if (error instanceof ProblemError) return text.trim()
    throw error
  }
}

function trimBody(text: string): string {
  return text.slice(text.lastIndexOf("\n", text.length - text.trimStart().length) + 1).trimEnd()
}

/** A header that is misplaced, fenced or lacks its dashes would otherwise pass for the text of an unscoped rule. */
function refuseStrayHeader(text: string): void {
  const lines =
    text
      .slice(0, 4096)
      .replace(/^\s*```\w*(?=\n---)/, "")
      .split(/```|~~~/, 1)[0]
      ?.split("\n", 20) ?? []
  const at = lines.findIndex((line) => STRAY_KEY.test(line) || STRAY_FIELD.test(line))
  if (at === 0 || (at > 0 && lines.slice(at).some((line) => /^[-+–—]{1,4}\s*$/.test(line)))) {
    throw new ProblemError("This looks like a header. Put it at the very top, between two lines of `---`.", at + 1)
  }
}

function readBlock(text: string, from: number): { fields: Map<string, Field>; end: number } | undefined {
  const opening = OPENING.exec(text.slice(from))
  if (!opening) return undefined
  const start = from + opening[0].length
  const firstLine = text.slice(0, start).split("\n").length
  const closing = CLOSING.exec(text.slice(start))
  if (isProse(text.slice(start, start + (closing?.index ?? 4096)))) return undefined
  if (!closing) throw new ProblemError("The header is never closed. End it with a line of `---`.", firstLine - 1)
  if (closing.index > MAX_HEADER_LENGTH) {
    throw new ProblemError("The header is longer than the limit of 64 KB. Move text into the body.", firstLine - 1)
  }
  const lines = text.slice(start, start + closing.index).split("\n")
  return { fields: readFields(lines, firstLine), end: start + closing.index + closing[0].length }
}

/** Whether the dashes above this text are only a horizontal rule. A faulty header must not pass for one, since it may hold a scope. */
function isProse(text: string): boolean {
  const lines = text.split("\n", 20).filter((line) => !isBlank(line))
  const hasKey = /:(?:\s|$)/.test(text.trim().split("\n\n", 1)[0] ?? "") || KEY.test(lines[0]?.trim() ?? "")
  return lines.length > 0 && !hasKey && !lines.some((line) => LIKE_FIELD.test(line))
}

function isBlank(line: string): boolean {
  return /^\s*(?:#|$)/.test(line)
}

function readFields(lines: string[], firstLine: number): Map<string, Field> {
  const margin = lines.find((line) => !isBlank(line))?.match(/^\s*/)?.[0] ?? ""
  const entries: { key: string; line: number; rest: string; more: string[] }[] = []
  for (const [at, whole] of lines.entries()) {
    const line = whole.startsWith(margin) ? whole.slice(margin.length) : whole
    const [, key, rest = ""] = KEY.exec(line) ?? []
    const open = entries.at(-1)
    if (key) entries.push({ key: key.trim(), line: firstLine + at, rest: rest.trim(), more: [] })
    else if (open && /^(?:[\s#\]}-]|$)/.test(line)) open.more.push(line)
    else if (!isBlank(line))
      throw new ProblemError("This line of the header is not `key: value`. Mend it.", firstLine + at)
  }
  const fields = new Map<string, Field>()
  for (const { key, line, rest, more } of entries) {
    if (fields.has(plainKey(key))) throw new ProblemError(`\`${oneLine(key)}\` is given twice. Keep one.`, line)
    const read = PROSE_KEYS.includes(plainKey(key)) ? readProse : readValue
    fields.set(plainKey(key), {
      key,
      line,
      value: PATTERN_KEYS.includes(plainKey(key)) ? [rest, ...more] : read(rest, more, line),
    })
  }
  return fields
}

/** Prose decides no scope, so where YAML makes no text of it, it stands as it was written. */
function readProse(rest: string, more: string[], line: number): Value {
  const written = [rest, ...more.map((text) => text.trim())].join("\n").trim()
  try {
    const value = readValue(rest, more, line)
    return value === null || typeof value === "string" ? value : written
  } catch (error) {
    if (!(error instanceof ProblemError) || error.message === NO_ALIASES) throw error
    return written
  }
}

function readValue(rest: string, more: string[], line: number): Value {
  const below = more.filter((text) => !isBlank(text)).map((text) => text.trim())
  if (/^&\w/.test(rest)) throw new ProblemError(NO_ALIASES, line)
  const inline = below.length === 0 ? (readScalar(rest) ?? readInlineList(rest)) : undefined
  if (inline !== undefined) return inline === "" || /^(?:null|~)$/i.test(rest) ? null : inline
  if (isBlank(rest) && below.every((text) => text.startsWith("-"))) {
    const list = below.map((text) => readScalar(text.slice(1).trim()))
    if (list.every((entry): entry is string => entry !== undefined && !/^&\w|: /.test(entry))) return list
  }
  return readYaml(`key: ${rest}\n${more.join("\n").replace(/^\t+/gm, "  ")}`, line)
}

/** Undefined for whatever needs a YAML parser. */
function readScalar(text: string): string | undefined {
  const quoted = /^(?:"([^"\\]*)"|'([^']*)'|[“‘]([^”’]*)[”’])(?:\s+#.*)?$/.exec(text)
  if (quoted) return quoted[1] ?? quoted[2] ?? quoted[3]
  if (/^["'[|>]|^\{.*: /.test(text) && !isQuotedList(text)) return undefined
  return text.replace(/(?:^|\s)#.*/, "").trim()
}

/** `"*.ts", "*.js"`, a list without its brackets. */
function isQuotedList(text: string): boolean {
  return /^(?:"[^"\\]*"|'[^']*')(?:\s*,\s*(?:"[^"\\]*"|'[^']*'))+$/.test(text)
}

function readInlineList(text: string): string[] | undefined {
  const inner = /^\[(.*)\](?:\s+#.*)?$/.exec(text)?.[1]
  if (inner === undefined || /\\|: |&\w/.test(inner)) return undefined
  const list = splitCommas(inner).map(readScalar)
  return list.every((entry) => entry !== undefined) ? list : undefined
}

function readYaml(entry: string, line: number): Value {
  try {
    return parseYaml(entry, line)
  } catch (error) {
    // Such as a stack overflow.
    throw error instanceof ProblemError ? error : new ProblemError("The value cannot be understood. Simplify it.", line)
  }
}

function parseYaml(entry: string, line: number): Value {
  const document = parseDocument(entry, { schema: "failsafe", logLevel: "silent", prettyErrors: false })
  const [error] = document.errors
  if (error) {
    const below = entry.slice(0, error.pos[0]).trimEnd().split("\n").length - 1
    throw new ProblemError(
      `The value cannot be understood (${oneLine(error.message)}). Mend or quote it.`,
      line + below,
    )
  }
  visit(document, {
    // An unquoted glob such as `*.ts` looks like an alias, but names no anchor.
    Alias: (_, alias) => new Scalar(`*${alias.source}`),
    Value: (_, node) => {
      if (node.anchor) throw new ProblemError(NO_ALIASES, line)
    },
  })
  return document.toJS().key
}

/** A file with this header, less its empty values. JSON is YAML, so no value can start a key of its own. */
export function writeHeader(header: Record<string, unknown>, body: string): string {
  const given = Object.entries(header).filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value))
  return `---\n${given.map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`).join("")}---\n\n${body}\n`
}
