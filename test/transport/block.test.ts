import fc from "fast-check"
import { countTokens } from "gpt-tokenizer"
import { expect, test } from "vitest"
import { quotedDigests } from "../../observer/echoes.ts"
import { findBlocks } from "../../reconcile/wire/blocks.ts"
import { DELIMITER_TOKENS, openingLead, RULES_LEAD, supplementLead, toBlock } from "../../transport/block.ts"

const settings = { seed: 5, numRuns: Number(process.env.WAYBILL_RUNS ?? 300) }
const other = toBlock("Other.")
const text = fc
  .array(
    fc.oneof(
      fc.string({ unit: "grapheme" }),
      fc.constantFrom(other, ...other.split("\n"), "\n", "\r\n", "[waybill v1 "),
    ),
  )
  .map((parts) => parts.join(""))

test("any render is recovered as one intact block, whatever it quotes and whatever lies around it", () => {
  const property = fc.property(text, text, text, (before, render, after) => {
    const block = toBlock(`${render}!`)
    const found = findBlocks(before + block + after).filter(
      ({ offset }) => offset >= before.length && offset < before.length + block.length,
    )
    expect(found).toMatchObject([{ text: block, offset: before.length, shape: "intact" }])
  })
  fc.assert(property, settings)
})

test("the observer vouches for as many quoted blocks as the reconciler will find", () => {
  const property = fc.property(text, (quoted) => {
    expect(quotedDigests(quoted)).toEqual(findBlocks(quoted).map(({ claimed }) => claimed))
  })
  fc.assert(property, settings)
})

test("the delimiters fit what they are charged, even with the dearest digest", () => {
  const dearest = toBlock("").replaceAll(/[0-9a-f]{12}/g, "1a".repeat(6))
  expect(countTokens(`\n\n${dearest}`)).toBeLessThanOrEqual(DELIMITER_TOKENS)
})

test.each([openingLead("104729863"), supplementLead("104729863"), RULES_LEAD])(
  "the lead %j is charged what it costs",
  ({ text, tokens }) => {
    expect(countTokens(`${text}\n`)).toBe(tokens)
  },
)
