import { chmodSync, existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { summarise } from "../../plugin/terminal/words.ts"
import { stateFolder } from "../../records/folders.ts"
import { readStatus } from "../../records/status.ts"
import { git } from "../../workspace/git.ts"
import { writeTree } from "../support/command.ts"
import { copiesIn, DB, delivered, prefixBreaks, stepsOf } from "../support/late-rules.ts"
import { LINES, useStage } from "../support/stage.ts"
import { mcpCalls, withWriters } from "../support/writers.ts"

const RULE = ".waybill/context/db.md"
const FILES = {
  [RULE]: `---\npaths: db/**\nrequirement: required\n---\n${DB}\n`,
  "db/a.sql": "select 1\n",
  "draft.sql": "select 2\n",
}
const UNNAMED = "git ls-files | grep a.sql | xargs sed -i s/1/3/"

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line, withWriters())
  const shell = (...commands) => ({ calls: commands.map(stage.tools.shell) })
  const blame = async (directory, ...args) => (await stage.waybill(directory, "blame", "--json", ...args)).json().files
  const resultsOf = (request) => request.messages.flatMap(({ role, text }) => (role === "tool" ? text : []))
  async function work(name, replies, files = {}) {
    const directory = stage.project(name, { ...FILES, ...files })
    stage.replies[`Do ${name}.`] = replies
    return [directory, await stage.session(directory, `Do ${name}.`)]
  }

  test("a write that no command names is late, and the next call has the rule and the file", async () => {
    const [directory, id] = await work("unnamed", [shell(UNNAMED), shell("false && echo x > db/1.sql")])
    const steps = stepsOf(stage, id)
    const copies = steps.map((step) => [DB, 'You changed "db/a.sql"'].map((text) => copiesIn(step, text)))
    expect([copies.join(" "), prefixBreaks(steps)]).toEqual(["0,0 1,1 1,1", []])
    expect((await delivered(stage, directory, id)).map(({ wrote }) => wrote)).toEqual([1, undefined, undefined])
    expect(await stage.audit(directory, id)).toMatchObject({ verdict: "fail", rules: [{ late: ["db/a.sql"] }] })
    expect(await blame(directory)).toMatchObject([
      { file: "db/a.sql", state: "recorded", session: id, call: 1, rules: [{ item: RULE, had: "absent" }] },
    ])
  })

  test("a removal waits behind the copy that is held", async () => {
    const [directory, id] = await work("draft", [shell("cp draft.sql db/new.sql", "rm draft.sql")])
    expect(["draft.sql", "db/new.sql"].map((file) => existsSync(join(directory, file)))).toEqual([true, false])
    expect(resultsOf(stepsOf(stage, id)[1])[1]).toContain("an earlier call of this step was not run")
  })

  test("MCP tools count by what they change, and a held script is told what ran", async () => {
    const append = (path) => ["append_file", { path, text: "x" }]
    const comment = ["create_review_comment", { path: "db/a.sql", body: "Fine." }]
    const [directory, id] = await work("mcp", [shell("sleep 1")])
    stage.replies["Use the server."] = [
      { calls: mcpCalls(line, append("draft.sql"), append("db/a.sql")) },
      { calls: mcpCalls(line, comment, ["put", { where: "db/b.sql", what: "x" }]) },
    ]
    await stage.server.prompt(id, "Use the server.")
    const told = resultsOf(stepsOf(stage, id)[3]).at(-1)
    expect([/specified a rule/.test(told), /have run.*files_append_file draft.sql/.test(told)]).toEqual([
      true,
      line === "v2",
    ])
    expect((await blame(directory)).map(({ file, call, rules }) => [file, call, rules[0]?.had])).toEqual([
      ["db/b.sql", 4, "full"],
      ["draft.sql", 3, undefined],
    ])
  })

  test("git's moves and a person's edit between prompts fail no audit", async () => {
    const [directory, id] = await work("moves", [shell("ls")])
    git(directory, "checkout", "-b", "other")
    git(writeTree(directory, { "db/b.sql": "other\n" }), "add", "-A")
    git(directory, "commit", "-m", "Other")
    git(directory, "checkout", "main")
    writeTree(directory, { "db/a.sql": "A person's.\n" })
    const commands = ["checkout other", "stash", "checkout main", "stash pop", "pull --rebase --autostash . other"]
    stage.replies["Move about."] = commands.map((each) => shell(`git -c user.name=t -c user.email=t@localhost ${each}`))
    await stage.server.prompt(id, "Move about.")
    await delivered(stage, directory, id)
    const { calls } = await stage.audit(directory, id)
    expect([existsSync(join(directory, "db/b.sql")), calls.filter(({ wrote, unseen }) => wrote || unseen)]).toEqual([
      true,
      [],
    ])
  })

  test("a sub-agent's late write shows in its lead's sidebar", async () => {
    stage.replies["Your share."] = [shell(UNNAMED)]
    const [, id] = await work("lead", [{ calls: [stage.tools.delegate("Your share.")] }])
    await expect
      .poll(() => summarise(id, readStatus(stateFolder(stage.env), id)), { timeout: 5000 })
      .toMatchObject({ tone: "bad", line: expect.stringContaining("1 late"), detail: expect.stringContaining(RULE) })
  })

  test("a subfolder's AGENTS.md holds a write again after a compaction", async () => {
    const write = (text) => ({ calls: [stage.tools.write("ui/a.ts", text)] })
    const [directory, id] = await work("again", [write("1"), write("2")], { "ui/AGENTS.md": "Sort the imports." })
    await stage.server.compact(id)
    stage.replies["Once more."] = [(request) => write(`${copiesIn(request, "Sort the imports.")}`), write("held")]
    await stage.server.prompt(id, "Once more.")
    const steps = stepsOf(stage, id).slice(-3)
    expect(steps.map((step) => copiesIn(step, "Sort the imports."))).toEqual([0, 1, 1])
    expect([resultsOf(steps[1]).at(-1), readFileSync(join(directory, "ui/a.ts"), "utf8")]).toEqual([
      expect.stringContaining("specified a rule"),
      "held",
    ])
  })

  test("blame tells an offered rule from one that was opened, and finds a worktree that was removed", async () => {
    const offered = ".waybill/context/naming.md"
    const main = stage.project("main", {
      ...FILES,
      [offered]: "---\non_request: true\ndescription: Names\n---\nName by noun.\n",
    })
    const linked = join(stage.root, "linked")
    git(main, "worktree", "add", "-b", "work", linked)
    const write = (file) => ({ calls: [stage.tools.write(file, "x")] })
    stage.replies["Work apart."] = [write("one.txt"), { calls: [stage.tools.read(offered)] }, write("two.txt")]
    const id = await stage.session(linked, "Work apart.")
    await expect.poll(() => readStatus(stateFolder(stage.env), id)?.last?.number, { timeout: 5000 }).toBe(4)
    git(linked, "add", "-A")
    git(linked, "commit", "-m", "Work")
    git(main, "worktree", "remove", linked)
    git(main, "checkout", "work")
    expect((await blame(main, "--base", "main")).map(({ file, state, rules }) => [file, state, rules[0].had])).toEqual([
      ["one.txt", "recorded", "offered"],
      ["two.txt", "recorded", "full"],
    ])
  })

  test("a git that hangs is ended, and the audit says what was not seen", async () => {
    const [directory, id] = await work("hang", [shell("ls")])
    // Waybill's own question is told by its arguments, so the host's git goes on working.
    writeTree(directory, {
      ".git/hang": "#!/bin/sh\nps -o args= -p $PPID | grep -q protocol.allow && sleep 600\nexit 1\n",
    })
    chmodSync(join(directory, ".git/hang"), 0o755)
    git(directory, "config", "core.fsmonitor", ".git/hang")
    stage.replies["Go on."] = [shell(UNNAMED)]
    await stage.server.prompt(id, "Go on.")
    expect((await stage.audit(directory, id)).unseen.at(-1)).toContain("Writes of 1 call: git took too long")
  })
})
