import { mkdirSync } from "node:fs"
import { expect, test } from "vitest"
import { summarise } from "../../plugin/terminal/words.ts"
import terminal from "../../plugin/tui.ts"
import { sessionFolder, worktreeFolder } from "../../records/folders.ts"
import { readStatus, writeStatus } from "../../records/status.ts"
import { scratch, writeTree } from "../support/command.ts"

const GOOD = {
  number: 4,
  verdict: "delivered",
  grade: "pass",
  reason: "",
  tokens: 90,
  items: ["a", "b"],
  lost: [],
  faults: 0,
}

test.each([
  [{}, "good", "2 rules, delivered"],
  [{ reduced: ["a"], absent: ["c"] }, "warning", "2 rules, delivered, 1 reduced, 1 absent"],
  [{ faults: 2 }, "warning", "2 rules, delivered, 2 earlier faults"],
  [{ verdict: "altered", grade: "fail", lost: ["b"], faults: 1 }, "bad", "1 rule, altered, 1 lost"],
])("the line for %j", (change, tone, line) => {
  expect(summarise("s", { last: { ...GOOD, ...change } })).toMatchObject({ tone, line })
})

test("a rule's name stays text", () => {
  const { detail } = summarise("s", { last: { ...GOOD, items: ["a\u001b[2J\nb"] } })
  expect(detail).toContain("a\\u{1b}[2J b")
})

test("a pass that an earlier process left behind is not shown", () => {
  const state = scratch()
  const folder = worktreeFolder(state, "/project")
  mkdirSync(sessionFolder(folder, "s"), { recursive: true })
  writeStatus(folder, "s", GOOD)
  expect(readStatus(state, "s").last).toEqual(GOOD)
  writeTree(sessionFolder(folder, "s"), { "status.json": JSON.stringify({ pid: 2 ** 30, last: GOOD }) })
  expect(summarise("s", readStatus(state, "s"))).toMatchObject({ tone: "warning", line: "no call seen" })
})

test("where V2 cannot draw, its notices are still shown", async () => {
  const shown = []
  const on = (_, show) => show({ data: { message: "Trouble." } })
  await terminal.setup({
    client: { rpc: () => ({ events: { on } }) },
    ui: { toast: { show: (each) => shown.push(each) } },
  })
  expect(shown).toMatchObject([{ message: "Trouble." }])
})

test("a stopped call names its file and line, in plain words", () => {
  const stops = [".waybill/context/db.md:3: `paths` is no list."]
  const last = { ...GOOD, verdict: "refused", grade: "fail", items: [], lost: [".waybill/context/db.md#full"], stops }
  const { line, detail } = summarise("s", { last })
  expect([line, detail]).toEqual(["call stopped by .waybill/context/db.md:3", expect.stringContaining(stops[0])])
})
