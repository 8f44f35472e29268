import fc from "fast-check"
import { expect, test } from "vitest"
import { encodeFrame, TextReader } from "../../records/frames.ts"

const settings = { seed: 7, numRuns: Number(process.env.WAYBILL_RUNS ?? 150) }

function encode(texts) {
  return texts.map((bytes, ref) =>
    encodeFrame(ref, bytes, ref > 0 ? { ref: ref - 1, bytes: texts[ref - 1] } : undefined),
  )
}

// Few, long pieces, so that the texts repeat and reorder stretches worth copying.
const pieces = fc.array(fc.uint8Array({ maxLength: 400, size: "max" }), { minLength: 1, maxLength: 8 })
const texts = fc
  .tuple(pieces, fc.array(fc.array(fc.nat(7), { maxLength: 14 }), { minLength: 1, maxLength: 6 }))
  .map(([pool, picks]) => picks.map((pick) => Buffer.concat(pick.map((at) => pool[at % pool.length]))))

test("texts come back byte for byte, in any order of reading", () => {
  const property = fc.property(texts, fc.array(fc.nat(), { maxLength: 8 }), (all, order) => {
    const reader = new TextReader(Buffer.concat(encode(all)))
    for (const ref of [...all.keys(), ...order.map((at) => at % all.length)]) {
      expect(reader.read(ref).bytes.equals(all[ref])).toBe(true)
    }
  })
  fc.assert(property, settings)
})

test("a damaged file gives the right text or none", () => {
  const property = fc.property(
    texts,
    fc.nat(),
    fc.integer({ min: 1, max: 255 }),
    fc.boolean(),
    (all, where, flip, cut) => {
      const file = Buffer.concat(encode(all))
      file[where % file.length] ^= flip
      const reader = new TextReader(cut ? file.subarray(0, where % file.length) : file)
      for (const [ref, text] of all.entries()) expect((reader.read(ref)?.bytes ?? text).equals(text)).toBe(true)
    },
  )
  fc.assert(property, settings)
})

test("a frame whose head names another number or base gives no text", () => {
  const frames = encode(["abc", "xyz", "xyz!"].map((text) => Buffer.from(text)))
  const spoiled = (frame, offset, value) => {
    const copy = Buffer.from(frames[frame])
    copy.writeUInt32LE(value, offset)
    return new TextReader(Buffer.concat(frames.with(frame, copy)))
  }
  expect([spoiled(1, 4, 2).read(2), spoiled(2, 8, 1).read(2)]).toEqual([undefined, undefined])
})

test("a change at the start and one at the end cost only themselves", () => {
  const history = fc.sample(fc.base64String({ minLength: 2000, maxLength: 2000 }), { seed: 1, numRuns: 200 })
  const body = (rule, turns) =>
    Buffer.from(JSON.stringify({ system: rule, messages: history.slice(0, turns), tools: history[199] }))
  const [first, second] = encode([body("Use tabs.", 150), body("Use spaces, and write short lines.", 151)])
  expect(first.length).toBeGreaterThan(100_000)
  expect(second.length).toBeLessThan(2200)
})
