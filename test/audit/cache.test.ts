import fc from "fast-check"
import { expect, test } from "vitest"
import { openCostReader } from "../../audit/cost/cache.ts"
import { totalOf } from "../../audit/cost/layout.ts"
import { bodyOf, standardSession } from "../../bench/standard-session.ts"
import { BODIES } from "../support/recording.ts"
import { bundleOf, project } from "./support.ts"

const length = (text) => text.length
const BUNDLE = bundleOf({ "tabs.md": "Use tabs.", "tests.md": "Run the tests." }, {}, length)

/** The accounts of these calls, with a token to each character so that counts can be checked exactly. */
async function accounts(...calls) {
  const session = project().session()
  for (const call of calls)
    await (call.purpose === "title" ? session.call(call) : session.step({ bundle: BUNDLE, ...call }))
  const accountFor = openCostReader(length)
  const all = []
  session.audit({ onCall: (examined) => all.push(accountFor(examined)) })
  return all
}
const breaks = async (...calls) => (await accounts(...calls)).map(({ cacheBreak }) => cacheBreak)
const HISTORY = [
  ["user", "hello"],
  ["assistant", "reading"],
  ["tool", "a long result"],
]

test.each(Object.keys(BODIES))(
  "%s: growth is no break, and a clock at the start is the first change",
  async (format) => {
    const clock = (time) => (text) => `It is 10:0${time}.\n${text}`
    const [, grown, ticked] = await accounts(
      { format, edit: clock(1) },
      { format, edit: clock(1), history: HISTORY },
      { format, edit: clock(2), history: HISTORY },
    )
    expect(grown.cacheBreak).toBeUndefined()
    const tokens = totalOf(ticked.layout.tokens) - 10
    expect(ticked.cacheBreak).toMatchObject({ against: 2, source: "other", offset: 10, tokens })
    expect(ticked.layout.tokens).toMatchObject({ other: 13, history: 12, results: 13 })
  },
)

test("moving cache markers are no break", async () => {
  const standard = standardSession(4, 1)
  const steps = [0, 1, 2, 3].map((taken) => ({ body: (system) => bodyOf(standard, [system], taken) }))
  expect(await breaks(...steps)).toEqual(Array(4).fill(undefined))

  const marker = { cache_control: { type: "ephemeral", ttl: "1h" } }
  const marked = (at) => ({
    format: "chat",
    body: (system) =>
      JSON.stringify({
        model: "m1",
        tools: [0, 1].map((n) => ({ name: `tool${n}`, ...(n === at && marker) })),
        messages: [system, "one", "two"].map((text, n) => ({
          role: n ? "user" : "system",
          content: n === at ? [{ type: "text", text, ...marker }] : text,
        })),
      }),
  })
  expect(await breaks(marked(0), marked(1), marked(2))).toEqual(Array(3).fill(undefined))
})

test("tools come first in the cache, wherever the body has them", async () => {
  const call = (name) => ({ extra: { tools: [{ name }] }, edit: (text) => name + text })
  expect((await breaks(call("read"), call("edit")))[1]).toMatchObject({ source: "tools", place: "tools[0]" })
})

test("our own block's changes name the items", async () => {
  const bundle = bundleOf({ "tabs.md": "Use spaces.", "sql.md": "Quote names." }, {}, length)
  const none = { bundle: { ...BUNDLE, block: "", items: [] }, edit: (text) => text.trimEnd() }
  const [, changed, gone, back] = await breaks({}, { bundle }, none, {})
  expect(changed.items).toEqual({ added: ["sql.md"], removed: ["tests.md"], changed: ["tabs.md"] })
  expect(changed.tokens).toBeGreaterThan(bundle.block.length - 30)
  expect(gone).toMatchObject({ items: { removed: ["tabs.md", "sql.md"] }, tokens: "hello".length })
  expect(back.items.added).toEqual(["tabs.md", "tests.md"])
})

test("an item that is altered on its way, and then no longer, has changed both times", async () => {
  const [, ...found] = await breaks({}, { edit: (text) => text.replace("Use tabs.", "Use") }, {})
  expect(found.map(({ items }) => items)).toEqual(Array(2).fill({ added: [], removed: [], changed: ["tabs.md"] }))
})

test("an instruction file, an edited result and another model are each named", async () => {
  const edit = (text) => text.replace("Be brief.", "Be short.")
  const history = HISTORY.with(2, ["tool", "a cleared one"])
  const found = await breaks({ history: HISTORY }, { history }, { history, edit }, { history, edit, wire: "m2" })
  expect(found.slice(1)).toMatchObject([
    { source: "results", place: "messages[2]", offset: 2, tokens: 11 },
    { source: "instructions", name: "AGENTS.md" },
    { source: "model" },
  ])
})

test("titles, side questions and V1's compactions stand apart", async () => {
  const aside = { purpose: "generate", history: [...HISTORY, ["user", "why?"]] }
  const next = { history: [...HISTORY, ["assistant", "done"]] }
  const all = await accounts({ history: HISTORY }, { purpose: "title" }, aside, { purpose: "compaction" }, next)
  expect(all.map(({ against }) => against)).toEqual([null, null, 1, null, 1])
  expect(all.filter(({ cacheBreak }) => cacheBreak)).toEqual([])
})

test("a continuation counts its inherited history, and a full resend after it is no break", async () => {
  const format = "responses"
  const [, continued, resent] = await accounts(
    { format, frame: "r1" },
    { format, frame: "r2", history: [HISTORY[2]], extra: { previous_response_id: "r1" } },
    { format, frame: "r3", history: [...HISTORY, ["assistant", "done"], ["user", "more"]] },
  )
  expect(continued.layout.tokens).toMatchObject({ history: 5, results: 13 })
  expect([continued.cacheBreak, resent.cacheBreak]).toEqual([undefined, undefined])
})

test("any insertion in the system text is located, and every character keeps one source", async () => {
  const property = fc.asyncProperty(fc.double({ min: 0, max: 0.999, noNaN: true }), async (where) => {
    let system
    const edit = (text) => {
      const at = Math.floor(where * text.length)
      system = `${text.slice(0, at)}§${text.slice(at)}`
      return system
    }
    const [, { cacheBreak, layout }] = await accounts({}, { edit })
    expect(layout.head.flatMap(({ spans }) => spans.map(({ text }) => text)).join("")).toBe(system)
    const offset = system.indexOf("§")
    expect(cacheBreak.offset).toBe(offset)
    // A block is charged as it was recorded, without the blank line before it.
    expect(system.length - offset + "hello".length - cacheBreak.tokens).toBeOneOf([0, 1, 2])
  })
  await fc.assert(property, { seed: 5, numRuns: 60 })
})
