const DIGIT = 3
const SPACE = 4

/** The kind of each ASCII character: vowel, consonant, capital, digit, space or mark. */
const KINDS = Uint8Array.from({ length: 128 }, (_, code) => {
  const patterns = [/[aeiouy]/, /[a-z]/, /[A-Z]/, /\d/, / /, /./s]
  return patterns.findIndex((pattern) => pattern.test(String.fromCharCode(code)))
})

// Tenths of a token that a character (column) adds after another (row). Tokens tend to end where the kind of
// character changes, and text that cannot be pronounced splits more often than words do.
const TENTHS = Uint8Array.from(
  [
    [4, 1, 14, 11, 0, 10],
    [1, 5, 14, 11, 0, 10],
    [4, 8, 7, 11, 0, 10],
    [11, 11, 11, 4, 0, 10],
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
    // Other scripts cost a token a letter up to Arabic and two beyond, and like a digit they end a token.
    const kind = code < 128 ? (KINDS[code] as number) : DIGIT
    if (code < 128) tenths += TENTHS[previous * 6 + kind] as number
    else tenths += code < 0x700 ? 10 : 20
    previous = kind
  }
  return Math.ceil(tenths / 10)
}
