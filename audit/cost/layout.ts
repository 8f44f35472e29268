import type { Part } from "../../reconcile/wire/formats.ts"
import type { Element } from "../../reconcile/wire/outline.ts"
import type { Content, SentRequest } from "../../reconcile/wire/requests.ts"
import type { RecordedBundle } from "../../records/types.ts"
import { splitBlocks } from "./blocks.ts"
import { type LayoutOptions, type Piece, SOURCES, type Span, type Tally } from "./sources.ts"
import { splitSystem } from "./system-text.ts"

/** One element of a request, as the model reads it: without its cache markers. */
export interface Section {
  element: Element<Content>
  spans: readonly Span[]
  /** Its roles, types and ids. */
  structure: string
  /** The tokens of this section and those before it in its list. */
  through: Tally
}

/** A request in cache order. What it repeats of the one before, it shares with that one's layout. */
export interface Layout {
  model: string | undefined
  /** Tool definitions, then the system slot. */
  head: readonly Section[]
  history: readonly Section[]
  /** It continues an earlier response, so the provider holds replies that no request shows. */
  continues: boolean
  tokens: Tally
  bundle: RecordedBundle | undefined
}

const NONE = Object.fromEntries([...SOURCES, "data"].map((source) => [source, 0])) as Tally

export function totalOf(tally: Tally): number {
  return SOURCES.reduce((sum, source) => sum + tally[source], 0)
}

/** Says whose each string of a request is. Only what `previous` does not hold is read and counted. */
export function layOut(request: SentRequest, options: LayoutOptions, previous?: Layout): Layout {
  const { format, model, inherited } = request
  const tools: Element<Content>[] = []
  const system: Element<Content>[] = []
  const messages = inherited.slice()
  for (const element of request.elements) {
    if (element.key === format.history) messages.push(element)
    else if (element.key === format.system) system.push(element)
    else if (element.content.parts[0]?.role === "tools") tools.push(element)
  }
  while (messages[0]?.content.parts.some(({ role }) => role === "system")) system.push(...messages.splice(0, 1))

  const head = layOutHead([...tools, ...system], options, previous)
  const history = previous?.history.slice(0, sharedLength(previous.history, messages)) ?? []
  for (const element of messages.slice(history.length)) {
    const piecesOf = ({ role, text }: Part): Piece[] | undefined =>
      element.content.hits.length > 0 && (role === "user" || role === "tool" || role === "system")
        ? splitBlocks(text, options.bundle, BY_ROLE[role])
        : undefined
    append(history, element, options, piecesOf)
  }
  const tokens = { ...(head.at(-1)?.through ?? NONE) }
  for (const source of SOURCES) tokens[source] += history.at(-1)?.through[source] ?? 0
  return { model, head, history, continues: inherited.length > 0, tokens, bundle: options.bundle }
}

function sharedLength(sections: readonly Section[], elements: readonly Element<Content>[]): number {
  let length = 0
  while (length < elements.length && sections[length]?.element.content === elements[length]?.content) length++
  return length
}

function layOutHead(
  elements: readonly Element<Content>[],
  options: LayoutOptions,
  previous?: Layout,
): readonly Section[] {
  const isSame = previous?.head.length === elements.length && sharedLength(previous.head, elements) === elements.length
  if (isSame && previous.bundle === options.bundle) return previous.head
  const parts = elements.flatMap(({ content }) => content.parts.filter(({ role }) => role === "system"))
  const pieces = splitSystem(parts, options)
  const head: Section[] = []
  for (const element of elements) append(head, element, options, (part) => pieces.get(part))
  return head
}

const MARKER = /,?(?:"cache_control":\{[^{}]*\}|\{"cachePoint":\{[^{}]*\}\})/g
/** The types of cache markers. A bare string becomes a `text` part in order to carry one. */
const MARKER_TYPES = new Set(["ephemeral", "default", "text"])
const LONGEST_ID = 256
const BY_ROLE = { tools: "tools", system: "other", user: "history", assistant: "history", tool: "results" } as const

function append(
  sections: Section[],
  element: Element<Content>,
  { countTokens }: LayoutOptions,
  piecesOf: (part: Part) => Piece[] | undefined,
): void {
  const { parts } = element.content
  const through = { ...(sections.at(-1)?.through ?? NONE) }
  const spans: Span[] = []
  let structure = ""
  const isMarker = (part?: Part): boolean => part?.role === "other" && MARKER_TYPES.has(part.text)
  const isLifetime = (at: number): boolean =>
    /^\d+[mh]$/.test(parts[at]?.text ?? "") &&
    [parts[at - 1], parts[at + 1]].some((p) => isMarker(p) && p?.text !== "text")
  for (const [at, part] of parts.entries()) {
    const { role } = part
    const text = role === "tools" ? part.text.replace(MARKER, "") : part.text
    if (isMarker(part) || isLifetime(at)) continue
    if (/^data:[\w/+.-]+;base64,/.test(text) || (role === "other" && text.length > LONGEST_ID)) {
      spans.push({ source: "data", role, name: null, text, tokens: 0 })
    } else if (role === "other") {
      structure += `${text}\n`
    } else {
      for (const piece of piecesOf(part) ?? [{ source: BY_ROLE[role], name: null, text }]) {
        const tokens = piece.tokens ?? countTokens(piece.text)
        through[piece.source] += tokens
        spans.push({ source: piece.source, role, name: piece.name, text: piece.text, tokens })
      }
    }
  }
  sections.push({ element, spans, structure, through })
}
