import type { Fields } from "../fields.ts"
import { gate } from "../gates.ts"
import { proseLines } from "../markdown.ts"
import type { Dialect } from "../rule.ts"

const ENDED = /\b(?:super[sc]eded|replaced|deprecated|obsolete|rejected|withdrawn)\b/
const IN_FORCE = /^(?:accepted|approved|adopted|active|agreed|decided|implemented|implementable|amended|final|done)\b/
const PARTLY = /\b(?:partly|partially) (?:super[sc]eded|replaced)\b|\b(?:super[sc]eded|replaced) in part\b/g

/** The status, then any remarks below it, as lower-case words without link texts. */
function readStatus(fields: Fields, body: string): string[] {
  const words = (line: string): string =>
    line
      .slice(0, 300)
      .replace(/~~.*?~~|\[[^\]]*\]\([^)]*\)/g, "")
      .replace(/[^\p{L}]+/gu, " ")
      .trim()
      .toLowerCase()
  const declared = fields.list("status")?.join(" ")
  if (declared) return [words(declared)]
  const lines = proseLines(body)
  const at = lines.findIndex((line) => /^[\s#>*_|-]{0,12}status[\s*_]{0,6}(?:[:|]|$)/i.test(line))
  if (at < 0) return []
  const inline = words(lines[at] ?? "").slice("status ".length)
  if (inline) return [inline]
  const below = lines.slice(at + 1)
  const end = below.findIndex((line) => line.startsWith("#"))
  return (end < 0 ? below : below.slice(0, end)).map(words).filter(Boolean)
}

export const decisions: Dialect = {
  name: "decision",
  tool: "decision records",
  places: [
    "adr",
    "docs/adr",
    "docs/adrs",
    "docs/decisions",
    "docs/architecture/decisions",
    "doc/adr",
    "doc/architecture/decisions",
  ],
  files: /\.md$/i,
  ignores: /(?:^|\/)(?:readme|_?index|(?:adr|\d+)?[-_]?template[^/]*)\.md$|(?<!\.md)$/i,
  read(fields, { body }) {
    const [status = "accepted", ...remarks] = readStatus(fields, body).map((line) => line.replace(PARTLY, "amended"))
    const successor = fields.list("superseded_by")?.length ? "superseded" : undefined
    const later = remarks.map((line) => ENDED.exec(line)).find((match) => match?.index === 0)
    const ended = successor ?? later?.[0] ?? (IN_FORCE.test(status) ? /\bsuper[sc]eded\b/ : ENDED).exec(status)?.[0]
    if (ended) return { activation: "inactive", gate: gate("decision_ended", ended) }
    if (!IN_FORCE.test(status)) return { activation: "inactive", gate: gate("decision_open") }
    const title = fields.get("title")?.value
    return {
      activation: "on-request",
      role: "evidence",
      priority: 40,
      description: typeof title === "string" ? title : undefined,
    }
  },
}
