// Whatever drops the message that carried a rule, the rule is back before the next write.
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { OWN, rule } from "../candidates/support.ts"
import { writeTree } from "../support/command.ts"
import { installed } from "../support/installed.ts"
import { copiesIn, DB, delivered, stepsOf } from "../support/late-rules.ts"
import { LINES, openStage, RULE, WAYBILL } from "../support/stage.ts"

const NESTED = "In this folder, sort every import."
const FILES = {
  ...RULE,
  [`${OWN}/db.md`]: rule("requirement: required\npaths: db/**/*.sql", DB),
  "db/a.sql": "select 1\n",
  "web/AGENTS.md": NESTED,
  "web/a.ts": "export {}\n",
}

async function start(line, options) {
  const stage = await openStage(line, options)
  onTestFinished(stage.close)
  const calls = (...each) => ({ calls: each })
  return { stage, calls, ...stage.tools, copies: (id, text) => stepsOf(stage, id).map((step) => copiesIn(step, text)) }
}

describe("beside the pruning plugin @tarquinen/opencode-dcp, on v1", () => {
  const compress = (startId, endId) => ({
    name: "compress",
    input: { topic: "Earlier reads", content: [{ startId, endId, summary: "Two files were read." }] },
  })

  test.each(["after", "before"])(
    "listed %s Waybill, it compresses and deduplicates, and no step lacks a rule",
    async (order) => {
      const modules = installed("dcp", "@tarquinen/opencode-dcp@3.1.14", "@opencode-ai/plugin@1.19.6")
      const pruner = join(modules, "@tarquinen/opencode-dcp")
      const plugins = order === "after" ? [WAYBILL, pruner] : [pruner, WAYBILL]
      const { stage, calls, read, write, copies } = await start("v1", { plugins })
      writeTree(join(stage.env.XDG_CONFIG_HOME, "opencode"), { "dcp.json": JSON.stringify({ autoUpdate: false }) })
      const directory = stage.project("app", FILES)
      const [sql, note] = [calls(read("db/a.sql"), read("web/a.ts")), calls(read("note.txt"))]
      const writes = calls(write("db/b.sql", "select 2"), write("web/b.ts", "export {}"))
      stage.replies["Task one"] = [note, sql, note, calls(compress("m0002", "m0003")), writes, "Done."]
      // It deduplicates whenever it compresses, here of another message.
      stage.replies["Task two"] = [note, sql, sql, calls(compress("m0002", "m0002")), writes, "Done."]
      await stage.start()

      for (const [prompt, sign] of [
        ["Task one", "Two files were read."],
        ["Task two", "Output removed to save context"],
      ]) {
        const id = await stage.session(directory, prompt)
        const { messages } = stepsOf(stage, id).at(-1)
        expect(messages.map(({ text }) => text).join()).toContain(sign)
        for (const text of [DB, NESTED]) expect(copies(id, text), `${prompt}: ${text}`).toEqual([0, 0, 1, 1, 1, 1])
        await delivered(stage, directory, id)
        expect((await stage.audit(directory, id)).verdict).toBe("pass")
      }
    },
  )
})

test("on v2, a write waits if a later plugin has dropped its rule, and the next call has it", async () => {
  const source = `export default { id: "dropper", setup: ({ session }) => void session?.hook("context", (event) => {
    if (event.messages.length > 4) event.messages = event.messages.toSpliced(1, 2)
  }) }`
  const { stage, calls, read, write, copies } = await start("v2", { plugins: [WAYBILL, { source }] })
  const directory = stage.project("app", FILES)
  const writes = calls(write("db/b.sql", "select 2"))
  stage.replies.Work = [calls(read("db/a.sql")), calls(read("note.txt")), writes, writes, "Done."]
  await stage.start()
  const id = await stage.session(directory, "Work")
  expect(copies(id, DB)).toEqual([0, 1, 0, 1, 1])
  const receipts = await delivered(stage, directory, id, [
    "delivered",
    "delivered",
    "missing",
    "delivered",
    "delivered",
  ])
  expect(receipts.slice(2, 4)).toMatchObject([{ held: [`${OWN}/db.md`] }, { fold: "dropped", wrote: 1 }])
})

test("on v1, a subfolder's AGENTS.md is sent again once the host has pruned the result that held it", async () => {
  const { stage, calls, read, copies } = await start("v1", { config: { compaction: { prune: true } } })
  const long = Object.fromEntries([1, 2, 3, 4, 5, 6, 7].map((n) => [`${n}.txt`, `${"word ".repeat(99)}\n`.repeat(90)]))
  const directory = stage.project("app", { ...FILES, ...long })
  stage.replies.Read = [calls(read("web/a.ts")), calls(...Object.keys(long).map(read)), "Done."]
  await stage.start()
  const id = await stage.session(directory, "Read")
  const isPruned = () => stepsOf(stage, id).at(-1).raw.includes("Old tool result content cleared")
  for (let turn = 0; turn < 8 && !isPruned(); turn++) await stage.server.prompt(id, "Go on")
  expect([isPruned(), new Set(copies(id, NESTED).slice(1))]).toEqual([true, new Set([1])])
})

test.each(LINES)("on %s with `retention_mb: 0`, a path rule outlasts a compaction and a restart", async (line) => {
  const { stage, calls, read, copies } = await start(line)
  writeTree(stage.env.XDG_CONFIG_HOME, { "waybill/config.json": '{ "retention_mb": 0 }' })
  const directory = stage.project("app", { ...FILES, [`db/${OWN}/own.md`]: "Name each index." })
  stage.replies.Read = [calls(read("db/a.sql")), "Done."]
  await stage.start()
  const id = await stage.session(directory, "Read")
  await stage.server.compact(id)
  await stage.server.stop()
  await stage.start()
  await stage.server.prompt(id, "Go on")
  for (const text of [DB, "Name each index."]) expect(copies(id, text)).toEqual([0, 1, 1])
})
