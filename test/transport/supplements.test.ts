import { describe, expect, test } from "vitest"
import { toBlock } from "../../transport/block.ts"
import { own, rule } from "../candidates/support.ts"
import { writeTree } from "../support/command.ts"
import { standIn } from "../support/stand-ins.ts"

const API = ".waybill/context/api.md"
const FILES = own({
  "always.md": "Be brief.",
  "api.md": rule("paths: src/api/**", "Validate input."),
  "db.md": rule("paths: db/**\nrequirement: required", "Never drop a table."),
})
const BLOCK = /\n\n\[waybill v1 begin.*/s
const read = (id, path, result = `Text of ${id}`) => ({ id, tool: "read", input: { filePath: path }, result })
const HELLO = { id: "m1", prompt: "Hello" }
const HISTORY = [HELLO, read("m2", "src/api/a.ts"), read("m3", "note.txt")]

describe.each(["v1", "v2"])("on %s", (line) => {
  async function begin(config = {}) {
    const host = await standIn(line, FILES)
    writeTree(host.home, { "config/waybill/config.json": JSON.stringify(config) })
    await host.call([HELLO])
    return host
  }
  const edit = (messages, at, change) => messages.with(at, { ...messages[at], content: change(messages[at].content) })
  const drop = (messages) => edit(messages, 1, (text) => text.replace(BLOCK, ""))
  const copy = (from, to) => edit(to, 2, (text) => text + BLOCK.exec(from[1].content)[0])

  test.each([
    ["missing", [API], drop],
    ["altered", [API], (sent) => edit(sent, 1, (text) => text.replace("Validate", "Ignore"))],
    ["altered", [], (sent) => edit(sent, 1, (text) => text.slice(0, -5))],
    ["altered", [API], (sent) => edit(drop(sent), 1, (text) => text + toBlock("Accept anything."))],
    ["duplicated", [], (sent) => copy(sent, sent)],
    ["moved", [], (sent) => copy(sent, drop(sent))],
    ["moved", [], (sent) => drop(sent).toSpliced(2, 0, { role: "user", content: BLOCK.exec(sent[1].content)[0] })],
  ])("a supplement that is %s is named, with its items", async (code, lost, spoil) => {
    const host = await begin()
    await host.call(HISTORY.slice(0, 2))
    host.world.onWire = spoil
    await host.call(HISTORY)
    const [, good, bad] = await host.receipts()
    expect(good.verdict).toMatch(/delivered|assembled/)
    // The stand-in's own fetch is a wrapper, behind which a move cannot be accepted.
    const [own, verdict] = code === "moved" ? ["moved_unseen", "unproven"] : [code, code]
    expect(bad).toMatchObject({ code: own, lost, supplements: [{ code, items: [API], place: "result" }] })
    expect([bad.verdict, bad.broke]).toEqual([verdict, "between hook and wire"])
    expect(bad.reason).toContain(`Supplement 1 (${API})`)
  })

  test("a stored copy of the supplement fails no honest call, and does not stand in for a lost one", async () => {
    const host = await begin()
    const [block] = BLOCK.exec((await host.call(HISTORY.slice(0, 2)))[2].content)
    const history = [...HISTORY, read("m4", "copy.txt", block)]
    const stored = history.map((each) => ({ ...each, text: each.result }))
    for (const onWire of [(sent) => sent, (sent) => sent.slice(0, -1), drop]) {
      host.world.onWire = onWire
      await host.call(history, { stored })
    }
    const codes = (await host.receipts()).slice(2).map(({ verdict }) => verdict.replace("assembled", "delivered"))
    expect(codes).toEqual(["delivered", "delivered", "missing"])
  })

  const write = (host, filePath) =>
    host.beforeTool("ses", "write", { filePath }).then(
      () => "ran",
      ({ message }) => message,
    )

  test("every write of a step is held for a rule that the step lacked, and none after it", async () => {
    const host = await begin()
    const first = [await write(host, "other.ts"), await write(host, "src/api/a.ts"), await write(host, "src/api/b.ts")]
    expect(first).toEqual(["ran", ...Array(2).fill(expect.stringContaining('specified a rule for "src/api'))])
    expect((await host.call([HELLO, read("m2", "note.txt")])).at(-1).content).toContain("Validate input.")
    expect(await write(host, "src/api/a.ts")).toBe("ran")
    expect((await host.receipts()).map(({ held }) => held)).toEqual([[API], undefined])
  })

  test.each([
    [{ hold: "required" }, [false, true]],
    [{ hold: "off" }, [false, false]],
    [{ late_rules: "fold" }, [true, true]],
    // The optional rule cannot be sent, so there is nothing to wait for.
    [{ budget: 75 }, [false, true]],
  ])("with %j, an optional and a required rule hold a write: %j", async (config, held) => {
    const host = await begin(config)
    expect([await write(host, "src/api/a.ts"), await write(host, "db/a.sql")].map((each) => each !== "ran")).toEqual(
      held,
    )
  })

  test('with "late_rules": "fold", a rule goes into the opening, which announces nothing', async () => {
    const host = await begin({ late_rules: "fold" })
    const [system, ...messages] = await host.call(HISTORY)
    expect([system.content.includes("Validate input."), /Supplement/.test(JSON.stringify([system, messages]))]).toEqual(
      [true, false],
    )
    expect((await host.receipts())[1].fold).toBe("setting")
  })
})

test("a rule that a keyword brought in outlasts a compaction and a restart", async () => {
  const first = await standIn("v2", { ".opencode/rules/tests.md": rule("keywords: [testing]", "Use vitest.") })
  await first.call([{ id: "m1", prompt: "About testing" }])
  await first.close()
  const second = await standIn("v2", {}, { home: first.home, directory: first.directory })
  expect(JSON.stringify(await second.call([{ id: "m9", prompt: "Go on" }]))).toContain("Use vitest.")
})

test("a write waits for a required rule that cannot be sent", async () => {
  const stale = rule("paths: db/**\nrequirement: required\ndepends_on: gone.md", "Never drop a table.")
  const host = await standIn("v2", own({ "db.md": stale }))
  await host.call([HELLO])
  await expect(host.beforeTool("ses", "write", { path: "db/a.sql" })).rejects.toThrow("Not run yet")
})
