import { createHash } from "node:crypto"

/** Something in a text that may be what was due. */
export interface Hit {
  offset: number
  /** What was found, delimiters included. A block without its end runs to the end of the text. */
  text: string
  /** The digest that its delimiters claim. */
  claimed: string
  /** `intact`: both delimiters, around a render that hashes to their digest. `broken`: both, around anything else. */
  shape: "intact" | "broken" | "start only" | "end only"
}

/** Before format 4 a digest had 32 digits. */
const DELIMITER = /\[waybill v1 (begin|end) ([0-9a-f]{12,32})\]/g

// The injector has its own code for delimiters and digests, so that one mistake cannot fool both sides.
export function digestOf(render: string): string {
  return createHash("sha256").update(render).digest("hex").slice(0, 32)
}

/** The blocks and pieces of blocks in a text. Delimiters inside an intact block are its content. */
export function findBlocks(text: string): Hit[] {
  if (!text.includes("[waybill v1 ")) return []
  const hits: Hit[] = []
  const open = new Map<string, { hit: Hit; inside: number }>()
  for (const { 0: delimiter, 1: side, 2: claimed = "", index: offset } of text.matchAll(DELIMITER)) {
    const start = open.get(claimed)
    if (side === "begin") {
      const hit: Hit = { offset, text: text.slice(offset), claimed, shape: "start only" }
      open.set(claimed, { hit, inside: offset + delimiter.length })
      hits.push(hit)
    } else if (start) {
      open.delete(claimed)
      const inner = text.slice(start.inside, offset)
      const intact = inner.startsWith("\n") && inner.endsWith("\n") && digestOf(inner.slice(1, -1)).startsWith(claimed)
      start.hit.text = text.slice(start.hit.offset, offset + delimiter.length)
      start.hit.shape = intact ? "intact" : "broken"
      if (!intact) continue
      for (const quoted of hits.splice(hits.lastIndexOf(start.hit) + 1)) {
        if (open.get(quoted.claimed)?.hit === quoted) open.delete(quoted.claimed)
      }
    } else {
      hits.push({ offset, text: delimiter, claimed, shape: "end only" })
    }
  }
  return hits
}
