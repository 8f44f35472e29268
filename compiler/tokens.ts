const [VOWEL, CONSONANT, CAPITAL, DIGIT, SPACE, MARK] = [0, 1, 2, 3, 4, 5]

const KINDS = Uint8Array.from({ length: 128 }, (_, code) => {
  const patterns = [/[aeiouy]/, /[a-z]/, /[A-Z]/, /\d/, / /, /./s]
  return patterns.findIndex((pattern) => pattern.test(String.fromCharCode(code)))
})

// Tenths of a token that a character (column) adds after another (row). Tokens tend to end where the kind of
// character changes, and text that cannot be pronounced splits more often than words do.
const TENTHS = Uint8Array.from(
  [
    [3, 2, 10, 10, 0, 10],
    [2, 6, 10, 10, 0, 10],
    [3, 5, 6, 10, 0, 10],
    [10, 10, 10, 4, 0, 10],
    [10, 10, 10, 20, 3, 10],
    [2, 2, 5, 10, 0, 8],
  ].flat(),
)

/** An estimate of o200k tokens that errs on the high side. It spares the compiler the loading of a vocabulary. */
export function estimateTokens(text: string): number {
  let tenths = 0
  let previous = SPACE
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at)
    const kind = code < 128 ? (KINDS[code] as number) : DIGIT
    if (code < 128) tenths += TENTHS[previous * 6 + kind] as number
    else tenths += code < 0x800 ? 10 : 20
    previous = kind
  }
  return Math.ceil(tenths / 10)
}
