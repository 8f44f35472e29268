import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { expect, test } from "vitest"
import { reconcile } from "../../reconcile/reconcile.ts"
import { readSession } from "../../records/reader.ts"
import { scratch } from "../support/command.ts"
import { BLOCK, BODIES, recording } from "../support/recording.ts"

const settings = { seed: 23, numRuns: Number(process.env.WAYBILL_RUNS ?? 300) }

test("no edit of the observed block is delivered", async () => {
  const folder = scratch()
  const put = fc.oneof(fc.string({ unit: "binary", maxLength: 4 }), fc.constantFrom(BLOCK, ...BLOCK.split("\n")))
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(60), put), { minLength: 1, maxLength: 3 })
  const property = fc.asyncProperty(fc.constantFrom(...Object.keys(BODIES)), edits, async (format, changes) => {
    const edit = (text, [where, cut, added]) =>
      text.slice(0, where % (text.length + 1)) + added + text.slice((where % (text.length + 1)) + cut)
    const system = changes.reduce(edit, BLOCK)
    fc.pre(system.split(BLOCK).length !== 2)
    rmSync(join(folder, "ses_a"), { recursive: true, force: true })
    const session = recording(folder)
    await session.call({ format })
    await session.call({ format, system })
    expect(session.audit().calls.map(({ verdict }) => verdict)).toEqual([
      "delivered",
      expect.stringMatching(/missing|altered|duplicated/),
    ])
  })
  await fc.assert(property, settings)
})

const FAULTS = [
  (session) => session.call({ system: "" }),
  (session) => session.call({ system: BLOCK + BLOCK }),
  (session) => session.call({ model: "m2" }),
  (session) => session.call({ purpose: "title", system: BLOCK }),
  (session) => session.dispatch({ refused: "INSUFFICIENT_BUDGET" }),
]

const HARMS = {
  line: (bytes, where) => {
    const lines = bytes.toString().split(/(?<=\n)/)
    return lines.toSpliced(where % lines.length, 1 + (where % 4)).join("")
  },
  tail: (bytes, where) => bytes.subarray(0, where % (bytes.length + 1)),
  tear: (bytes, where) =>
    Buffer.concat([bytes.subarray(0, where % (bytes.length + 1)), bytes.subarray((where % (bytes.length + 1)) + 9)]),
  file: () => undefined,
}

// When the text and the records of a writer both lose their ends, what is left is an earlier, true state of the
// session. Only the host can tell that from the present one; see the witness's tests.
test("no loss or tearing of records turns a failure into a pass", async () => {
  const sessions = []
  for (const fault of FAULTS) {
    for (const position of [0, 1, 2]) {
      const folder = scratch()
      const session = recording(folder)
      for (const at of [0, 1, 2])
        await (at === position ? fault(session) : session.call({ history: [["user", `turn ${at}`]] }))
      expect(session.audit().verdict).toBe("fail")
      sessions.push(folder)
    }
  }
  const copy = scratch()
  const harm = fc.tuple(fc.constantFrom("injector", "observer"), fc.constantFrom(...Object.keys(HARMS)), fc.nat())
  const harms = fc.array(harm, { minLength: 1, maxLength: 4 })
  const property = fc.property(
    fc.constantFrom(...sessions),
    fc.constantFrom(".jsonl", ".text"),
    harms,
    (folder, kind, all) => {
      rmSync(join(copy, "ses_a"), { recursive: true, force: true })
      cpSync(folder, copy, { recursive: true })
      for (const [writer, how, where] of all) {
        const name = readdirSync(join(copy, "ses_a")).find((each) => each.startsWith(writer) && each.endsWith(kind))
        if (!name) continue
        const path = join(copy, "ses_a", name)
        const left = HARMS[how](readFileSync(path), where)
        if (left === undefined) rmSync(path)
        else writeFileSync(path, left)
      }
      expect(reconcile([readSession(copy, "ses_a")]).verdict).not.toBe("pass")
    },
  )
  fc.assert(property, { ...settings, numRuns: 3 * settings.numRuns })
})

test("losing all of a sub-agent's records shows in its parent's", async () => {
  const folder = scratch()
  await recording(folder).call()
  await recording(folder, { session: "ses_b", parent: "ses_a" }).call({ system: "" })
  const audit = () => reconcile(["ses_a", "ses_b"].map((id) => readSession(folder, id))).verdict
  expect(audit()).toBe("fail")
  rmSync(join(folder, "ses_b"), { recursive: true })
  expect(audit()).toBe("unproven")
})
