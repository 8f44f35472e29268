import { createHash } from "node:crypto"

/** Set aside for the two delimiters. No digest makes them cost more. */
export const DELIMITER_TOKENS = 88

/** Wraps a render in delimiters that name its digest, which no content can know in advance. */
export function toBlock(render: string): string {
  const digest = createHash("sha256").update(render).digest("hex").slice(0, 32)
  return `[waybill v1 begin ${digest}]\n${render}\n[waybill v1 end ${digest}]`
}
