import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { expect, test } from "vitest"
import { scratch } from "../support/command.ts"
import { BLOCK, BODIES, recording } from "../support/recording.ts"

const settings = { seed: 31, numRuns: Number(process.env.WAYBILL_RUNS ?? 300) }

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(BLOCK, "system", "user", "m1", "tool_result", null, 0, true),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(
      fc.constantFrom("role", "content", "text", "parts", "type", "input", "name", "__proto__"),
      tie("value"),
      { maxKeys: 3 },
    ),
  ),
}))
const body = fc.dictionary(
  fc.constantFrom("system", "messages", "input", "contents", "instructions", "systemInstruction", "tools", "other"),
  value,
)

test("a body of any shape gets a verdict, and is delivered only if it holds the block once", async () => {
  const folder = scratch()
  const property = fc.asyncProperty(fc.constantFrom(...Object.keys(BODIES)), body, async (format, fields) => {
    rmSync(join(folder, "ses_a"), { recursive: true, force: true })
    const session = recording(folder)
    const raw = JSON.stringify({ model: "m1", ...fields })
    await session.call({ format, raw })
    const [{ verdict }] = session.audit().calls
    const copies = raw.split("[waybill v1 begin").length - 1
    expect([
      "unproven",
      ...([["missing"], ["delivered", "misrouted", "relocated", "altered"]][copies] ?? ["duplicated"]),
    ]).toContain(verdict)
  })
  await fc.assert(property, settings)
})

// With one failed call among good ones, so that hiding it would give a pass.
test.each([
  ["missing", ""],
  ["duplicated", BLOCK + BLOCK],
])(
  "a flipped byte anywhere in the records neither crashes the audit of one %s block nor passes it",
  async (_, system) => {
    const folder = scratch()
    const session = recording(folder)
    for (const call of [{}, { purpose: "title" }]) await session.call(call)
    expect(session.audit().verdict).toBe("pass")
    for (const call of [{ system }, {}]) await session.call(call)
    const paths = readdirSync(join(folder, "ses_a"))
      .sort()
      .map((name) => join(folder, "ses_a", name))
    const property = fc.property(
      fc.nat(paths.length - 1),
      fc.nat(),
      fc.integer({ min: 1, max: 255 }),
      (which, where, flip) => {
        const whole = readFileSync(paths[which])
        writeFileSync(
          paths[which],
          Buffer.from(whole).map((byte, at) => (at === where % whole.length ? byte ^ flip : byte)),
        )
        try {
          expect(session.audit().verdict).not.toBe("pass")
        } finally {
          writeFileSync(paths[which], whole)
        }
      },
    )
    fc.assert(property, settings)
  },
)
