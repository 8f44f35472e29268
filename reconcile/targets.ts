import { blocksOf, ROUTER_AGENT, recordsOf } from "../records/format.ts"
import type {
  Anchor,
  Echo,
  Journal,
  Place,
  Receipt,
  RecordedBundle,
  Supplement,
  WithJournal,
} from "../records/types.ts"
import type { Call } from "./calls.ts"
import type { ReasonCode } from "./reasons.ts"
import { digestOf, findBlocks, type Hit } from "./wire/blocks.ts"
import type { Role } from "./wire/formats.ts"

/** A hit, and where in the request it lies. */
export interface PlacedHit extends Hit {
  role: Role
  place: string
  /** It lies in the conversation, so even a system message there is not the system slot. */
  isInHistory?: boolean
  follows(anchor: Anchor): boolean
}

export type Copy = PlacedHit & { kind: Receipt["copies"][number]["kind"] }

/** A text that a call should carry, and its place. */
export interface DueText {
  text: string
  digest: string
  role: Role
  /** Absent for the opening. */
  supplement?: Supplement
}

/** What one call should carry. */
export interface Due {
  texts: readonly DueText[]
  bundle?: RecordedBundle
  /** The digests of supplements that it may hold or lack, in any state. */
  retold?: readonly string[]
  /** Set when the records cannot say. */
  unknown?: ReasonCode
}

/** What an audit looks for: Waybill's own block, or a text that the user names. */
export interface Target {
  find(text: string): Hit[]
  due(call: Call): Due
  /** The hits that are copies of something, and of what kind each is. */
  copies(hits: readonly PlacedHit[], call: Call, due: Due): Copy[]
}

const NOTHING: Due = { texts: [] }

/** Whether a call runs under an agent's own system prompt. V1 compacts under a prompt of its own. */
export function isAgentCall({ hook, dispatch, journal }: Call): boolean {
  if (isRouterCall({ hook, dispatch, journal })) return false
  const purpose = (hook ?? dispatch)?.purpose
  return purpose !== "title" && !(purpose === "compaction" && journal.header.host.line === "v1")
}

/** The injector leaves a router's session alone, so any call that it dispatched is an agent's. */
export function isRouterCall({ hook, dispatch, journal }: Pick<Call, "hook" | "dispatch" | "journal">): boolean {
  return hook?.agent === ROUTER_AGENT && !dispatch && journal.header.parent !== undefined
}

const isCompaction = ({ hook, dispatch }: Call): boolean => (hook ?? dispatch)?.purpose === "compaction"

/** Whether the host may have retold the conversation in one message, as it does for a title or a summary. */
const isRetold = (call: Call): boolean => !isAgentCall(call) || isCompaction(call)

/** V2 shortens, flattens or leaves out messages to make a compaction fit, after every hook. So only the opening is due. */
function openingOf({ texts, ...due }: Due, bundle: RecordedBundle): Due {
  const retold = texts.flatMap(({ supplement, digest }) => (supplement ? digest : []))
  const opening = texts.filter(({ supplement }) => !supplement)
  return { ...due, texts: opening, retold, bundle: due.bundle && { ...bundle, supplements: undefined } }
}

/** Only the observer can say what the host stored. */
const echoesAt = (hook?: WithJournal<"hook">): Echo[] =>
  hook?.journal.header.writer === "observer" ? (hook.echoes ?? []) : []

export function blockTarget(journals: readonly Journal[]): Target {
  const dues = new WeakMap<RecordedBundle, Due>()
  const ours = new Set<string>()
  const allEchoes = recordsOf(journals, "hook").flatMap(echoesAt)
  const everEchoed = new Set(allEchoes.map(({ digest }) => digest))
  return {
    find: findBlocks,
    due(call) {
      if (!isAgentCall(call)) return NOTHING
      if (!call.dispatch) return { ...NOTHING, unknown: "no_dispatch" }
      const bundle = call.dispatch.journal.bundle(call.dispatch.bundle)
      if (!bundle) return { ...NOTHING, unknown: "dispatch_lost" }
      const due = dues.get(bundle) ?? recover(bundle)
      dues.set(bundle, due)
      for (const { digest } of due.texts) ours.add(digest)
      return isCompaction(call) ? openingOf(due, bundle) : due
    },
    copies(hits, call, due) {
      const echoes = [...echoesAt(call.hook)]
      const isEcho = (hit: PlacedHit, own: DueText | undefined): boolean => {
        const { role, claimed } = hit
        if ((role !== "system" || hit.isInHistory) && isRetold(call))
          return everEchoed.has(claimed) || Boolean(due.retold?.includes(claimed))
        // A supplement in its place is an echo only if that very message quotes it: a quote elsewhere may not have been sent.
        const anchor = own?.supplement && isInPlace(hit, own) ? own.supplement.anchor.message : undefined
        const at = echoes.findIndex(
          (echo) => echo.digest === claimed && echo.role === role && (anchor === undefined || echo.message === anchor),
        )
        return at >= 0 && echoes.splice(at, 1).length > 0
      }
      // A lone delimiter with a digest that we never sent is somebody writing about Waybill.
      const blocks = joinHalves(hits).filter(
        (hit) => hit.shape === "intact" || hit.shape === "broken" || ours.has(hit.claimed),
      )
      return blocks.map((hit) => {
        const claimed = due.texts.find(({ digest }) => digest === hit.claimed)
        const other = hit.shape === "intact" || !claimed ? "rival" : "damaged"
        return { ...hit, kind: isEcho(hit, claimed) ? "echo" : hit.text === claimed?.text ? "exact" : other }
      })
    },
  }
}

const ROLES: Record<Place, Role> = { prompt: "user", message: "user", result: "tool", system: "system" }

/** The dispatch is evidence like any other: its block must stand up to the same recovery as the one on the wire. */
function recover(bundle: RecordedBundle): Due {
  const texts: DueText[] = []
  for (const each of blocksOf(bundle)) {
    const [hit] = findBlocks(each.block)
    if (hit?.shape !== "intact" || hit.text !== each.block) return { ...NOTHING, unknown: "dispatch_false" }
    const supplement = bundle.supplements?.find((one) => one === each)
    texts.push({ text: hit.text, digest: hit.claimed, role: ROLES[supplement?.anchor.place ?? "system"], supplement })
  }
  return { texts, bundle }
}

export function isInPlace(hit: PlacedHit, { role, supplement }: DueText): boolean {
  return hit.role === role && (supplement ? hit.follows(supplement.anchor) : !hit.isInHistory)
}

/** A block that was split over two strings is one damaged copy, not two. */
function joinHalves(hits: readonly PlacedHit[]): PlacedHit[] {
  const started = new Set<string>()
  return hits.filter(({ shape, claimed }) => {
    if (shape === "start only") started.add(claimed)
    return shape !== "end only" || !started.delete(claimed)
  })
}

/** So much of a text's start or end, found without the rest, is taken for a damaged copy. */
const EDGE = 40

/** Any text. Line ends and the space around it do not count, since hosts and editors change them. */
export function textTarget(journals: readonly Journal[], expected: string): Target {
  const text = expected.replaceAll("\r\n", "\n").trim().toWellFormed()
  const digest = digestOf(text)
  const edge = Math.min(EDGE, text.length >> 1)
  const find = (given: string): Hit[] => {
    const within = given.replaceAll("\r\n", "\n")
    const hit = (offset: number, shape: Hit["shape"]): Hit => {
      return { offset, text: within.slice(offset, offset + text.length), claimed: digest, shape }
    }
    const hits: Hit[] = []
    for (let at = within.indexOf(text); at >= 0; at = within.indexOf(text, at + text.length))
      hits.push(hit(at, "intact"))
    // Half of a short text is too common to mean anything.
    if (hits.length > 0 || edge < 12) return hits
    const start = within.indexOf(text.slice(0, edge))
    const end = within.indexOf(text.slice(-edge))
    if (start >= 0) return [hit(start, "start only")]
    return end >= 0 ? [hit(Math.max(0, end + edge - text.length), "end only")] : []
  }
  // Each journal records the user's side of the history anew.
  const typed = new Map<string, number>()
  for (const { journal, text } of recordsOf(journals, "prompt")) {
    const copies = find(journal.text(text)?.bytes.toString() ?? "").filter(({ shape }) => shape === "intact")
    typed.set(journal.id, (typed.get(journal.id) ?? 0) + copies.length)
  }
  return {
    find,
    due: (call) => (isAgentCall(call) ? { texts: [{ text, digest, role: "system" }] } : NOTHING),
    copies(hits, call) {
      let unclaimed = isRetold(call) ? Number.POSITIVE_INFINITY : (typed.get(call.hook?.journal.id ?? "") ?? 0)
      const isEcho = ({ role }: PlacedHit): boolean =>
        role === "assistant" || role === "tool" || (role === "user" && unclaimed-- > 0)
      const whole = hits.filter(({ shape }) => shape === "intact")
      const copies = whole.map((hit): Copy => ({ ...hit, kind: isEcho(hit) ? "echo" : "exact" }))
      if (!isAgentCall(call) || copies.some(({ kind }) => kind === "exact")) return copies
      const damaged = hits.find(({ shape, role }) => shape !== "intact" && role === "system")
      return damaged ? [...copies, { ...damaged, kind: "damaged" }] : copies
    },
  }
}
