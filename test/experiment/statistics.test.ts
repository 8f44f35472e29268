import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { reportChecks } from "../../experiment/check-report.ts"
import { detectableRise, pairedDifference, pairedShares } from "../../experiment/statistics.ts"

const same = (value, pairs) => pairedDifference(Array(pairs).fill(value))
const factorial = (n) => (n < 2 ? 1 : n * factorial(n - 1))

/** The exact chance of an event, when each pair is won, lost or tied. */
function chance(pairs, win, loss, event) {
  let total = 0
  for (let won = 0; won <= pairs; won++) {
    for (let lost = 0; won + lost <= pairs; lost++) {
      const tied = pairs - won - lost
      const ways = factorial(pairs) / factorial(won) / factorial(lost) / factorial(tied)
      const result = pairedDifference([...Array(won).fill(1), ...Array(lost).fill(-1), ...Array(tied).fill(0)])
      if (event(result)) total += ways * win ** won * loss ** lost * Math.max(0, 1 - win - loss) ** tied
    }
  }
  return total
}

test("pairs that all agree still leave an interval, and it takes six to decide", () => {
  expect(pairedDifference([])).toBeNull()
  expect(same(1, 1)).toMatchObject({ low: -1, high: 1 })
  expect(same(0, 3).high).toBeGreaterThan(0.5)
  expect(same(0, 1000).high).toBeGreaterThan(0)
  expect([1, 2, 3, 4, 5, 6].map((pairs) => same(1, pairs).finding)).toEqual([...Array(5).fill("undecided"), "higher"])
  expect(same(-1, 6).finding).toBe("lower")
})

test("for pass-or-fail outcomes, the interval holds the truth about 95 times in 100, and 93 at worst", () => {
  const coverage = []
  for (const pairs of [2, 3, 6, 10, 20, 40]) {
    for (const win of [0, 0.05, 0.2, 0.5, 0.8, 1]) {
      for (const loss of [0, 0.05, 0.2, 0.5].filter((each) => each + win <= 1)) {
        coverage.push(chance(pairs, win, loss, ({ low, high }) => low <= win - loss && win - loss <= high))
      }
    }
  }
  expect(Math.min(...coverage)).toBeGreaterThan(0.93)
  expect(coverage.reduce((a, b) => a + b) / coverage.length).toBeGreaterThan(0.95)
})

test("a large effect among noise is usually found", () => {
  expect(chance(30, 0.56, 0.06, ({ finding }) => finding === "higher")).toBeGreaterThan(0.9)
})

test("the interval holds the observed mean, and mirrors when the arms change places", () => {
  const differences = fc.array(
    fc.integer({ min: -4, max: 4 }).map((n) => n / 4),
    { minLength: 1, maxLength: 60 },
  )
  const property = fc.property(differences, (values) => {
    const [result, mirrored] = [pairedDifference(values), pairedDifference(values.map((value) => -value))]
    expect(result.low <= result.mean && result.mean <= result.high && result.low < result.high).toBe(true)
    expect(mirrored.low).toBeCloseTo(-result.high)
  })
  fc.assert(property, { seed: 7 })
})

describe("a check's own finding", () => {
  /** How often the first of four checks gets a finding in 2,000 seeded experiments. The other three pass at random. */
  function rateOf(repeats, base, other) {
    const checks = ["a", "b", "c", "d"].map((reply) => ({ reply }))
    const draws = fc.sample(fc.noBias(fc.nat(999)), { seed: 17, numRuns: 2000 * repeats * 8 }).values()
    const passes = (share) => draws.next().value < 1000 * share
    const runs = (arm, share) =>
      Array.from({ length: repeats }, (_, repeat) => ({
        arm,
        task: "t",
        repeat,
        observed: { checks: [share, 0.5, 0.5, 0.5].map(passes) },
      }))
    const findingOf = () =>
      reportChecks({ tasks: [{ name: "t", checks }] }, "b", "a", [...runs("a", base), ...runs("b", other)])[0].finding
    return Array.from({ length: 2000 }, findingOf).filter((finding) => finding !== "undecided").length / 2000
  }

  test("finds 20% against 90% in ten repeats, nine times in ten", () =>
    expect(rateOf(10, 0.2, 0.9)).toBeGreaterThanOrEqual(0.9))

  test.each([
    [6, 0.5],
    [10, 0.5],
    [10, 0.2],
    [20, 0.4],
  ])("is false at most 5% of the time, in %i repeats at %d", (repeats, share) =>
    expect(rateOf(repeats, share, share)).toBeLessThanOrEqual(0.05),
  )

  test("needs six pairs, and more pairs show a smaller rise", () => {
    expect([5, 6].map((pairs) => pairedShares(Array(pairs).fill([true, false])).finding)).toEqual([
      "undecided",
      "higher",
    ])
    expect([5, 10, 40].map(detectableRise)).toEqual([null, 0.85, 0.55])
  })
})
