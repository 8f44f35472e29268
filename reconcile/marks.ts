/** A short stretch of a turn that a call leaves out. Finding it in the request more often than `most` is a leak. */
export interface Mark {
  text: string
  /** How often the turns that do go hold the same words. */
  most: number
  /** It is too particular for any system text to hold by chance, so the system slot is searched as well. */
  anywhere: boolean
}

/** A shorter mark counts only as the whole of a user's message. */
export const SHORTEST = 12

/** Marks hold no line break. */
export function writeMarks(marks: readonly Mark[]): string {
  return marks.map(({ text, most, anywhere }) => `${most} ${anywhere ? "+" : "-"} ${text}`).join("\n")
}

export function readMarks(written: string): Mark[] {
  return [...written.matchAll(/(\d+) ([+-]) ([^\n]+)/g)].map(([, most, reach, text = ""]) => ({
    text,
    most: Number(most),
    anywhere: reach === "+",
  }))
}

/** Gives the index of a mark for each time that a text holds it. */
export type MarkFinder = (text: string, isUsers: boolean) => number[]

// Each character is shifted out after ten more, so this hashes the last ten, and one pass finds any number of marks.
const roll = (hash: number, code: number): number => ((hash << 3) + code) & 0x3fffffff
const SIEVE = 65_521

export function markFinder(marks: readonly Mark[]): MarkFinder {
  const whole = new Map<string, number>()
  const byEnding = new Map<number, [text: string, index: number][]>()
  const sieve = new Uint8Array(SIEVE)
  for (const [index, { text }] of marks.entries()) {
    if (text.length < SHORTEST) {
      whole.set(text, index)
      continue
    }
    let hash = 0
    for (let at = text.length - SHORTEST; at < text.length; at++) hash = roll(hash, text.charCodeAt(at))
    sieve[hash % SIEVE] = 1
    byEnding.get(hash)?.push([text, index]) ?? byEnding.set(hash, [[text, index]])
  }
  return (text, isUsers) => {
    const same = isUsers ? whole.get(text.trim()) : undefined
    const found = same === undefined ? [] : [same]
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at))
      if (sieve[hash % SIEVE] === 0) continue
      for (const [mark, index] of byEnding.get(hash) ?? []) if (text.endsWith(mark, at + 1)) found.push(index)
    }
    return found
  }
}

/** The estimate behind the figures for threads. Counting exactly would load the tokenizer into the host. */
export function roughTokens(text: string): number {
  return Buffer.byteLength(text) / 4
}
