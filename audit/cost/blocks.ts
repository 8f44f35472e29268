import { findBlocks } from "../../reconcile/wire/blocks.ts"
import { blocksOf } from "../../records/format.ts"
import type { Block, RecordedBundle } from "../../records/types.ts"
import { sumOf } from "../../workspace/lists.ts"
import type { Piece, Source } from "./sources.ts"

/** Cuts our blocks out of a text, and leaves the rest to `owner`. In the history, only the call's supplements are ours. */
export function splitBlocks(text: string, bundle: RecordedBundle | undefined, owner: Source): Piece[] {
  const pieces: Piece[] = []
  let done = 0
  const take = (to: number, source: Source, name: string | null = null): void => {
    if (to > done) pieces.push({ source, name, text: text.slice(done, to) })
    done = Math.max(done, to)
  }
  const isSystem = owner === "host"
  const due = (isSystem ? bundle && blocksOf(bundle) : bundle?.supplements) ?? []
  for (const { offset, text: found, shape, claimed } of due.length > 0 || isSystem ? findBlocks(text) : []) {
    const isWhole = shape === "intact" || shape === "broken"
    const own = due.find(({ block }) => block.includes(claimed))
    if (offset < done || !(own || (isSystem && isWhole))) continue
    const { block = "", items = [] } = own ?? bundle ?? {}
    take(offset, owner)
    const first = pieces.length
    if (shape !== "end only") take(offset + found.indexOf("]") + 2, "delimiters")
    // The line that names the tag is part of the frame.
    const lead = block.slice(0, items[0]?.start ?? block.lastIndexOf("\n"))
    if (found.startsWith(lead)) take(offset + lead.length, "delimiters")
    // An item counts as itself only where it arrived whole.
    for (const { name, start, end } of items) {
      const at = found.indexOf(block.slice(start, end), done - offset)
      if (at < 0) continue
      take(offset + at, isSystem ? "other" : owner)
      take(offset + at + end - start, "item", name)
    }
    if (isWhole) take(offset + found.lastIndexOf("[") - 1, isSystem ? "other" : owner)
    take(offset + found.length, shape !== "start only" ? "delimiters" : isSystem ? "other" : owner)
    if (found === own?.block) chargeAsRecorded(pieces.slice(first), own)
  }
  take(text.length, owner)
  return pieces
}

/** So that a block has one size in every report. Its first delimiter stands for all of its frame. */
function chargeAsRecorded(pieces: readonly Piece[], { tokens, items }: Block): void {
  const costs = new Map(items.map((item) => [item.name, item.tokens ?? 0]))
  const frame = tokens - sumOf(items, (item) => item.tokens ?? 0)
  for (const [at, piece] of pieces.entries()) piece.tokens = at === 0 ? frame : (costs.get(piece.name ?? "") ?? 0)
}
