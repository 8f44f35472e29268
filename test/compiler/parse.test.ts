import { expect, test } from "vitest"
import { MAX_CANDIDATES, parseInput } from "../../compiler/parse.ts"
import { bundleOf, input, item } from "./support.ts"

test("id, content and budget are enough, as a document or as its text", () => {
  const document = { request: { usable_token_budget: 50 }, candidates: [{ candidate_id: "a", content: "Use tabs." }] }
  expect(parseInput(`\uFEFF${JSON.stringify(document)}`)).toEqual(parseInput(document))
  expect(bundleOf(parseInput(document))).toMatchObject({ admitted: ["a"], token_source: "estimated" })
})

test("a count is declared unless it says otherwise", () => {
  const source = (token_source) => bundleOf(input(90, [item("a", 1, { token_source })])).token_source
  expect([undefined, "fixture", "reported"].map(source)).toEqual(["declared", "declared", "reported"])
})

test("a form's rank and name follow from each other", () => {
  const { candidates } = input(9, [item("a", 1, { representation_id: "compact" }), item("b", 1, { form_rank: 0 })])
  expect(candidates).toMatchObject([{ form_rank: 2 }, { representation_id: "reference" }])
})

test("parsed input parses to itself", () => {
  const parsed = input(9, [item("a", null, { group_id: "g" }), item("b", 1, { depends_on: ["a"] })], ["a"])
  expect(parseInput(parsed)).toEqual(parsed)
})

test.each([
  ["candidates[1].candidate_id", [item("a", 1), item("a", 1)]],
  ["candidates[0].depends_on[1]", [item("a", 1, { depends_on: ["a", "ghost"] })]],
  ["candidates[0].token_count", [item("a", -1)]],
  ["candidates[0].token_count", [item("a", 1.5)]],
  ["candidates[0].relevance", [item("a", 1, { relevance: 2 })]],
  ["candidates[0].requirement", [item("a", 1, { requirement: "vital" })]],
  ["candidates[0].scope_eligible", [item("a", 1, { scope_eligible: null })]],
  ["candidates[0].content", [{ candidate_id: "a" }]],
  ["scope_eligable", [item("a", 1, { scope_eligable: false })]],
  ["more than 250000 candidates", new Array(MAX_CANDIDATES + 1)],
])("%# an error names %s", (field, candidates) => {
  expect(() => input(100, candidates)).toThrow(field)
})

test("a bad budget or document is named too", () => {
  expect(() => input(-1, [])).toThrow("request.usable_token_budget")
  expect(() => parseInput("{")).toThrow("not JSON")
  expect(() => parseInput(null)).toThrow("expected object")
})
