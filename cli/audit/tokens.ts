/** For where loading the tokenizer would cost more than the whole command. */
export function roughTokens(text: string): number {
  return Math.ceil(text.length / 4)
}

export const ROUGH = "a rough estimate, at four characters a token"
export const ESTIMATED = "estimated with o200k"

/** The tokenizer takes quadratic time on an unbroken run, so it gets pieces, cut at a line's end where there is one. */
const PIECE = /.{1,2000}(?:\n|$)|.{1,2000}/gsu
const REMEMBERED = 5000

/** Counts as the calls stream by. The items' counter would keep every text in memory, and its digest on disk. */
export async function loadTokenizer(): Promise<(text: string) => number> {
  const { countTokens } = await import("gpt-tokenizer/encoding/o200k_base")
  const plainText = { disallowedSpecial: new Set<string>() }
  const counts = new Map<string, number>()
  return (text) => {
    if (counts.size > REMEMBERED) counts.clear()
    let sum = 0
    for (const piece of text.match(PIECE) ?? []) {
      const tokens = counts.get(piece) ?? countTokens(piece, plainText)
      counts.set(piece, tokens)
      sum += tokens
    }
    return sum
  }
}
