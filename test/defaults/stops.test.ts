// A call stops only if a required rule that is due may be missing from it, and then says where and what to do.
import { renameSync, rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { OWN, rule } from "../candidates/support.ts"
import { writeTree } from "../support/command.ts"
import { standIn } from "../support/stand-ins.ts"

const CONFLICT = "<<<<<<< HEAD\n@OURS\n=======\n@THEIRS\n>>>>>>> main"
const DB = "requirement: required\npaths: db/**/*.sql"
const settings = (given) => ({ ".waybill/config.json": JSON.stringify(given) })
const HELLO = [{ id: "m1", prompt: "Hello" }]
const IN_DB = [...HELLO, { id: "m2", tool: "read", input: { path: "db/a.sql" }, result: "select 1" }]
const marksIn = (sent) => (JSON.stringify(sent).match(/(?<=@)[A-Z]+/g) ?? []).sort()

const BREAKS = [
  [
    "`rm -rf node_modules`",
    { ...settings({ sources: ["node_modules/rules"] }), "node_modules/rules/db.md": rule(DB, "@DB") },
    (directory) => rmSync(join(directory, "node_modules"), { recursive: true }),
    /node_modules\/rules: .*npm install/,
  ],
  [
    "a conflict in the rule's text",
    { [`${OWN}/db.md`]: rule(DB, "@DB") },
    (directory) => writeTree(directory, { [`${OWN}/db.md`]: rule(DB, CONFLICT) }),
    /db\.md:5: It holds a merge conflict/,
  ],
  [
    "a conflict in its header",
    { [`${OWN}/db.md`]: rule(DB, "@DB") },
    (directory) => writeTree(directory, { [`${OWN}/db.md`]: rule(`${DB}\n${CONFLICT}`, "@DB") }),
    /db\.md:4: It holds a merge conflict/,
  ],
  [
    "a conflict in the settings that pin it",
    {
      ...settings({ rules: { "shared/db.md": { requirement: "required" } }, sources: ["shared"] }),
      "shared/db.md": rule("paths: db/**", "@DB"),
    },
    (directory) => writeTree(directory, { ".waybill/config.json": `{ "sources": [\n${CONFLICT}` }),
    /config\.json:2: It is not valid JSON/,
  ],
  [
    "renaming a pinned rule",
    {
      ...settings({ rules: { ".cursor/rules/db.mdc": { requirement: "required" } } }),
      ".cursor/rules/db.mdc": rule("globs: db/**", "@DB"),
    },
    (directory) => renameSync(join(directory, ".cursor/rules/db.mdc"), join(directory, ".cursor/rules/sql.mdc")),
    /db\.mdc: It is gone/,
  ],
  [
    "deleting what a required rule depends on",
    { [`${OWN}/a.md`]: rule(`${DB}\ndepends_on: db`, "See the other."), [`${OWN}/db.md`]: rule("paths: db/**", "@DB") },
    (directory) => rmSync(join(directory, OWN, "db.md")),
    /db\.md: It is gone/,
  ],
]

describe.each(["v1", "v2"])("on %s", (line) => {
  test.each(BREAKS)("after %s a session goes on with the last good text", async (_, files, spoil, notice) => {
    const host = await standIn(line, files, { parentOf: (id) => (id === "child" ? "ses" : undefined) })
    await host.call(HELLO)
    spoil(host.directory)
    expect(marksIn(await host.call(IN_DB))).toEqual(["DB"])
    expect(marksIn(await host.call(IN_DB, { session: "child" }))).toEqual(["DB"])
    expect(host.world.notices[0]).toMatch(notice)
    expect(host.world.notices[0]).toContain("goes on with what it said before")
    await host.close()

    const restarted = await standIn(line, {}, { directory: host.directory, home: host.home })
    expect(marksIn(await restarted.call(IN_DB))).toEqual(["DB"])
    await expect(restarted.call(IN_DB, { session: "new" })).rejects.toThrow("Waybill stopped this call")
  })

  test("once a rule is mended its new text goes, and one that is deleted on purpose is withdrawn", async () => {
    const host = await standIn(line, { [`${OWN}/db.md`]: rule(DB, "@OLD") })
    const sentWith = async (text) => {
      if (text) writeTree(host.directory, { [`${OWN}/db.md`]: rule(DB, text) })
      else rmSync(join(host.directory, OWN, "db.md"))
      return marksIn(await host.call(IN_DB))
    }
    const sent = [
      await sentWith("@OLD"),
      await sentWith(CONFLICT),
      await sentWith("@NEW"),
      await sentWith(CONFLICT),
      await sentWith(),
    ]
    expect(sent).toEqual([["OLD"], ["OLD"], ["NEW"], ["NEW"], []])
  })

  test("in a new session, a conflict below the header stops only the calls in its scope", async () => {
    const host = await standIn(line, { [`${OWN}/db.md`]: rule(DB, CONFLICT), [`${OWN}/style.md`]: "@STYLE" })
    expect(marksIn(await host.call(HELLO))).toEqual(["STYLE"])
    await expect(host.beforeTool("ses", "write", { path: "db/a.sql" })).rejects.toThrow("Not run yet")
    await expect(host.call(IN_DB)).rejects.toThrow(/db\.md:5: It holds a merge conflict\. Resolve it\./)
  })

  test("before `npm install`, the stop names the source and the remedy, and an optional source stops nothing", async () => {
    const host = await standIn(line, settings({ sources: ["node_modules/rules"] }))
    await expect(host.call(HELLO)).rejects.toThrow(/node_modules\/rules: .*Run `npm install`/)
    writeTree(host.directory, settings({ sources: [{ path: "node_modules/rules", optional: true }] }))
    expect(marksIn(await host.call(HELLO))).toEqual([])
    expect(host.world.notices.at(-1)).toMatch(/node_modules\/rules: .*is missing/)
  })

  test.each([
    ["a stale rule", "verified:\n  a.txt: 00000000", /a\.md:3: verified: a\.txt has changed.*renew the digest/],
    ["a rule that does not fit", "", /a\.md:2: .*Raise `budget`/s],
  ])("the stop for %s names the file, the line and the remedy", async (_, more, words) => {
    const text = rule(`requirement: required\n${more}`, "word ".repeat(300))
    const host = await standIn(line, { ...settings({ budget: 200 }), [`${OWN}/a.md`]: text })
    await expect(host.call(HELLO)).rejects.toThrow(words)
  })

  test("a command that the parser cannot read names no files, and stops nothing", async () => {
    const host = await standIn(line, { [`${OWN}/db.md`]: rule(DB, "@DB") })
    const input = { command: `echo $((${"1+".repeat(20_000)}1)) ${"$(".repeat(20_000)}` }
    await host.call(HELLO)
    await host.beforeTool("ses", "bash", input)
    expect(marksIn(await host.call([...IN_DB, { id: "m3", tool: "bash", input, result: "" }]))).toEqual(["DB"])
  })
})
