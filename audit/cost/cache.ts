import type { Examined } from "../../reconcile/examine.ts"
import { isAgentCall } from "../../reconcile/targets.ts"
import { blocksOf } from "../../records/format.ts"
import type { FoldCause } from "../../records/types.ts"
import { type Layout, layOut, type Section, totalOf } from "./layout.ts"
import type { Source, Span } from "./sources.ts"

/** Where a call first differs from the one before it. It holds no text, so it is fit for sharing. */
export interface CacheBreak {
  /** The number of the call that it was compared with. */
  against: number
  /** Whose text differs. `structure` is a role, type or id, and `model` means that no cache is shared at all. */
  source: Source | "structure" | "model"
  name: string | null
  /** The element of the request, and the character in that element's text. */
  place: string
  offset: number
  /** An estimate of the tokens from there on, which no cache can serve. */
  tokens: number
  /** What changed in our blocks, when that is what differs. */
  items?: { added: string[]; removed: string[]; changed: string[] }
  /** Why Waybill made a new opening for this call, if it did. */
  fold?: FoldCause
  /** In dollars, where the host has prices. */
  cost?: number
}

/** One request, counted by source and set against the one before. */
export interface RequestCost {
  layout: Layout
  /** The number of the call that it was compared with, if there was one. */
  against: number | null
  cacheBreak?: CacheBreak
  /** The text around the break, in both calls. */
  excerpt?: { before: string; after: string }
  /** The text of the sections that the call before did not have in their place. */
  added(): Span[]
}

/** Takes calls in the order that `examine` gives them. A call whose request cannot be read has no account. */
export function openCostReader(countTokens: (text: string) => number): (examined: Examined) => RequestCost | undefined {
  let last: { session: string; number: number; layout: Layout } | undefined
  return ({ request, call, receipt: { session, number, purpose } }) => {
    if (!request || number === null) return undefined
    const { dispatch, journal } = call
    // A call under a prompt of its own, such as a title, shares no cache with the conversation.
    const previous = isAgentCall(call) && last?.session === session ? last : undefined
    const options = {
      worktree: journal.header.worktree,
      bundle: dispatch?.journal.bundle(dispatch.bundle),
      countTokens,
    }
    const layout = layOut(request, options, previous?.layout)
    // The conversation goes on from the call before a side question, and so does its cache.
    if (isAgentCall(call) && purpose !== "generate") last = { session, number, layout }
    return {
      layout,
      against: previous?.number ?? null,
      ...(previous && findBreak(previous.layout, layout, previous.number, dispatch?.fold)),
      added: () => addedSpans(previous?.layout, layout),
    }
  }
}

type BreakFinding = Pick<RequestCost, "cacheBreak" | "excerpt">
type Zone = "head" | "history"

const EXCERPT = 60

function findBreak(before: Layout, after: Layout, against: number, fold?: FoldCause): BreakFinding {
  const total = totalOf(after.tokens)
  if (before.model !== after.model) {
    return { cacheBreak: { against, source: "model", name: null, place: "model", offset: 0, tokens: total } }
  }
  const zone = firstUnlike(before, after, "head") ? "head" : "history"
  const { old, now } = firstUnlike(before, after, zone) ?? {}
  const [oldText, newText] = [textOf(old), textOf(now)]
  // A history that only grew, or only lost its end, is still served from the cache.
  const grew =
    old === before.history.at(-1) && newText.startsWith(oldText) && now?.structure.startsWith(old?.structure ?? "")
  if (zone === "history" && (!old || !now || grew)) return {}

  let offset = 0
  while (offset < oldText.length && oldText[offset] === newText[offset]) offset++
  const span = blame(spanAt(old, offset), spanAt(now, offset), before, after)
  if (!span) offset = 0
  const { key, index } = (now ?? (old as Section)).element
  const earlier = after[zone][(now ? after[zone].indexOf(now) : after[zone].length) - 1]
  const cached = [earlier, zone === "history" ? after.head.at(-1) : undefined].reduce(
    (sum, section) => sum + (section ? totalOf(section.through) : 0),
    tokensBefore(now, offset),
  )
  const around = (text: string): string => text.slice(Math.max(0, offset - EXCERPT), offset + EXCERPT)
  return {
    cacheBreak: {
      against,
      source: span?.source ?? "structure",
      name: span?.name ?? null,
      place: index === null ? key : `${key}[${index}]`,
      offset,
      tokens: total - cached,
      ...(span?.source === "delimiters" || span?.source === "item"
        ? { items: itemChanges(before, after), ...(fold && { fold }) }
        : {}),
    },
    excerpt: span && { before: around(oldText), after: around(newText) },
  }
}

/** The first pair of sections that differ. One of the two is absent where its list has ended. */
function firstUnlike(before: Layout, after: Layout, zone: Zone): { old?: Section; now?: Section } | undefined {
  const [olds, nows] = [before[zone], after[zone]]
  if (olds === nows) return undefined
  // A continuation never shows the model's replies, so they cannot be compared with a request that does.
  const skipsReplies = before.continues || after.continues
  const isSkipped = (section?: Section): boolean =>
    section !== undefined &&
    ((section.spans.length === 0 && section.structure === "") || (skipsReplies && isReply(section)))
  for (let i = 0, j = 0; i < olds.length || j < nows.length; ) {
    const [old, now] = [olds[i], nows[j]]
    if (old === now || (old && now && isAlike(old, now))) {
      i++
      j++
    } else if (isSkipped(old)) i++
    else if (isSkipped(now)) j++
    else return { old, now }
  }
  return undefined
}

function isReply({ spans }: Section): boolean {
  return spans.every(({ role }) => role === "assistant" || role === "other")
}

function isAlike(a: Section, b: Section): boolean {
  return a.element.content === b.element.content || (a.structure === b.structure && textOf(a) === textOf(b))
}

function textOf(section: Section | undefined): string {
  return section?.spans.map(({ text }) => text).join("") ?? ""
}

/** The span that a difference belongs to. The space between two texts goes with the second. */
function spanAt(section: Section | undefined, offset: number): Span | undefined {
  const rest: Span[] = []
  let start = 0
  for (const span of section?.spans ?? []) {
    const tail = span.text.slice(Math.max(0, offset - start))
    if (/\S/.test(tail)) return span
    if (tail) rest.push(span)
    start += span.text.length
  }
  return rest[0]
}

/** Which of two differing spans broke the cache: the new one, unless it only took the place of a removed one. */
function blame(old: Span | undefined, now: Span | undefined, before: Layout, after: Layout): Span | undefined {
  if (!old || !now) return now ?? old
  if (now.source === "item" || (now.role !== "system" && now.role !== "tools")) return now
  const holds = ({ head }: Layout, test: (span: Span) => boolean): boolean => head.some(({ spans }) => spans.some(test))
  const isGone = !holds(after, ({ source, name }) => source === old.source && name === old.name)
  return isGone || holds(before, ({ text }) => text.trim() === now.text.trim()) ? old : now
}

/** A span that is cut counts in proportion. */
function tokensBefore(section: Section | undefined, offset: number): number {
  let tokens = 0
  let left = offset
  for (const { text, tokens: own } of section?.spans ?? []) {
    if (left <= 0) break
    tokens += left >= text.length ? own : Math.floor((own * left) / text.length)
    left -= text.length
  }
  return tokens
}

function itemChanges(before: Layout, after: Layout): CacheBreak["items"] {
  const itemsOf = ({ head, history, bundle, tokens }: Layout): Map<string, string> => {
    // An item that was altered on its way has no span, but is still in the block.
    const due = bundle && tokens.delimiters > 0 ? blocksOf(bundle).flatMap((block) => block.items) : []
    const items = new Map(due.map(({ name }) => [name, ""]))
    for (const { source, name, text } of [...head, ...history].flatMap(({ spans }) => spans)) {
      if (source === "item") items.set(name ?? "", text.trim())
    }
    return items
  }
  const [old, now] = [itemsOf(before), itemsOf(after)]
  return {
    added: [...now.keys()].filter((name) => !old.has(name)),
    removed: [...old.keys()].filter((name) => !now.has(name)),
    changed: [...now.keys()].filter((name) => old.has(name) && old.get(name) !== now.get(name)),
  }
}

function addedSpans(before: Layout | undefined, after: Layout): Span[] {
  return (["head", "history"] as const).flatMap((zone) =>
    after[zone]
      .filter((section, at) => {
        const old = before?.[zone][at]
        return !old || !isAlike(old, section)
      })
      .flatMap(({ spans }) => spans.filter(({ source }) => source !== "data")),
  )
}
