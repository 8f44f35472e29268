import type { SharedRange } from "./types.ts"

const PROBE = 48
const MISSES = 24

/**
 * The stretches of `text` that `base` holds too, in order. A request repeats the one before it but for a few places,
 * so this runs on the native compare and search, and never hashes or walks the whole.
 */
export function findSharedRanges(base: Buffer, text: Buffer): SharedRange[] {
  const head = agreeing(base, 0, text, 0, Math.min(base.length, text.length))
  const tail = agreeingBefore(base, base.length, text, text.length, Math.min(base.length, text.length) - head)
  const copies: SharedRange[] = head > 0 ? [[0, 0, head]] : []
  const rest = base.subarray(0, base.length - tail)
  const end = text.length - tail
  let done = head
  let from = head
  // Probing ever further ahead finds the end of new text in a few searches, however long it is.
  for (let probe = done, stride = PROBE, misses = 0; probe + PROBE <= end && misses < MISSES; ) {
    const found = rest.indexOf(text.subarray(probe, probe + PROBE), from)
    const after = found < 0 ? 0 : agreeing(rest, found, text, probe, Math.min(rest.length - found, end - probe))
    const before = found < 0 ? 0 : agreeingBefore(rest, found, text, probe, Math.min(found, probe - done))
    // A short match is likely boilerplate, and following it would skip the real continuation.
    if (before + after < 4 * PROBE) {
      probe += stride
      stride *= 2
      misses++
      continue
    }
    copies.push([probe - before, found - before, before + after])
    done = probe += after
    stride = PROBE
    misses = 0
    // Repeated text can match far ahead, so only a match about as long as its leap moves the search on.
    if (found - from < 8 * (before + after)) from = found + after
  }
  if (tail > 0) copies.push([end, base.length - tail, tail])
  return copies
}

function agreeing(a: Buffer, aStart: number, b: Buffer, bStart: number, most: number): number {
  return longest(most, (at, size) => a.compare(b, bStart + at, bStart + at + size, aStart + at, aStart + at + size))
}

function agreeingBefore(a: Buffer, aEnd: number, b: Buffer, bEnd: number, most: number): number {
  return longest(most, (at, size) => a.compare(b, bEnd - at - size, bEnd - at, aEnd - at - size, aEnd - at))
}

/** The length of the run, up to `most`, over which `compare` finds no difference. */
function longest(most: number, compare: (at: number, size: number) => number): number {
  let length = 0
  for (let step = 32_768; step >= 1 && length < most; ) {
    const size = Math.min(step, most - length)
    if (compare(length, size) === 0) length += size
    else step = size >> 1
  }
  return length
}
