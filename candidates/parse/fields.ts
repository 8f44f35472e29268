import { asMeant, globProblem, splitCommas } from "../../workspace/globs.ts"
import { ProblemError } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import { type Document, type Field, plainKey } from "./header.ts"

/** A value in any of the quotes that editors, chat windows and keyboards of other languages write. */
const QUOTED = /^(!?)["'`“”„‘’«](.*)["'`“”‘’»]$/

/** Without its bullet, its quotes, and characters that cannot be seen. */
function bare(value: string): string {
  return value
    .replace(/[\u200B\u2060\uFEFF\u00AD]/g, "")
    .trim()
    .replace(/^[-–•*] +/, "")
    .replace(QUOTED, "$1$2")
    .trim()
}

/** A header's values by type. Each reader gives undefined for a missing key, and throws a ProblemError for a wrong value. */
export class Fields {
  readonly #fields: Document["fields"]
  readonly #asked = new Set<string>()

  constructor(document: Document) {
    this.#fields = document.fields
  }

  get(key: string): Field | undefined {
    this.#asked.add(plainKey(key))
    return this.#fields.get(plainKey(key))
  }

  /** The fields that no reader has asked for, each with its `plainKey`. */
  unread(): [string, Field][] {
    return [...this.#fields].filter(([key]) => !this.#asked.has(key))
  }

  problem(key: string, complaint: string): ProblemError {
    return new ProblemError(`\`${key}\` ${complaint}`, this.get(key)?.line)
  }

  refuseOthers(known: readonly string[]): void {
    const allowed = known.map(plainKey)
    for (const [key, field] of this.#fields) {
      if (allowed.includes(key)) continue
      throw new ProblemError(
        `\`${oneLine(field.key)}\` is not a known key. Use one of: ${known.join(", ")}.`,
        field.line,
      )
    }
  }

  text(key: string): string | undefined {
    const value = this.get(key)?.value ?? ""
    if (typeof value !== "string") throw this.problem(key, "must be text. Put it in quotes.")
    return value.trim() || undefined
  }

  choice<T extends string>(key: string, choices: readonly T[]): T | undefined {
    const text = this.text(key)
    const choice = text && choices.find((choice) => plainKey(choice) === plainKey(bare(text)))
    if (text && !choice) throw this.problem(key, `cannot be "${oneLine(text)}". Use one of: ${choices.join(", ")}.`)
    return choice || undefined
  }

  flag(key: string): boolean | undefined {
    const choice = this.choice(key, ["true", "false", "yes", "no", "on", "off"])
    return choice && ["true", "yes", "on"].includes(choice)
  }

  /** A block list, an inline list, or one value with commas. An empty value is an empty list. */
  list(key: string): string[] | undefined {
    const field = this.get(key)
    if (!field) return undefined
    return [field.value ?? []].flat().flatMap((entry) => {
      if (typeof entry !== "string") throw this.problem(key, "must be a list of plain values, such as [a, b].")
      const parts = entry.split("\n").flatMap(splitCommas)
      return parts.map(bare).filter(Boolean)
    })
  }

  globs(key: string): string[] | undefined {
    const list = this.list(key)
    return list && this.asGlobs(key, list)
  }

  /** For globs that were taken from this key in another way. */
  asGlobs(key: string, written: readonly string[]): string[] {
    const globs = written.map(asMeant)
    for (const glob of globs) {
      const complaint = globProblem(glob)
      if (complaint) throw this.problem(key, `has a pattern that ${complaint}.`)
    }
    return globs
  }

  /** For a key that narrows a rule, where an empty list could mean everyone or no one. */
  some(key: string, values = this.list(key)): string[] | undefined {
    if (values?.length === 0) throw this.problem(key, "is empty. Give it a value, or remove the key.")
    return values
  }

  someGlobs(key: string): string[] | undefined {
    return this.some(key, this.globs(key))
  }

  /** Texts in which a comma or a quote means itself. */
  literals(key: string): string[] | undefined {
    const field = this.get(key)
    if (!field) return undefined
    const texts = [field.value].flat().filter((each): each is string => typeof each === "string" && each !== "")
    return this.some(key, texts)
  }

  /** In milliseconds. A day without a time lasts until its end in UTC. */
  deadline(key: string): number | undefined {
    const text = this.text(key)
    if (!text) return undefined
    const moment = readMoment(bare(text))
    if (Number.isNaN(moment)) throw this.problem(key, `cannot be "${oneLine(text)}". Write a date as YYYY-MM-DD.`)
    return moment
  }
}

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
const DATES = [
  /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)(?:[T ](?<time>\d\d:\d\d[\d:.]*) ?(?<zone>Z|UTC|[+-]\d\d:?\d\d)?)?$/i,
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?<month>[a-z]{3})[a-z]*\.?,?[ -](?<year>\d{4})$/i,
  /^(?<month>[a-z]{3})[a-z]*\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/i,
]

/** NaN for a spelling that could mean two days, such as 01/02/2030, which `Date.parse` would guess at. */
function readMoment(text: string): number {
  const { year, month = "", day, time, zone = "Z" } = DATES.map((form) => form.exec(text)).find(Boolean)?.groups ?? {}
  const monthIndex = /^\d/.test(month) ? Number(month) - 1 : MONTHS.indexOf(month.toLowerCase())
  const start = new Date(Date.UTC(Number(year), monthIndex, Number(day)))
  if (start.getUTCMonth() !== monthIndex) return Number.NaN
  if (!time) return start.getTime() + 24 * 60 * 60 * 1000
  return Date.parse(`${start.toISOString().slice(0, 11)}${time}${/^[+-]/.test(zone) ? zone : "Z"}`)
}
