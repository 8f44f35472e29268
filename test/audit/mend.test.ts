// What an audit says about the rules that need a person, and about the bill.
import { expect, test } from "vitest"
import { findConcerns } from "../../audit/concerns.ts"
import { neverDue } from "../../audit/rules.ts"
import { BROKEN, COSTLY, LATE, longSession } from "./long-session.ts"
import { bundleOf, project } from "./support.ts"

test("--all opens with the rules to mend, each with its reason and one thing to do, and lists calls only if asked", async () => {
  const { run } = await longSession()
  const audit = (...flags) => run(["audit", "--all", "--records-only", ...flags])
  const { mend } = (await audit("--json")).json()
  expect(mend.map(({ item, kind }) => [item, kind])).toEqual([
    [BROKEN, "broken"],
    [LATE, "late"],
    [COSTLY, "costly"],
    [expect.stringContaining("style-3"), "reduced"],
    [expect.stringContaining("unused"), "never due"],
  ])
  expect(mend[0].reason).toContain("at line 3")
  expect(mend[2]).toMatchObject({
    reason: expect.stringMatching(/9\d% of all/),
    advice: expect.stringContaining("`paths`"),
  })
  expect(mend[4].advice).toContain("globs")
  const [short, long] = [(await audit()).stdout, (await audit("--calls")).stdout]
  expect(short.indexOf(BROKEN)).toBeLessThan(400)
  expect([short, long].map((text) => text.includes("ses_second"))).toEqual([false, true])
})

test("each rule stands once, under its most pressing concern, and a sound or switched-off one not at all", () => {
  const read = [{ how: "read", times: 1, file: "" }]
  const rules = Object.entries({
    sound: { full: 9, tokens: 90 },
    off: { gate: "disabled" },
    idle: { gate: "paths" },
    dead: { gate: "dead_glob" },
    reduced: { reduced: 2 },
    unused: { full: 9, tokens: 90, dueBy: read },
    used: { full: 9, tokens: 90, dueBy: read, wroteUnder: 1 },
    costly: { full: 9, tokens: 90_000, reduced: 1 },
    late: { late: ["a.ts"], reduced: 5 },
    stopping: { stopped: 1, late: ["a.ts"] },
  }).map(([name, account]) => ({ ...neverDue(name), ...account }))
  expect(findConcerns(rules, true).map(({ rule, kind }) => `${rule.item}: ${kind}`)).toEqual([
    ...["stopping: broken", "late: late", "costly: costly", "unused: unused", "reduced: reduced"],
    ...["dead: never due", "idle: never due"],
  ])
  expect(findConcerns(rules, false).map(({ kind }) => kind)).not.toContain("unused")
})

test("a cache break is charged to Waybill only if its block caused it", async () => {
  const price = { input: 3, output: 15, read: 0.3, write: 3.75 }
  async function shareWith(change) {
    const { session, run } = project()
    const { step } = session()
    for (let n = 0; n < 5; n++) {
      const usage = { input: 0, output: 0, read: 0, write: 20_000 }
      await step({ usage, price, cost: 0.075, ...change(n) })
    }
    const { total, waybill } = (await run(["audit", "--records-only", "--json"])).json().money
    return waybill / total
  }
  expect(await shareWith((n) => ({ edit: (text) => `It is 10:0${n}.\n${text}` }))).toBeLessThan(0.01)
  expect(await shareWith((n) => ({ bundle: bundleOf({ "a.md": `Rule ${n}.` }) }))).toBeGreaterThan(0.7)
})
