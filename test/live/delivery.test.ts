import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { bodyOf } from "../../qualification/checks.ts"
import { MODELS } from "../support/models.ts"
import { blocksIn, LINES, occurrences, RULE, SABOTEUR, useStage } from "../support/stage.ts"

const AWKWARD = 'Quotes "so", <tags> & emoji 🙂, e\u0301, a line separator\u2028and \\ backslashes.'

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line, { commands: true })
  const project = (name) => stage.project(name, { ...RULE, ".waybill/context/awkward.md": AWKWARD })
  const read = () => ({ calls: [stage.tools.read("note.txt")] })
  let shared
  const directory = () => (shared ??= project("shared"))

  test.each(MODELS[line])("$id carries the block once in each step and never in a title", async (model) => {
    stage.replies["Read it"] = [read(), read(), "Done."]
    const id = await stage.server.createSession(directory(), { model: model.id })
    expect(await stage.server.prompt(id, "Read it")).toEqual({ text: "Done." })
    await expect.poll(() => stage.requestsOf(id).filter(({ status }) => status === 200).length).toBe(4)

    for (const request of stage.requestsOf(id)) {
      const due = request.purpose === "step" ? 1 : 0
      expect([blocksIn(request), occurrences(request.system.join(), AWKWARD)]).toEqual([due, due])
    }
    const steps = stage.requestsOf(id).filter(({ purpose }) => purpose === "step")
    expect(steps.map(({ transport, format }) => [transport, format])).toEqual(
      Array(3).fill([model.transport, model.format]),
    )

    // V1 gives a plugin no sight of a WebSocket.
    const isSeen = line === "v2" || model.transport === "http"
    const bodies = []
    const onCall = (each) => each.receipt.purpose === "step" && bodies.push(bodyOf(each))
    const verdicts = await stage.verdicts(directory(), id, { onCall })
    expect(verdicts.sort()).toEqual([...Array(3).fill(isSeen ? "delivered" : "assembled"), "exempt"])
    if (isSeen) expect(bodies).toEqual(steps.map(({ raw }) => raw))
  })

  test.each([
    ["title", "chat/m2"],
    ["step", "chat/m1"],
  ])("when the %s call arrives first, with titles on %s, only the step has the block", async (first, titles) => {
    const config = { plugin: [SABOTEUR], agent: { title: { model: titles } } }
    const own = stage.project(`${first}-first`, { ...RULE, "opencode.json": JSON.stringify(config) })
    const id = await stage.server.createSession(own)
    await stage.server.prompt(id, `stage:${first}First`)
    await expect
      .poll(() => stage.verdicts(own, id).then((all) => all.sort()), { timeout: 15_000 })
      .toEqual(["delivered", "exempt"])
    await expect.poll(() => stage.requestsOf(id).length, { timeout: 15_000 }).toBe(2)
    const arrivals = [
      ["title", titles.slice(5), 0],
      ["step", "m1", 1],
    ]
    expect(stage.requestsOf(id).map((sent) => [sent.purpose, sent.model, blocksIn(sent)])).toEqual(
      first === "title" ? arrivals : arrivals.reverse(),
    )
  })

  test("the block's bytes hold over prompts, file dates, a fork and a compaction", async () => {
    const own = project("steady")
    stage.replies["Go on"] = ["Done."]
    stage.replies.Turn = Array(5).fill([read(), read(), read(), "Done."]).flat()
    const id = await stage.server.createSession(own, { title: "Test" })
    for (const turn of [1, 2, 3, 4, 5]) {
      await stage.server.prompt(id, `Turn ${turn}`)
      writeFileSync(join(own, ".waybill/context/awkward.md"), AWKWARD)
    }
    await stage.server.compact(id)
    await stage.server.prompt(id, "Go on")
    if (line === "v2") await Promise.all(["Why?", "How?"].map((question) => stage.server.generate(id, question)))
    const fork = await stage.server.fork(id)
    await stage.server.prompt(fork, "Go on")

    const requests = [id, fork]
      .flatMap(stage.requestsOf)
      .filter(({ purpose }) => purpose === "step" || (purpose === "compaction" && line === "v2"))
    const blocks = requests.map(({ system }) => /\[waybill v1 begin.*\]/s.exec(system.join())[0])
    expect(blocks).toEqual(Array(line === "v1" ? 22 : 25).fill(blocks[0]))
    const { verdict, calls, sessions } = await stage.audit(own, undefined, { all: true, recordsOnly: false })
    expect([verdict, sessions.length]).toEqual(["pass", 2])
    expect(calls.filter((call) => call.verdict === "delivered")).toHaveLength(blocks.length)
    expect(calls.filter(({ purpose }) => purpose === "step").map(({ usage }) => usage?.input > 0)).toEqual(
      Array(22).fill(true),
    )
  })

  test("a dropped connection and an abort are unsent, and spoil no audit", async () => {
    const own = project("unsent")
    stage.replies.Drop = [{ drop: true }, "Done."]
    stage.replies.Hang = [{ hang: true }]
    const id = await stage.session(own, "Drop")
    const hanging = stage.server.prompt(id, "Hang")
    await expect.poll(() => stage.requestsOf(id).length, { timeout: 10_000 }).toBe(3)
    await stage.server.abort(id)
    await hanging
    await expect.poll(() => stage.verdicts(own, id)).toEqual(["unsent", "delivered", "unsent"])
    expect((await stage.audit(own, id, { recordsOnly: false })).verdict).toBe("pass")
  })

  test("a slow stream reaches the host while the provider is still sending it", async () => {
    stage.replies.Stream = [{ text: "first ".repeat(40), chunkDelay: 500 }]
    const id = await stage.server.createSession(directory(), { title: "Test" })
    let isOver = false
    const turn = stage.server.prompt(id, "Stream").then(() => (isOver = true))
    const deltas = () =>
      stage.server.events.filter(({ type, data }) => type.endsWith(".delta") && data.sessionID === id)
    await expect.poll(() => deltas().length, { timeout: 15_000 }).toBeGreaterThan(0)
    expect(isOver).toBe(false)
    await stage.server.abort(id)
    await turn
  })
})
