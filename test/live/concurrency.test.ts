import { describe, expect, test } from "vitest"
import { bodyOf } from "../../qualification/checks.ts"
import { blocksIn, LINES, occurrences, SABOTEUR, useStage, WAYBILL } from "../support/stage.ts"

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line, { plugins: [WAYBILL, [SABOTEUR, { delay: 40 }]] })

  test("twelve sessions at once, in two projects, never cross over", async () => {
    const projects = ["north", "south"].map((name) => ({
      name,
      directory: stage.project(name, {
        "note.txt": "A note.",
        ".waybill/context/all.md": `Rule of ${name} for all.`,
        ".waybill/context/lead.md": `---\nagents: build\n---\nRule of ${name} for the lead.`,
      }),
    }))
    const read = { calls: [stage.tools.read("note.txt")] }
    stage.replies.Work = [read, { status: 500 }, { calls: [stage.tools.delegate("Help")] }, read, "Done."]
    stage.replies.Help = [{ status: 429 }, read, "Helped."]
    const homes = new Map()
    await Promise.all(
      Array.from({ length: 12 }, async (_, at) => {
        const id = await stage.server.createSession(projects[at % 2].directory)
        // Every fourth session loses its block, so that a right verdict cannot be the same for all.
        homes.set(id, { ...projects[at % 2], isSpoiled: at % 4 === 3 })
        expect(await stage.server.prompt(id, `Work ${at}${at % 4 === 3 ? " stage:dropped" : ""}`)).toEqual({
          text: "Done.",
        })
      }),
    )
    await stage.server.stop()

    const expected = stage.provider.requests.map((request) => {
      const { name, isSpoiled } = homes.get(request.parentSession ?? request.session)
      const isLead = !request.parentSession
      const due = request.purpose === "step" && !(isSpoiled && isLead) ? 1 : 0
      const found = [`${name} for all`, `${name} for the lead`, "Rule of "].map((text) =>
        occurrences(request.raw, text),
      )
      expect([blocksIn(request), ...found]).toEqual([due, due, isLead ? due : 0, isLead ? 2 * due : due])
      const verdict =
        request.purpose === "title" ? "exempt" : !due ? "missing" : request.status === 200 ? "delivered" : "rejected"
      return JSON.stringify([name, request.session, request.purpose, verdict, request.raw])
    })
    expect(expected).toHaveLength(12 * 9)

    const recorded = []
    for (const { name, directory } of projects) {
      const onCall = (each) =>
        recorded.push(
          JSON.stringify([name, each.receipt.session, each.receipt.purpose, each.receipt.verdict, bodyOf(each)]),
        )
      expect((await stage.audit(directory, undefined, { all: true, onCall })).gaps).toEqual([])
    }
    expect(recorded.sort()).toEqual(expected.sort())
  })
})
