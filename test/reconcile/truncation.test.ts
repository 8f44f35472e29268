import fc from "fast-check"
import { countTokens } from "gpt-tokenizer/encoding/o200k_base"
import { describe, expect, test } from "vitest"
import { scratch } from "../support/command.ts"
import { BLOCK, BODIES, recording } from "../support/recording.ts"

const prose = (words) =>
  Array.from({ length: words }, (_, at) => ["the", "module", "keeps", "every", "change"][at % 5]).join(" ")
const SYSTEM = `${prose(5000)}\n${BLOCK}`

/** Each step is the provider's count, and what the history gains before it. */
async function receiptsOf(steps, { format = "chat", system = SYSTEM, extra = undefined } = {}) {
  const session = recording(scratch())
  const history = [["user", "hello"]]
  for (const [count, ...added] of steps) {
    history.push(...added)
    await session.call({ format, hook: system, history, extra })
    const usage = typeof count === "number" ? { input: count } : count
    session.observer.counted("ses_a", Date.now() + 1, { input: 0, output: 5, read: 0, write: 0, ...usage })
  }
  return session.audit().calls
}

const verdictsOf = async (...given) => (await receiptsOf(...given)).map(({ verdict }) => verdict)

const result = (words) => ["tool", prose(words)]

test.each([
  [4096, "It cut the request."],
  [3000, "It may have cut the request."],
])("a count of %i is told as: %s", async (count, words) => {
  expect((await receiptsOf([[count]]))[0].reason).toContain(words)
})

describe.each(Object.keys(BODIES))("in the %s format", (format) => {
  test.each([
    ["a cut to the window, from the first call on", [[4096], [4096], [4096, result(30)]], [1, 1, 1]],
    ["a cut to a window of another size", [[3000]], [1]],
    ["a history that outgrows the window", [[7000], [8192, result(2000)], [7300, result(3000)]], [0, 1, 1]],
    [
      "a history that passes the window's size by chance",
      [[7000], [8192, result(1190)], [8400, result(200)]],
      [0, 0, 0],
    ],
    [
      "a search on the provider's side, which is counted once",
      [[5100], [17_000, result(50)], [9000, result(3500)]],
      [0, 0, 0],
    ],
    ["counts that the cache served", [[5100], [{ input: 30, read: 5000, write: 300 }, result(200)]], [0, 0]],
    ["a provider that does not count", [[0], [0, result(900)], [100, result(900)]], [0, 0, 0]],
    ["a count that leaves out what was cached", [[5100], [2200, result(2100)]], [0, 0]],
    [
      "counts that leave out the cache, and then a long result",
      [[8083], [90, result(60)], [12_652, result(12_000)]],
      [0, 0, 0],
    ],
    ["a count of the new text alone", [[8083], [12_652, result(12_000)]], [0, 0]],
    ["a router whose fallback counts a fifth fewer", [[9000], [9100, result(60)], [7300, result(60)]], [0, 0, 0]],
    [
      "reasoning that is dropped at the next prompt",
      [[{ input: 5100, output: 9000 }], [14_200, result(50)], [7200, ["user", "more"]]],
      [0, 0, 0],
    ],
  ])("%s", async (_, steps, cut) => {
    expect(await verdictsOf(steps, { format })).toEqual(cut.map((each) => (each ? "truncated" : "delivered")))
  })

  test("an honest count never gives the verdict, with images, sealed reasoning, tools and any kind of text", async () => {
    const kinds = [
      prose,
      (n) => "=".repeat(8 * n),
      (n) => " \n\t".repeat(n),
      (n) => "规则很重要。".repeat(n),
      (n) => "a = b(c);\n".repeat(n),
    ]
    const said = fc.tuple(fc.constantFrom("user", "assistant", "tool"), fc.constantFrom(...kinds), fc.nat(600))
    const property = fc.asyncProperty(fc.array(said, { maxLength: 5 }), fc.boolean(), async (added, isDataCounted) => {
      const data = "QUJD".repeat(50_000)
      const extra = { tools: [{ description: prose(3000) }], attached: { image_url: { url: data }, signature: data } }
      let total = countTokens(SYSTEM) + (isDataCounted ? 4000 : 0)
      const steps = added.map(([role, kind, size]) => {
        total += role === "assistant" ? 0 : countTokens(kind(size))
        return [total, [role, kind(size)]]
      })
      expect(await verdictsOf(steps, { format, extra })).not.toContain("truncated")
    })
    await fc.assert(property, { seed: 15, numRuns: 12 })
  })
})
