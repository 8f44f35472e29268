import type { SharedRange } from "../../records/types.ts"

/** One top-level value of a JSON object, or one entry of a top-level array. */
export interface Element<Content> {
  key: string
  index: number | null
  start: number
  end: number
  content: Content
}

export interface Earlier<Content> {
  elements: readonly Element<Content>[]
  /** What the new body shares with the one that these elements are from. */
  copies: readonly SharedRange[]
}

const [QUOTE, BACKSLASH, COMMA, COLON] = [0x22, 0x5c, 0x2c, 0x3a]
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d]

/**
 * Splits a request body into elements, and has `read` make sense of each. Elements whose bytes the earlier body had
 * too are taken over unread, which keeps a long session from costing the square of its length. Throws on bad JSON.
 */
export function outline<Content>(
  body: Buffer,
  read: (key: string, value: unknown) => Content,
  earlier: Earlier<Content> = { elements: [], copies: [] },
): Element<Content>[] {
  const [to, from, length = 0] = earlier.copies[0] ?? []
  const shared = to === 0 && from === 0 ? length : 0
  // The byte after an element must be shared too: `40` is not the start of `400`.
  const elements = earlier.elements.slice(0, earlier.elements.findLastIndex(({ end }) => end < shared) + 1)
  let at = elements.at(-1)?.end ?? 0

  const peek = (): number | undefined => {
    while (isSpace(body[at])) at++
    return body[at]
  }
  const take = (byte: number): boolean => peek() === byte && ++at > 0
  const need = (byte: number): void => {
    if (!take(byte)) throw new SyntaxError(`Unexpected byte at ${at}`)
  }
  const parse = (): unknown => {
    const start = at
    at = endOfValue(body, start)
    return JSON.parse(body.toString("utf8", start, at))
  }
  const element = (key: string, index: number | null): void => {
    peek()
    const start = at
    const known = sameAsEarlier(earlier, start)
    if (known?.key === key) at += known.end - known.start
    const content = known?.key === key ? known.content : read(key, parse())
    elements.push({ key, index, start, end: at, content })
  }
  const restOfArray = (key: string, last: number): void => {
    for (let index = last + 1; take(COMMA); index++) element(key, index)
    need(CLOSE_ARRAY)
  }
  const member = (): void => {
    if (peek() !== QUOTE) throw new SyntaxError(`No key at ${at}`)
    const key = parse() as string
    need(COLON)
    const start = at
    if (take(OPEN_ARRAY) && peek() !== CLOSE_ARRAY) {
      element(key, 0)
      restOfArray(key, 0)
    } else {
      at = start
      element(key, null)
    }
  }

  const last = elements.at(-1)
  if (!last) {
    need(OPEN_OBJECT)
    member()
  } else if (last.index !== null) restOfArray(last.key, last.index)
  while (take(COMMA)) member()
  need(CLOSE_OBJECT)
  if (peek() !== undefined) throw new SyntaxError(`Text after the end, at ${at}`)
  return elements
}

function sameAsEarlier<Content>({ elements, copies }: Earlier<Content>, start: number): Element<Content> | undefined {
  const copy = copies[lastAtOrBefore(copies, start, ([to]) => to)]
  if (!copy) return undefined
  const [to, from, length] = copy
  const element = elements[lastAtOrBefore(elements, start - to + from, ({ start }) => start)]
  return element?.start === start - to + from && element.end < from + length ? element : undefined
}

function lastAtOrBefore<Item>(sorted: readonly Item[], position: number, of: (item: Item) => number): number {
  let low = 0
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >> 1
    if (of(sorted[middle] as Item) <= position) low = middle + 1
    else high = middle
  }
  return low - 1
}

/** Finds only where a value ends. `JSON.parse` judges what lies within. */
function endOfValue(body: Buffer, start: number): number {
  let depth = 0
  for (let at = start; at < body.length; at++) {
    const byte = body[at]
    if (byte === QUOTE) {
      for (at++; at < body.length && body[at] !== QUOTE; at++) if (body[at] === BACKSLASH) at++
      if (depth === 0) return at + 1
    } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) depth++
    else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) {
      if (depth === 0) return at
      if (--depth === 0) return at + 1
    } else if (depth === 0 && (byte === COMMA || isSpace(byte))) return at
  }
  return body.length
}

function isSpace(byte: number | undefined): boolean {
  return byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09
}
