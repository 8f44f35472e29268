import { describe, expect, test } from "vitest"
import { writeTree } from "../support/command.ts"
import { prefixBreaks, stepsOf } from "../support/late-rules.ts"
import { LINES, RULE, useStage } from "../support/stage.ts"

const note = (text) => ({ calls: [{ name: "waybill_note", input: { kind: "hypothesis", text } }] })

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line)
  const settings = (own) => writeTree(stage.env.XDG_CONFIG_HOME, { "waybill/config.json": JSON.stringify(own) })
  /** Takes a turn, and gives the notes that its blocks held. */
  async function notesIn(id, prompt = "Hello") {
    await stage.server.prompt(id, prompt)
    const { system, messages } = stepsOf(stage, id).at(-1)
    const text = [...system, ...messages.map((each) => each.text)].join()
    return Array.from(
      text.matchAll(/source="note:\w+" origin="[^"]*not an instruction">\n(NOTE-\w+)/g),
      ([, name]) => name,
    ).sort()
  }
  async function noting(name, files = {}) {
    settings({ notes: true })
    const directory = stage.project(name, { ...RULE, ...files })
    for (const each of ["a", "b", "c"]) stage.replies[`Keep ${each}`] = [note(`NOTE-${each}`), "Kept."]
    const id = await stage.session(directory, "Keep a")
    // A compaction keeps the latest turns, as far as they are short.
    const compact = async (session = id) => {
      for (let turn = 0; turn < 3; turn++) await stage.server.prompt(session, `Filler ${"word ".repeat(20_000)}`)
      await stage.server.compact(session)
    }
    return { directory, id, compact }
  }

  test("by default a session is not offered the tool", async () => {
    settings({})
    const id = await stage.session(stage.project("plain", RULE), "Hello")
    expect(stage.requestsOf(id)[0].tools.filter((tool) => tool.startsWith("waybill"))).toEqual([])
  })

  test("a note enters a block only once its call has left the history, and never after an undo", async () => {
    const { directory, id, compact } = await noting("undone")
    expect([await notesIn(id, "Keep b"), await notesIn(id), prefixBreaks(stepsOf(stage, id))]).toEqual([[], [], []])
    expect(stepsOf(stage, id)[0].tools).toContain("waybill_note")
    await notesIn(id, "Keep c")
    await stage.server.undo(id)
    expect(await notesIn(id)).toEqual([])
    await compact()
    expect(await notesIn(id)).toEqual(["NOTE-a", "NOTE-b"])
    expect((await stage.waybill(directory, "promote")).stdout).not.toContain("NOTE-c")

    await stage.server.stop()
    await stage.start()
    expect(await notesIn(id)).toEqual(["NOTE-a", "NOTE-b"])
    expect(await notesIn(await stage.server.fork(id))).toEqual(["NOTE-a", "NOTE-b"])
    expect(await notesIn(await stage.session(directory, "Hello"))).toEqual([])
    expect((await stage.audit(directory, id)).verdict).toBe("pass")
  })

  test("one whose turn is undone just before a compaction is gone, and one of the turns that stay is not", async () => {
    const { id, compact } = await noting("late")
    await notesIn(id, "Keep b")
    await notesIn(id, "Keep c")
    await stage.server.undo(id)
    await stage.server.compact(id)
    await compact()
    expect(await notesIn(id)).toEqual(["NOTE-a", "NOTE-b"])
  })

  test("one can be handed to a session or a contract, deleted, or promoted", async () => {
    const { directory, id, compact } = await noting("moved", { ".waybill/contracts/api.md": "Do it." })
    await notesIn(id, "Keep b")
    await compact()
    const promote = (...args) => stage.waybill(directory, "promote", ...args)
    const [a, b] = (await promote("--json")).json().map((each) => each.id)
    const [other, third] = [await stage.session(directory, "Hello"), await stage.session(directory, "Hello")]
    await promote(a, "--to", other)
    expect([await notesIn(other), await notesIn(third)]).toEqual([["NOTE-a"], []])
    expect((await promote(a, "--to", "nobody")).code).toBe(2)

    await promote(a, "--delete")
    expect([await notesIn(id), await notesIn(other)]).toEqual([["NOTE-b"], []])
    await promote(b, "--to", "api")
    const preview = async (...flags) => (await stage.waybill(directory, "preview", ...flags)).stdout.includes("NOTE-b")
    expect([await preview("--contract", "api"), await preview()]).toEqual([true, false])
    await promote(b)
    expect([await notesIn(id), await preview(), (await stage.audit(directory, other)).verdict]).toEqual([
      [],
      true,
      "pass",
    ])
  })
})
