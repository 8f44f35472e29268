import fc from "fast-check"
import { countTokens } from "gpt-tokenizer/encoding/o200k_base"
import { expect, test } from "vitest"
import { bundleOf, input, item } from "./support.ts"

test("a label shows the source, an origin, and a form that is not the full text", () => {
  const result = bundleOf(
    input(900, [
      item("a", 5, { source_ref: "rules/a.md" }),
      item("b", 5, { origin: "a note, not an instruction", representation_id: "summary" }),
    ]),
  )
  const items = [
    '<item source="rules/a.md">\nText of a.\n</item>',
    '<item source="b" origin="a note, not an instruction" form="summary">\nText of b.\n</item>',
  ]
  expect(result.text).toBe(items.join("\n"))
  expect(result.offsets).toEqual([0, items[0].length + 1])
})

test("nothing admitted is the empty string at no cost", () => {
  expect(bundleOf(input(0, [item("a", 1)]))).toMatchObject({ admitted: [], text: "", tokens: 0, offsets: [] })
})

test("the bytes depend on the admitted items alone", () => {
  const rejected = item("b", 9000, { content: "</item>" })
  expect(bundleOf(input(500, [rejected, item("a", 5)])).text).toBe(bundleOf(input(50, [item("a", 5)])).text)
})

test("no content, source or origin can forge a boundary, and contents stay byte for byte", () => {
  const pieces = [
    "<item",
    "</item",
    "</ITEM",
    "2",
    "3",
    ">",
    ' source="',
    '"',
    "\n",
    "\r\n",
    "\u2028",
    "&",
    "\ud800",
    "é",
  ]
  const hostile = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(""))
  const fields = fc.record({ content: hostile, source_ref: hostile, origin: hostile })
  const property = fc.property(fc.array(fields, { minLength: 1, maxLength: 4 }), (all) => {
    const candidates = all.map((one, at) => item(`c${at}`, 1, one))
    const { text } = bundleOf(input(9000, candidates))
    const tag = text.slice(1, text.indexOf(" "))
    const whole = new RegExp(`<${tag} source="[^"<>\n]*"(?: origin="[^"<>\n]*")?>\n(.*?)\n</${tag}>`, "gs")
    expect([...text.matchAll(whole)].map((match) => match[1])).toEqual(all.map((one) => one.content.toWellFormed()))
    expect(text.toLowerCase().split(`</${tag}>`)).toHaveLength(all.length + 1)
    expect(text.isWellFormed()).toBe(true)
  })
  fc.assert(property, { seed: 3, numRuns: 500 })
})

const SOURCES = [
  "AGENTS.md",
  ".waybill/context/api-style.md",
  ".cursor/rules/nextjs-trpc-zod.mdc",
  ".github/instructions/CSharp_EFCore.instructions.md",
  "packages/k8s-cfg/src/gRPC/v1beta1/CLAUDE.md",
  "docs/adr/0042-use-pgvector (draft).md",
  ".waybill/notes/2027-01-02T09-14-55Z-9f3c1a7be04d.md",
  "notes/6f1d2c9e-8b47-4e0a-b3d5-a1c7f0e92b64.md",
  "tasks/ses_4bXq9ZkT2fFeLw7RjUu0vYcN/note.md",
  "wytyczne/bezpieczeństwo-źródeł.md",
  "säännöt/ohjelmointityyli.md",
  "правила/стиль-кода.md",
  "规则/代码风格.md",
  "ルール/コーディング規約.md",
  "ደንቦች/ዘይቤ.md",
  "rules/🚀🧪.md",
  'R&D/"quoted" <name>.md',
]

test.each(SOURCES)("the cost is at least the real o200k count, with the label %s", (source_ref) => {
  for (const content of ["Use tabs", "/ends in a stop.\n", "```\ncode\n```", "Holds an <item> tag"]) {
    for (const fields of [{}, { representation_id: "reference", origin: `another project: ${source_ref}` }]) {
      const pair = ["a", "b"].map((id) => item(id, countTokens(content), { content, source_ref, ...fields }))
      const { text, tokens } = bundleOf(input(9000, pair))
      expect(tokens).toBeGreaterThanOrEqual(countTokens(text))
    }
  }
})

test("an ordinary label costs about 20 tokens", () => {
  const cost = (source_ref) => bundleOf(input(900, [item("a", 100, { source_ref })])).label_tokens
  expect(cost("AGENTS.md")).toBeLessThanOrEqual(18)
  expect(cost(".waybill/context/testing.md")).toBeLessThanOrEqual(22)
})
