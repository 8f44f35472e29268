import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { beforeAll, describe, expect, onTestFinished, test } from "vitest"
import { command } from "../support/command.ts"
import { blocksIn, EARLY, LINES, occurrences, openStage, RULE, SABOTEUR, useStage, WAYBILL } from "../support/stage.ts"

const TEXT = "Use tabs, and never edit generated files."
const rules = (request) => occurrences(request.raw, TEXT)
const blockOf = ({ system }) => /\[waybill v1 begin (\w+)\].*\[waybill v1 end \1\]/s.exec(system.join("\n"))[0]
const using = (...plugin) => ({ ...RULE, "opencode.json": JSON.stringify({ plugin }) })

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line, {
    plugins: [],
    commands: true,
    config: { agent: { general: { model: "anthropic/m1" } } },
  })
  let directory
  let good

  beforeAll(async () => {
    const other = stage.project("other", {
      ...using(WAYBILL, SABOTEUR),
      ".waybill/context/style.md": "Another project's rule.",
    })
    await stage.session(other, "stage:donor")
    directory = stage.project("main", using(WAYBILL, SABOTEUR))
    good = await stage.session(directory, "Hello")
  })

  const HOOK = "before the hook"
  const WIRE = "between hook and wire"
  test.each([
    ["dropped", "missing", HOOK, (sent) => blocksIn(sent) === 0],
    ["bridged", "missing", WIRE, (sent) => blocksIn(sent) === 0],
    ["cut", "altered", HOOK, (sent) => blocksIn(sent) === 1 && !sent.raw.includes("[waybill v1 end")],
    ["letter", "altered", HOOK, (sent) => sent.raw.includes("Use taps")],
    ["doubled", "duplicated", HOOK, (sent) => occurrences(sent.system.join(), TEXT) === 2],
    ["rival", "duplicated", HOOK, (sent) => blocksIn(sent) === 2 && rules(sent) === 1],
    ["copied", "duplicated", HOOK, (sent) => rules(sent) === 2 && sent.messages.at(-1).text.includes(TEXT)],
    ["planted", "duplicated", HOOK, (sent) => rules(sent) === 2 && sent.messages[0].text.includes(TEXT)],
    ["appended", "duplicated", WIRE, (sent) => rules(sent) === 2 && sent.messages.at(-1).text.includes(TEXT)],
    ["foreign", "misrouted", HOOK, (sent) => rules(sent) === 0 && sent.raw.includes("Another project's rule.")],
    ["swapped", "misrouted", WIRE, (sent) => sent.model === "m2" && rules(sent) === 1],
    ["unseen", "assembled", null, (sent) => rules(sent) === 1],
    ["merged", "delivered", null, (sent) => rules(sent) === 1],
    ["neighbour", "delivered", null, (sent) => rules(sent) === 1 && blocksIn(sent) === 2],
  ])("%s is %s", async (name, verdict, broke, isStaged) => {
    const id = await stage.session(directory, `stage:${name}`)
    expect(stage.requestsOf(id).map(isStaged)).toEqual([true])
    expect((await stage.audit(directory, id)).calls).toMatchObject([{ verdict, broke }])
  })

  test.runIf(line === "v2")("a WebSocket frame that a later plugin changes is altered", async () => {
    const id = await stage.session(directory, "stage:reframed", { model: "openai/m1" })
    expect(stage.requestsOf(id).map(({ transport, raw }) => [transport, raw.includes("Use taps")])).toEqual([
      ["websocket", true],
    ])
    expect((await stage.audit(directory, id)).calls).toMatchObject([{ verdict: "altered", broke: WIRE }])
  })

  test("a replaced system array is missing", async () => {
    const own = line === "v1" ? stage.project("replaced", using([EARLY, { replace: true }], WAYBILL)) : directory
    const id = await stage.session(own, "stage:replaced")
    expect(stage.requestsOf(id).map(blocksIn)).toEqual([0])
    expect((await stage.audit(own, id)).calls).toMatchObject([
      { verdict: "missing", lost: [".waybill/context/style.md"] },
    ])
  })

  test.each([
    ["injector", "plugin/injector/injector.ts", 0, /injector left no record/],
    ["observer", "observer/observer.ts", 1, /observer left no record/],
  ])("a dead %s leaves the other half running, and the call unproven", async (name, file, blocks, reason) => {
    const own = stage.project(name, using(stage.copyOfPackage(`dead-${name}`, file)))
    const id = await stage.session(own, "Hello")
    expect(stage.requestsOf(id).map(blocksIn)).toEqual([blocks])
    expect((await stage.audit(own, id)).calls).toMatchObject([
      { verdict: "unproven", reason: expect.stringMatching(reason) },
    ])
  })

  test("a fetch wrapper loaded before us keeps a call from being delivered", async () => {
    const own = await openStage(line, { plugins: [[EARLY, { wrap: true }], WAYBILL] })
    onTestFinished(own.close)
    const project = own.project("wrapped", RULE)
    await own.run(project, "Hello", { title: "Test" })
    expect(own.provider.requests.map(({ raw }) => raw.includes("Use taps"))).toEqual([true])
    const { code, stdout } = await own.waybill(project, "audit", "--records-only")
    expect([code, stdout]).toEqual([3, expect.stringMatching(/1 assembled.*List Waybill first/s)])
    expect((await own.waybill(project, "audit", "--records-only", "--accept", "assembled")).code).toBe(0)
  })

  test("loaded twice, it injects once", async () => {
    const own = stage.project("twice", using(WAYBILL, stage.copyOfPackage("second-copy")))
    const id = await stage.session(own, "Hello")
    expect([stage.requestsOf(id).map(blocksIn), await stage.verdicts(own, id)]).toEqual([[1], ["delivered"]])
    // V2 turns a second plugin of one id away itself, and shows its own notice.
    const said =
      line === "v1" ? stage.server.events : await stage.server.request("GET", `/api/plugin?location[directory]=${own}`)
    expect(JSON.stringify(said)).toMatch(line === "v1" ? /loaded twice/ : /duplicate/i)
  })

  test("a rule that holds a whole block, as a bridge plugin saves one, is left out", async () => {
    const quoting = `A block looks like this:\n${blockOf(stage.requestsOf(good)[0])}\n`
    const own = stage.project("quoting", { ...using(WAYBILL), ".waybill/context/quote.md": quoting })
    const id = await stage.session(own, "Hello")
    expect([stage.requestsOf(id).map(blocksIn), await stage.verdicts(own, id)]).toEqual([[1], ["delivered"]])
  })

  test("copies that the conversation makes are echoes: typed, replied, read, shown and summarised", async () => {
    const block = blockOf(stage.requestsOf(good)[0])
    writeFileSync(join(directory, "copy.txt"), block)
    const show = `${process.execPath} ${command.join(" ")} show ${good} 1 --raw`
    stage.replies.Echo = [
      { text: block, calls: [stage.tools.read("copy.txt")] },
      { calls: [stage.tools.shell(show)] },
      "Done.",
    ]
    const id = await stage.server.createSession(directory)
    await stage.server.prompt(id, `Echo ${block}`)
    await stage.server.compact(id)
    await stage.server.prompt(id, "Go on")
    expect(
      stage
        .requestsOf(id)
        .filter(({ purpose }) => purpose === "step")
        .slice(0, 3)
        .map(blocksIn),
    ).toEqual([2, 4, 5])
    const { verdict, calls } = await stage.audit(directory, id)
    expect(calls.filter((call) => call.verdict !== "delivered" && call.verdict !== "exempt")).toEqual([])
    expect(verdict).toBe("pass")
    expect(
      calls.filter(({ purpose }) => purpose === "step")[2].copies.filter(({ kind }) => kind === "echo"),
    ).toHaveLength(4)
  })

  test("a sub-agent on another model is delivered, under its own session", async () => {
    stage.replies.Delegate = [{ calls: [stage.tools.delegate("Do your part")] }, "Done."]
    const id = await stage.session(directory, "Delegate")
    const child = stage.provider.requests.find(({ parentSession }) => parentSession === id)
    expect([child.format, rules(child)]).toEqual(["anthropic", 1])
    const { verdict, calls } = await stage.audit(directory, id, { recordsOnly: false })
    expect([verdict, calls[1]]).toMatchObject(["pass", { session: child.session, parent: id, model: "anthropic/m1" }])
  })

  test.runIf(line === "v1")("a neighbour's second system message is named", async () => {
    const id = await stage.session(directory, "stage:pushed")
    expect(stage.requestsOf(id)[0].status).toBe(400)
    expect((await stage.audit(directory, id)).calls[0].notes).toEqual([expect.stringContaining("2 system messages")])
  })

  test("the first failed delivery of a session raises one notice, which the model never sees", async () => {
    const id = await stage.session(directory, "stage:letter")
    const notices = () => stage.server.events.filter(({ data }) => JSON.stringify(data).includes(`waybill audit ${id}`))
    await expect.poll(notices, { timeout: 40_000 }).toHaveLength(1)
    await stage.server.prompt(id, "Again")
    const later = await stage.session(directory, "stage:dropped")
    await expect
      .poll(() => JSON.stringify(stage.server.events), { timeout: 40_000 })
      .toContain(`waybill audit ${later}`)
    expect(notices()).toHaveLength(1)
    expect(stage.requestsOf(id).at(-1).raw).not.toContain("waybill audit")

    const { code, stdout } = await stage.waybill(directory, "audit", id, "--records-only")
    expect([code, stdout]).toEqual([1, expect.stringMatching(/-Use tabs.*\n.*\+Use taps/)])
  })
})
