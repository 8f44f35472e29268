import fc from "fast-check"
import { expect, test } from "vitest"
import { labelTokens } from "../../compiler/label.ts"
import { bundleOf, entryOf, input, item, rule } from "./support.ts"

const admitted = (budget, candidates) => bundleOf(input(budget, candidates)).admitted
const required = { requirement: "REQUIRED" }
const discretionary = { requirement: "DISCRETIONARY" }

test("as the budget shrinks, content is lost by class, and required content is reduced last", () => {
  const candidates = [...rule("a", 400, required), item("b", 100), item("c", 100, { ...discretionary, relevance: 1 })]
  expect(admitted(700, candidates)).toEqual(["a#full", "b", "c"])
  expect(admitted(600, candidates)).toEqual(["a#full", "b"])
  expect(admitted(450, candidates)).toEqual(["a#full"])
  expect(admitted(150, candidates)).toEqual(["a#summary"])
  expect(admitted(50, candidates)).toEqual(["a#reference"])
})

test.each(["PREFERRED", "REQUIRED"])("small %s rules come in full, and a large one as a reference", (requirement) => {
  const small = Array.from({ length: 20 }, (_, at) => rule(`small${at}`, 80, { requirement }))
  const result = admitted(2100, [...rule("large", 2000, { requirement, relevance: 0.9 }), ...small.flat()])
  expect(result).toHaveLength(21)
  expect(result.filter((id) => !id.endsWith("#full"))).toEqual(["large#reference"])
})

test("no rule is reduced or left out where its full text would fit", () => {
  const file = fc.record({
    tokens: fc.integer({ min: 1, max: 900 }),
    relevance: fc.constantFrom(0.5, 0.8, 1),
    requirement: fc.constantFrom("REQUIRED", "PREFERRED", "PREFERRED", "DISCRETIONARY"),
  })
  const property = fc.property(fc.array(file, { maxLength: 12 }), fc.nat(3000), (files, spare) => {
    const rules = files.flatMap(({ tokens, ...fields }, at) => rule(`rule${at}`, tokens, fields))
    const given = input(spare + 45 * files.length, rules)
    const result = bundleOf(given)
    for (const full of given.candidates.filter((form) => form.representation_id === "full")) {
      const present = result.trace.find((entry) => entry.id.startsWith(`${full.content_identity}#`))
      const room = given.request.usable_token_budget - result.tokens + present.budget_before - present.budget_after
      expect(result.admitted.includes(full.candidate_id)).toBe(full.token_count + labelTokens(full) <= room)
    }
  })
  fc.assert(property, { seed: 7, numRuns: 300 })
})

test("the more relevant wins, unless cheaper items together are worth more", () => {
  const best = item("best", 200, { relevance: 0.99 })
  expect(admitted(220, [best, item("weak", 20, { relevance: 0.31 })])).toEqual(["best"])
  expect(admitted(220, [best, item("x", 20), item("y", 20), item("z", 20)])).toEqual(["x", "y", "z"])
})

test("under the threshold, only a key that nothing covers earns admission", () => {
  const candidates = [
    item("equal", 90, { relevance: 0.3, coverage_keys: ["db"] }),
    item("covered", 1, { relevance: 0.29, coverage_keys: ["db"] }),
    item("new", 10, { relevance: 0, coverage_keys: ["auth"] }),
    item("weak", 10, { relevance: 0.29 }),
  ]
  const given = input(1000, candidates)
  expect(bundleOf(given).admitted).toEqual(["equal", "new"])
  expect(entryOf(bundleOf(given), "weak").reason).toBe("below_threshold")
  expect(bundleOf({ ...given, policy: { min_discretionary_relevance: 0 } }).admitted).toHaveLength(4)
})

test("between equals, a new key wins", () => {
  const keyed = (id, key) => item(id, 100, { coverage_keys: [key] })
  expect(admitted(240, [keyed("a", "db"), keyed("b", "db"), keyed("c", "auth")])).toEqual(["a", "c"])
})

test.each(["REQUIRED", "PREFERRED"])("%s references share a resolver only while that is cheaper", (requirement) => {
  const forms = (name, tokens) => [
    item(name, tokens, { requirement }),
    item(`${name}?`, 10, { requirement, content_identity: name, form_rank: 0, depends_on: ["tool"], relevance: 0.9 }),
  ]
  const tool = item("tool", 400, { relevance: 0 })
  expect(admitted(450, [...forms("a", 300), tool])).toEqual(["a"])
  expect(admitted(550, [...forms("a", 600), ...forms("b", 600), tool])).toEqual(["a?", "b?", "tool"])
  expect(admitted(1230, [...forms("a", 600), ...forms("b", 600), tool])).toEqual(["a", "b"])
})

test("a richer form gives back the cycle that only the poorer one needed", () => {
  const candidates = [
    ...rule("huge", 9000, required),
    item("a", 300, required),
    item("a?", 10, { ...required, content_identity: "a", form_rank: 0, depends_on: ["x"] }),
    item("x", 50, { relevance: 0, depends_on: ["y"] }),
    item("y", 50, { relevance: 0, depends_on: ["x"] }),
  ]
  expect(admitted(370, candidates)).toEqual(["a", "huge#reference"])
})

test("a dependency on one form is met whichever content has its turn first", () => {
  const needs = (id) => rule("user", 500, { depends_on: [id] })
  expect(admitted(2000, [...rule("base", 50), ...needs("base#summary")])).toEqual(["base#summary", "user#full"])
  expect(admitted(2000, [...rule("base", 900), ...needs("base#full")])).toEqual(["base#full", "user#full"])
})

test("an optional item never reduces required content", () => {
  const result = bundleOf(input(900, [...rule("base", 50, required), item("a", 5, { depends_on: ["base#summary"] })]))
  expect(entryOf(result, "a")).toMatchObject({ reason: "dependency_blocked", detail: "base#summary" })
})

test("a group of summaries gives way to the group of full texts", () => {
  const pair = (name) => [
    item(name, 200, { ...required, group_id: "full" }),
    item(`${name}?`, 20, { ...required, content_identity: name, form_rank: 2, group_id: "short" }),
  ]
  const candidates = [...pair("claim"), ...pair("exception"), ...rule("huge", 9000, required)]
  expect(admitted(300, candidates)).toEqual(["claim?", "exception?", "huge#reference"])
  expect(admitted(500, candidates)).toEqual(["claim", "exception", "huge#reference"])
})

test("the trace says what pulled an item in, what blocked one, and the price of a closure", () => {
  const result = bundleOf(
    input(100, [
      item("a", 10, { depends_on: ["b"] }),
      item("b", 10, { relevance: 0 }),
      item("c", 10, { depends_on: ["stale"] }),
      item("stale", 10, { freshness_eligible: false, freshness_reason: "expired", authority_eligible: false }),
      item("d", 10, { depends_on: ["b", "large"] }),
      item("large", 500, { relevance: 0 }),
    ]),
  )
  expect(entryOf(result, "b")).toMatchObject({ reason: "pulled_in", pulled_in_by: "a" })
  expect(entryOf(result, "c")).toMatchObject({ reason: "dependency_blocked", detail: "stale" })
  expect(entryOf(result, "stale")).toMatchObject({ reason: "freshness_ineligible", detail: "expired" })
  const cost = entryOf(result, "b").cost + entryOf(result, "large").cost
  expect(entryOf(result, "d")).toMatchObject({ reason: "budget", cost })
})

test("items are ordered by role, unlisted roles last, then by id", () => {
  const roles = { a: "other", b: "tool", d: "instruction", c: "instruction" }
  const given = input(
    900,
    Object.entries(roles).map(([id, order_role]) => item(id, 1, { order_role })),
  )
  expect(bundleOf(given).admitted).toEqual(["c", "d", "b", "a"])
  expect(bundleOf({ ...given, policy: { order_roles: ["other"] } }).admitted).toEqual(["a", "b", "c", "d"])
})

test.each(["MANDATORY", "PREFERRED"])("a %s chain of 30,000 needs no deep stack", (requirement) => {
  const link = (_, at) => item(`c${at}`, 1, at ? { relevance: 0, depends_on: [`c${at - 1}`] } : { relevance: 0 })
  const head = item("head", 1, { requirement, depends_on: ["c29999"] })
  expect(admitted(1e6, [head, ...Array.from({ length: 30_000 }, link)])).toHaveLength(30_001)
})

test("hundreds of required contents that share a few resolvers are solved, not given up on", () => {
  const tools = Array.from({ length: 5 }, (_, at) => item(`tool${at}`, 2000, { relevance: 0 }))
  const forms = Array.from({ length: 300 }, (_, at) => {
    const reference = (tool) => ({ content_identity: `n${at}`, form_rank: 0, depends_on: [`tool${tool % 5}`] })
    return [item(`n${at}`, 200, required), item(`n${at}a`, 5, reference(at)), item(`n${at}b`, 5, reference(at + 1))]
  })
  const result = admitted(14_500, [...tools, ...forms.flat()])
  expect(result.filter((id) => id.startsWith("tool"))).toHaveLength(3)
})
