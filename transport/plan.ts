import type { View } from "../candidates/types.ts"
import { gateOf } from "../compiler/pool.ts"
import { render } from "../compiler/render.ts"
import { blocksOf } from "../records/format.ts"
import type { Basis, Block, FoldCause, RecordedBundle } from "../records/types.ts"
import type { Anchors } from "./anchors.ts"
import { openingLead, supplementLead } from "./block.ts"
import { type Payload, toOpening, toPayload } from "./payload.ts"

/** The blocks of one call. Its bundle is all that is needed to go on from it. */
export interface Plan extends Payload {
  /** The view that it was made for, which spares compiling that again. */
  view?: View
  /** Some of its supplements did not reach the model, and are no longer in its bundle. */
  hasDropped?: boolean
}

export interface Planned {
  plan: Plan
  /** Why the blocks that were sent before are not all sent again. */
  fold?: FoldCause
}

/** All that a call's plan depends on, but for the plan before it. */
export interface Situation {
  view: View
  tag: string
  basis: Basis
  anchors: Anchors
  /** The provider seems to drop old messages, and supplements would go with them. */
  isCut?: boolean
  /** The optional rules that the agent has edited itself. It knows their new text, so that waits for the next fold. */
  ownEdits?: ReadonlySet<string>
}

/** Keeps every block that was sent, and adds what has become due in a new one. Where it cannot, it folds. */
export function planCall(last: Plan | undefined, situation: Situation): Planned {
  const extended = last ? extend(last, situation) : "start"
  if (typeof extended !== "string") return { plan: extended }

  const { view, tag, basis, anchors } = situation
  const { placed = [] } = anchors
  // What is in the messages cannot be taken back. The next call will be rid of it.
  if (last && findChange(placed, situation)) return { plan: last }
  const opening = toOpening(view, tag, placed)
  if (opening.refusal) return { plan: { ...opening, view } }
  const bundle = { ...opening.bundle, ...(placed.length > 0 && { supplements: [...placed] }), basis }
  return { plan: { ...opening, bundle, view }, fold: textOf(bundle) === textOf(last?.bundle) ? undefined : extended }
}

function extend(last: Plan, situation: Situation): Plan | FoldCause {
  const { view, tag, basis, anchors, isCut } = situation
  const { bundle } = last
  const lost = lostCache(bundle.basis, basis)
  if (lost) return lost
  if (last.hasDropped) return "dropped"
  // One whose anchor is undone has left the prefix already, so it can be withdrawn without a fold.
  const earlier = (bundle.supplements ?? []).filter(
    (each) => anchors.holds(each.anchor) || !findChange([each], situation),
  )
  const next = last.view === view ? { ...last, added: [] } : addDue({ ...bundle, supplements: earlier }, situation)
  if (typeof next === "string") return next

  const staying = earlier.filter(({ anchor }) => anchors.holds(anchor))
  const unplaced = [...earlier.filter((each) => !staying.includes(each)), ...next.added]
  if (staying.length + unplaced.length > 0) {
    if (view.settings.late_rules === "fold") return "setting"
    if (isCut) return "cut"
  }
  if (unplaced.length === 0 && last.view === view && JSON.stringify(basis) === JSON.stringify(bundle.basis)) return last

  const supplements = [...staying]
  if (unplaced.length > 0) {
    if (!bundle.block.includes(openingLead(tag).text)) return "unannounced"
    const anchor = anchors.last()
    if (typeof anchor === "string") return anchor
    for (const { block, tokens, items } of unplaced) supplements.push({ block, tokens, items, anchor })
  }
  const { budget, trace, byPath, additions } = next.bundle
  const hinted = [...new Set([bundle, next.bundle].flatMap((each) => each.hinted ?? []))]
  return {
    bundle: { ...bundle, supplements, basis, budget, trace, byPath, hinted, additions },
    notices: next.notices,
    view,
  }
}

/** When the provider's cache is lost anyway, a fold costs nothing. */
function lostCache(before: Basis | undefined, now: Basis): FoldCause | undefined {
  if (!before) return "start"
  if (before.summary !== now.summary) return "compaction"
  if (before.model !== now.model) return "model"
  return before.thread === now.thread ? undefined : "thread"
}

/** Compiles what is due beyond the blocks that were sent, in the budget that they leave. */
function addDue(bundle: RecordedBundle, situation: Situation): (Payload & { added: Block[] }) | FoldCause {
  const { view, tag } = situation
  const sent = blocksOf(bundle)
  const change = findChange(sent, situation)
  if (change) return change
  if (sent.reduce((sum, { tokens }) => sum + tokens, 0) > view.budget) return "budget"
  const next = toPayload(view, supplementLead(tag), sent)
  if (next.refusal) return "budget"

  const isReduced = ({ items }: Block, only?: string): boolean => {
    const reduced = new Set(items.filter(({ form }) => form !== "full").map(({ name }) => `${name}#full`))
    return view.candidates.some((each) => reduced.has(each.candidate_id) && (!only || each.requirement === only))
  }
  const couldBeRicher = view.budget > bundle.budget && sent.some((block) => isReduced(block))
  if (couldBeRicher || isReduced(next.bundle, "REQUIRED")) return "budget"
  const wholeAmong = (blocks: readonly Block[]): number => {
    const whole = wholeItemsIn(blocks)
    return view.first.filter((name) => whole.has(name)).length
  }
  const kept = wholeAmong([...sent, next.bundle])
  if (kept < view.first.length && kept < wholeAmong([toOpening(view, tag).bundle])) return "budget"
  return { ...next, added: next.bundle.items.length > 0 ? [next.bundle] : [] }
}

/** Whether any of these blocks holds text that the view no longer has. */
function findChange(blocks: readonly Block[], { view, ownEdits }: Situation): "withdrawn" | "edited" | undefined {
  if (blocks.length === 0) return undefined
  const due = new Map(view.candidates.filter((each) => !gateOf(each)).map((each) => [each.candidate_id, each]))
  const names = new Set(Array.from(due.values(), ({ source_ref }) => source_ref))
  if (blocks.some(({ items }) => items.some(({ name }) => !names.has(name)))) return "withdrawn"
  const isSame = ({ block, items }: Block): boolean =>
    items.every(({ name, form, start, end }) => {
      const now = due.get(`${name}#${form}`)
      return now && (ownEdits?.has(name) || withinTags(render([now]).text) === withinTags(block.slice(start, end)))
    })
  return blocks.every(isSame) ? undefined : "edited"
}

/** An item's label and text. The name of its tags depends on the other items of its block. */
const withinTags = (item: string): string => item.slice(item.indexOf(" "), item.lastIndexOf("<"))

/** The items that a plan sends. */
export function itemNamesIn({ bundle }: Plan): ReadonlySet<string> {
  return new Set(blocksOf(bundle).flatMap(({ items }) => items.map(({ name }) => name)))
}

function wholeItemsIn(blocks: readonly Block[]): ReadonlySet<string> {
  return new Set(blocks.flatMap(({ items }) => items.flatMap(({ name, form }) => (form === "full" ? name : []))))
}

/** Tells the items of which the next plan has more than the one that was sent: any form, or the whole text. */
export function gainedBy(next: Plan, sent: Plan): (item: string) => boolean {
  const [had, coming] = [itemNamesIn(sent), itemNamesIn(next)]
  const [hadWhole, comingWhole] = [wholeItemsIn(blocksOf(sent.bundle)), wholeItemsIn(blocksOf(next.bundle))]
  return (item) => (coming.has(item) && !had.has(item)) || (comingWhole.has(item) && !hadWhole.has(item))
}

function textOf(bundle: RecordedBundle | undefined): string {
  return bundle ? Array.from(blocksOf(bundle), ({ block }) => block).join() : ""
}
