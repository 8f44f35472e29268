import { cpSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { pruneText } from "../../audit/retention.ts"
import { stateFolder, worktreeFolder } from "../../records/folders.ts"
import { root, waybill, writeTree } from "../support/command.ts"
import { agentIn, DB, rule } from "./support.ts"

const blame = async ({ command }, ...args) => (await command("blame", "--json", ...args)).json().files
const states = async (...args) => (await blame(...args)).map(({ file, state }) => `${file} ${state}`)

test("blame names the call whose bytes a file has, and says what has changed since", async () => {
  const agent = await agentIn({ hold: "off" })
  await agent.write("db/a.sql", "one\n")
  await (await agent.session("other")).write("db/a.sql", "two\n")
  const lacking = { item: DB, had: "absent", edited: false, check: null }
  expect(await blame(agent, "db/a.sql", "db/b.sql")).toMatchObject([
    { file: "db/a.sql", state: "recorded", session: "other", call: 1, rules: [lacking] },
    { file: "db/b.sql", state: "unknown", session: null, call: null, rules: [] },
  ])
  const why = async () => (await agent.command("why", "db.md", "--path", "db/a.sql")).stdout
  expect(await why()).toMatch(/in other,.*db\/a.sql was written by call 1, which did not have this rule/s)

  writeTree(agent.directory, { "db/a.sql": "one\r\n" })
  expect(await blame(agent)).toMatchObject([{ state: "recorded", session: "ses" }])
  expect(await why()).toContain("in ses,")

  writeTree(agent.directory, { "db/a.sql": "three\n", [DB]: rule("Drop nothing.") })
  expect(await blame(agent)).toMatchObject([{ state: "changed", session: "other", rules: [{ edited: true }] }])
  expect(await why()).toContain("The rule has been edited since. The file has been changed since.")

  for (const id of ["ses", "other"]) pruneText(worktreeFolder(stateFolder(), agent.directory), id, "pruned")
  expect(await states(agent, "db/a.sql")).toEqual(["db/a.sql unknown"])
  expect(await why()).toContain("Whether it wrote db/a.sql is not known")
})

test("it takes folders, deleted files, paths from a subfolder and a branch", async () => {
  const agent = await agentIn({ hold: "off", setup: "git checkout -qb work" })
  await agent.run("echo x > db/new.sql && rm db/b.sql && git add -A && git commit -qm x && echo x > note.txt")
  agent.shell("echo x >> db/a.sql; echo x > private.txt")
  const inDb = ["db/b.sql recorded", "db/new.sql recorded"]
  expect(await states(agent, "db/")).toEqual(inDb)
  expect(await states(agent, "--base", "main")).toEqual(["db/a.sql unknown", ...inDb, "note.txt recorded"])
  expect(await states(agent, "--base", "main", "db/a.sql")).toEqual(["db/a.sql unknown"])
  const env = { HOME: agent.home, XDG_STATE_HOME: join(agent.home, "state") }
  const command = (...args) => waybill(args, { cwd: join(agent.directory, "db"), env })
  expect(await states({ command }, "b.sql", "../note.txt")).toEqual(["db/b.sql recorded", "note.txt recorded"])
})

test.each([
  [["db/typo.sql"], "db/typo.sql is not there"],
  [["../outside"], "is not in this worktree"],
  [["--base", "nowhere"], "names no commit here"],
])("blame %j is refused", async (args, message) => {
  const { code, stderr } = await (await agentIn()).command("blame", ...args)
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)])
})

test("a file's name stays text, in the terminal and in Markdown", async () => {
  const agent = await agentIn({ hold: "off" })
  await agent.write("db/`a|@b` <img>\n\u001b[2J.sql", "SECRET")
  const [text, markdown] = await Promise.all(
    ["text", "markdown"].map(async (format) => (await agent.command("blame", "--format", format)).stdout),
  )
  expect(text).toMatch(/^db\/`a\|@b` <img> \\u\{1b\}\[2J.sql\n {2}Written by call 1 of ses .*\n {2}absent {2}.waybill/)
  expect(markdown.trim().split("\n").at(-1)).toBe(
    "| `db/\\u{60}a\\u{7c}@b\\u{60} <img> \\u{1b}[2J.sql` | Written by call 1 of `ses` on `chat/m1` | **absent**: `.waybill/context/db.md` |",
  )
})

test("a write of format 2 is shown as predicted", async () => {
  const agent = await agentIn()
  const folder = join(worktreeFolder(stateFolder(), agent.directory), "ses_writes")
  cpSync(join(root, "fixtures/records/format-2/ses_writes"), folder, { recursive: true })
  expect(await blame(agent)).toMatchObject([
    { file: "db/a.sql", state: "unknown", predicted: true, call: 1, rules: [{ had: "absent", edited: null }] },
  ])
  expect((await agent.command("blame")).stdout).toContain("Predicted, and not seen on the disk")
  expect((await agent.command("why", "db.md", "--path", "db/a.sql")).stdout).toContain("predicted to be written")
})
