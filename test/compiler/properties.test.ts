import fc from "fast-check"
import { expect, test } from "vitest"
import { check } from "../../compiler/check.ts"
import { compile } from "../../compiler/compile.ts"
import { labelTokens } from "../../compiler/label.ts"
import { render } from "../../compiler/render.ts"
import { input } from "./support.ts"

const runs = (numRuns) => ({ seed: 20270102, numRuns })
const rarely = (value, usual, odds) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: odds }, { arbitrary: value, weight: 1 })
const gate = rarely(fc.constant(false), true, 30)

const shape = fc.record({
  content_identity: fc.constantFrom("A", "B", "C", "D", "E", "F"),
  token_count: fc.constantFrom(0, 5, 5, 20, 60, 150),
  requirement: fc.constantFrom("MANDATORY", "REQUIRED", "PREFERRED", "PREFERRED", "DISCRETIONARY", "DISCRETIONARY"),
  relevance: fc.constantFrom(0, 0.2, 0.3, 0.5, 0.5, 1),
  order_role: fc.constantFrom("task", "evidence", "other"),
  form_rank: fc.nat(3),
  min_rank: rarely(fc.nat(3), 0, 10),
  scope_eligible: gate,
  freshness_eligible: gate,
  authority_eligible: gate,
  group_id: rarely(fc.constantFrom("g", "h"), null, 4),
  group_required: rarely(fc.constant(false), true, 5),
  coverage_keys: rarely(fc.subarray(["k", "l"]), [], 3),
  needs: rarely(fc.array(fc.nat(99), { minLength: 1, maxLength: 2 }), [], 1),
  named: rarely(fc.constant(true), false, 25),
})

const inputs = fc
  .tuple(fc.array(shape, { minLength: 2, maxLength: 10, size: "max" }), fc.nat(600), fc.boolean())
  .map(toInput)

function toInput([shapes, budget, byRelevance]) {
  const candidates = shapes.map(({ needs, named, ...fields }, at) => ({
    ...fields,
    candidate_id: `c${at}`,
    content: `Text ${at}`,
    depends_on: needs.map((need) => `c${need % shapes.length}`),
  }))
  const requiredIds = shapes.flatMap(({ named }, at) => (named ? [`c${at}`] : []))
  return {
    ...input(budget, candidates, requiredIds),
    policy: { when_tight: byRelevance ? "most_relevant" : "most_value" },
  }
}

const cost = (items) => items.reduce((sum, item) => sum + item.token_count + labelTokens(item), 0)
const mustHave = (item) => item.requirement === "MANDATORY" || item.requirement === "REQUIRED"
const eligible = (item) =>
  item.scope_eligible && item.freshness_eligible && item.authority_eligible && item.form_rank >= item.min_rank
const withBudget = (given, usable_token_budget) => ({ ...given, request: { ...given.request, usable_token_budget } })

/** The definition of a legal bundle, budget aside, written a third time so that it can judge the checker too. */
function isSound({ candidates, request }, items) {
  const has = (id) => items.some((item) => item.candidate_id === id)
  const forms = (one) => items.filter((item) => item.content_identity === one.content_identity).length
  const together = (a, b) => a.group_required && b.group_required && a.group_id && a.group_id === b.group_id
  return (
    items.every((item) => eligible(item) && forms(item) === 1 && item.depends_on.every(has)) &&
    candidates.every((one) => has(one.candidate_id) || !items.some((item) => together(one, item))) &&
    candidates.every((one) => !mustHave(one) || forms(one) > 0) &&
    request.required_ids.every(has)
  )
}

const subsets = (list) => list.reduce((all, one) => all.flatMap((subset) => [subset, [...subset, one]]), [[]])
const itemsOf = (given, result) => given.candidates.filter((one) => result.admitted.includes(one.candidate_id))

test("it refuses exactly when exhaustive search finds no bundle, and every bundle is legal", () => {
  const seen = new Set()
  const property = fc.property(inputs, (given) => {
    const sound = subsets(given.candidates).filter((items) => isSound(given, items))
    const least = Math.min(...sound.map(cost))
    const edge = least < Infinity ? [least, least + 30, Math.max(0, least - 1)] : []
    for (const budget of [given.request.usable_token_budget, ...edge]) {
      const sized = withBudget(given, budget)
      const result = compile(sized)
      seen.add(result.reason ?? "bundle")
      expect(result.ok).toBe(least <= budget)
      if (result.ok) {
        expect(isSound(sized, itemsOf(sized, result))).toBe(true)
        expect(check(sized, result)).toEqual([])
      } else {
        expect(result.minimum_budget ?? Infinity).toBe(least)
        expect(result.blocking).not.toEqual([])
        if (least < Infinity) expect(result.reason).toMatch(/INSUFFICIENT_BUDGET|UNRESOLVED_REQUIRED_GROUP/)
      }
    }
  })
  fc.assert(property, runs(2500))
  expect(seen.size).toBe(6)
})

test("the result, trace included, does not depend on the order of the input", () => {
  const shuffled = (given) => fc.shuffledSubarray(given.candidates, { minLength: given.candidates.length })
  const pairs = inputs.chain((given) => fc.tuple(fc.constant(given), shuffled(given)))
  const property = fc.property(pairs, ([given, order]) => {
    const candidates = order.map((one) => ({
      ...one,
      depends_on: one.depends_on.toReversed(),
      coverage_keys: one.coverage_keys.toReversed(),
    }))
    const request = { ...given.request, required_ids: given.request.required_ids.toReversed() }
    expect(compile({ ...given, request, candidates })).toEqual(compile(given))
  })
  fc.assert(property, runs(2500))
})

test("the trace accounts for every candidate and every token, and nothing is admitted without cause", () => {
  const property = fc.property(inputs, (given) => {
    const result = compile(given)
    expect(result.trace.map((entry) => entry.id).sort()).toEqual(given.candidates.map((one) => one.candidate_id))
    if (!result.ok) return
    const items = itemsOf(given, result)
    let room = given.request.usable_token_budget
    for (const entry of result.trace) {
      expect(entry.decision === "admitted").toBe(result.admitted.includes(entry.id))
      expect(entry.budget_before).toBe(room)
      if (entry.decision === "admitted") room -= entry.cost
      expect(entry.budget_after).toBe(room)
      if (entry.reason === "pulled_in") expect(result.admitted).toContain(entry.pulled_in_by)
      if (entry.reason !== "earned") continue
      const { content_identity } = items.find((item) => item.candidate_id === entry.id)
      const forms = given.candidates.filter((one) => one.content_identity === content_identity && eligible(one))
      expect(forms.some((form) => form.relevance >= 0.3 || form.coverage_keys.length > 0)).toBe(true)
    }
    expect(given.request.usable_token_budget - room).toBe(result.tokens)
  })
  fc.assert(property, runs(2500))
})

test("the checker agrees with the definition on every subset", () => {
  const property = fc.property(inputs, (given) => {
    for (const items of subsets(given.candidates)) {
      const claim = { admitted: items.map((item) => item.candidate_id), tokens: cost(items), ...render(items) }
      const legal = isSound(given, items) && claim.tokens <= given.request.usable_token_budget
      if ((check(given, claim).length === 0) !== legal) return false
    }
    return true
  })
  fc.assert(property, runs(150))
})

test("what was sent stays in force, is paid for and is not rendered again, and the checker judges the whole", () => {
  const property = fc.property(inputs, fc.nat(300), (given, more) => {
    const first = compile(given)
    if (!first.ok) return
    const budget = given.request.usable_token_budget + more
    const later = { ...given, request: { ...given.request, usable_token_budget: budget, sent_ids: first.admitted } }
    const second = compile(later)
    const whole = [...itemsOf(given, first), ...itemsOf(given, second)]
    expect([isSound(given, whole), check(later, second), first.tokens + second.tokens]).toEqual([true, [], cost(whole)])
    expect(cost(whole)).toBeLessThanOrEqual(budget)
    if (first.admitted.length === 0) return
    expect(check(later, first).map(({ kind }) => kind)).toContain("repeated_id")
    expect(check(withBudget(later, cost(whole) - 1), second)).toEqual([{ kind: "over_budget", id: null }])
  })
  fc.assert(property, { seed: 12, numRuns: 500 })
})
