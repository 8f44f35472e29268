import { deflateSync, inflateSync } from "node:zlib"
import { findSharedRanges } from "./delta.ts"
import type { SharedRange, Text } from "./types.ts"

/** Four little-endian 32-bit numbers: the payload's length, the frame's number, its base's plus one, and `context`. */
const HEAD = 16
/** So much of the base, up to `context`, primes the compressor. */
const DICTIONARY = 16_384

export interface Base {
  ref: number
  bytes: Buffer
}

/** One text as its difference from a base. The payload repeats both numbers, so that zlib's checksum covers them. */
export function encodeFrame(ref: number, bytes: Buffer, base?: Base): Buffer {
  const copies = base ? findSharedRanges(base.bytes, bytes) : []
  const pieces: Buffer[] = [Buffer.from(`${JSON.stringify([ref, base?.ref ?? null, copies])}\n`)]
  let done = 0
  let copied = 0
  let context = 0
  let most = 0
  for (const [to, from, length] of [...copies, [bytes.length, base?.bytes.length ?? 0, 0] as SharedRange]) {
    pieces.push(bytes.subarray(done, to))
    // New text is most like what stood just before it.
    if (to - done > most) [most, context] = [to - done, Math.max(from, copied)]
    done = to + length
    copied = from + length
  }
  const payload = deflateSync(Buffer.concat(pieces), primed(base?.bytes, context))
  const head = Buffer.alloc(HEAD)
  for (const [at, value] of [payload.length, ref, base ? base.ref + 1 : 0, context].entries()) {
    head.writeUInt32LE(value, 4 * at)
  }
  return Buffer.concat([head, payload])
}

function primed(base: Buffer | undefined, context: number): { dictionary?: Buffer } {
  return base && context > 0 ? { dictionary: base.subarray(Math.max(0, context - DICTIONARY), context) } : {}
}

interface Frame {
  base: number | null
  context: number
  payload: Buffer
}

/** Reads the texts of one file. Read in the order written, each costs only what is new in it. */
export class TextReader {
  readonly #frames = new Map<number, Frame>()
  /** The latest text of each chain, in memory that its successor takes over. */
  readonly #tips = new Map<number, Text & { room: Buffer }>()
  readonly #broken = new Set<number>()
  readonly last: number = -1

  constructor(file: Buffer) {
    for (let at = 0; at + HEAD <= file.length; ) {
      const end = at + HEAD + file.readUInt32LE(at)
      const ref = file.readUInt32LE(at + 4)
      const base = file.readUInt32LE(at + 8) - 1
      if (end > file.length || ref <= this.last || base >= ref) break
      const context = file.readUInt32LE(at + 12)
      this.#frames.set(ref, { base: base < 0 ? null : base, context, payload: file.subarray(at + HEAD, end) })
      this.last = ref
      at = end
    }
  }

  read(ref: number): Text | undefined {
    const chain: number[] = []
    try {
      for (let link: number | null = ref; link !== null && !this.#tips.has(link); link = this.#frame(link).base) {
        chain.push(link)
      }
      for (const link of chain.toReversed()) this.#rebuild(link)
      return this.#tips.get(ref)
    } catch {
      this.#broken.add(ref)
      return undefined
    }
  }

  #frame(ref: number): Frame {
    const frame = this.#frames.get(ref)
    if (!frame || this.#broken.has(ref)) throw new Error(`Text ${ref} is lost`)
    return frame
  }

  #rebuild(ref: number): void {
    const { base, context, payload } = this.#frame(ref)
    const tip = base === null ? undefined : this.#tips.get(base)
    const old = tip?.bytes ?? Buffer.alloc(0)
    const inflated = inflateSync(payload, primed(old, context))
    let taken = inflated.indexOf("\n") + 1
    const [ownRef, ownBase, copies]: [number, number | null, SharedRange[]] = JSON.parse(
      inflated.toString("latin1", 0, taken),
    )
    if (ownRef !== ref || ownBase !== base) throw new Error(`The head of text ${ref} is damaged`)
    const pieces: Buffer[] = []
    const kept = copies[0]?.[0] === 0 && copies[0][1] === 0 ? copies[0][2] : 0
    let done = kept
    for (const [to, from, length] of copies) {
      if (from + length > old.length) throw new Error(`Text ${ref} does not fit its base`)
      if (to < kept) continue
      pieces.push(inflated.subarray(taken, taken + to - done), old.subarray(from, from + length))
      taken += to - done
      done = to + length
    }
    const rest = Buffer.concat([...pieces, inflated.subarray(taken)])
    const size = kept + rest.length
    let room = tip?.room
    if (!room || room.length < size) {
      room = Buffer.allocUnsafe(Math.ceil(size * 1.25))
      old.copy(room, 0, 0, kept)
    }
    rest.copy(room, kept)
    if (base !== null) this.#tips.delete(base)
    this.#tips.set(ref, { bytes: room.subarray(0, size), base, copies, room })
  }
}
