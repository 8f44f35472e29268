import fc from "fast-check"
import { expect, test } from "vitest"
import { outline } from "../../reconcile/wire/outline.ts"
import { findSharedRanges } from "../../records/delta.ts"

const settings = { seed: 11, numRuns: Number(process.env.WAYBILL_RUNS ?? 300) }
const keep = (_, value) => value
const assemble = (elements) => {
  const body = new Map()
  for (const { key, index, content } of elements)
    body.set(key, index ? [...body.get(key), content] : index === 0 ? [content] : content)
  return Object.fromEntries(body)
}

const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.string({ minLength: 200, maxLength: 300 }))
const bodies = fc.array(value, { minLength: 1, maxLength: 6 }).chain((pool) => {
  const pick = fc.constantFrom(...pool)
  const body = fc.record({
    model: pick,
    messages: fc.array(pick, { maxLength: 9 }),
    tools: fc.array(pick, { maxLength: 3 }),
  })
  return fc.array(fc.tuple(body, fc.constantFrom(0, 0, 2)), { minLength: 2, maxLength: 4 })
})

test("an outline that builds on the one before equals JSON.parse", () => {
  const property = fc.property(bodies, (all) => {
    let last
    for (const [body, indent] of all) {
      const bytes = Buffer.from(JSON.stringify(body, null, indent))
      const elements = outline(
        bytes,
        keep,
        last && { elements: last.elements, copies: findSharedRanges(last.bytes, bytes) },
      )
      expect(assemble(elements)).toEqual(JSON.parse(bytes.toString()))
      last = { bytes, elements }
    }
  })
  fc.assert(property, settings)
})

test("it accepts a spoiled body only if JSON.parse does, and then reads the same", () => {
  const property = fc.property(
    bodies,
    fc.nat(),
    fc.nat(3),
    fc.constantFrom(...'"\\,:[]{} 0x', ""),
    ([[body]], where, cut, put) => {
      const text = JSON.stringify(body)
      const [before, after] = [
        text,
        text.slice(0, where % text.length) + put + text.slice((where % text.length) + cut),
      ].map((t) => Buffer.from(t))
      let elements
      try {
        elements = outline(after, keep, { elements: outline(before, keep), copies: findSharedRanges(before, after) })
      } catch {
        expect(() => JSON.parse(after.toString())).toThrow()
        return
      }
      expect(assemble(elements)).toEqual(JSON.parse(after.toString()))
    },
  )
  fc.assert(property, settings)
})

test("only what is new is read", () => {
  const [before, after] = [40, 41].map((turns) => {
    const messages = Array.from({ length: turns }, (_, at) => `${at} `.repeat(200))
    return Buffer.from(JSON.stringify({ system: `rule ${turns}`, messages, tools: ["t".repeat(300)] }))
  })
  const read = []
  outline(after, (key) => read.push(key), { elements: outline(before, keep), copies: findSharedRanges(before, after) })
  // The two that changed, and at most the two that border on the new message.
  expect(read.length).toBeLessThanOrEqual(4)
  expect(read).toContain("system")
})
