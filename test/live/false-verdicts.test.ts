import { describe, expect, test } from "vitest"
import { API, copiesIn, PATH_RULES } from "../support/late-rules.ts"
import { LINES, RULE, useStage } from "../support/stage.ts"

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line)

  test.each(["chat/m1", "anthropic/m1", ...(line === "v2" ? ["openai/m1"] : [])])(
    "a 200 from %s whose only event is an error is rejected",
    async (model) => {
      const directory = stage.project(model.replace("/", "-"), RULE)
      stage.replies.Fail = [{ errorEvent: true }]
      const id = await stage.session(directory, "Fail", { model })
      await stage.server.prompt(id, "Again")
      const expected = stage.requestsOf(id).map((_, at) => (at === 0 ? "error_event" : "delivered"))
      await expect.poll(async () => (await stage.audit(directory, id)).calls.map(({ code }) => code)).toEqual(expected)
      expect((await stage.audit(directory, id)).rules).toMatchObject([{ full: expected.length - 1 }])
    },
  )

  test.runIf(line === "v2").each([
    ["leaves the latest turn out of", 30, 0],
    ["flattens", 900, 1],
  ])("when the host %s its own compaction, the audit passes", async (_, lines, copies) => {
    const long = `${"word ".repeat(10)}\n`.repeat(lines)
    const directory = stage.project(`too-long-${lines}`, { ...RULE, ...PATH_RULES, "long.txt": long.repeat(3) })
    const read = (path) => ({ calls: [stage.tools.read(path)], usage: { input: copies ? 30_000 : 100 } })
    const tooLong = { status: 400, text: "prompt is too long: 210000 tokens > 200000 maximum" }
    const [first, second] = copies ? ["src/api/a.ts", "note.txt"] : ["note.txt", "src/api/a.ts"]
    stage.replies[`First ${lines}`] = [read(first), read("long.txt"), read("long.txt"), "Done."]
    stage.replies[`Second ${lines}`] = [read(second), tooLong]
    const id = await stage.session(directory, `First ${lines}`)
    await stage.server.prompt(id, `Second ${lines}`)
    const compaction = stage.requestsOf(id).find(({ purpose }) => purpose === "compaction")
    expect([compaction.messages.some(({ role }) => role === "tool"), copiesIn(compaction, API)]).toEqual([
      !copies,
      copies,
    ])
    await expect.poll(async () => (await stage.audit(directory, id)).verdict).toBe("pass")
  })
})
