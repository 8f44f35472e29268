import { createHash } from "node:crypto"

/** Set aside for the two delimiters. No digest makes them cost more. */
export const DELIMITER_TOKENS = 88

/** Wraps a render in delimiters that name its digest, which no content can know in advance. */
export function toBlock(render: string): string {
  const digest = createHash("sha256").update(render).digest("hex").slice(0, 32)
  return `[waybill v1 begin ${digest}]\n${render}\n[waybill v1 end ${digest}]`
}

/** The digest of each block, whole or cut, that a text quotes. */
export function quotedDigests(text: string): string[] {
  if (!text.includes("[waybill v1 ")) return []
  const open = new Set<string>()
  return [...text.matchAll(/\[waybill v1 (begin|end) ([0-9a-f]{32})\]/g)].flatMap(([, side, digest = ""]) => {
    if (side === "begin") open.add(digest)
    return side === "begin" || !open.delete(digest) ? [digest] : []
  })
}
