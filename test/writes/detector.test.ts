import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { globSync } from "tinyglobby"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { RunningSpan } from "../../plugin/injector/writes/overlap.ts"
import { writeTree } from "../support/command.ts"
import { standIn } from "../support/stand-ins.ts"
import { agentIn, DB, pause, rule } from "./support.ts"

const REQUIRED = { [DB]: rule("Never drop a table.", "requirement: required\n") }
const many = (n) => Object.fromEntries(Array.from({ length: n }, (_, at) => [`db/many/${at}.sql`, "a\n"]))

/** Puts a program before git, which notes each run and then does what it is given. */
function wrapGit({ home, shell }, script) {
  const real = shell("command -v git").toString().trim()
  writeTree(home, {
    "bin/git": `#!/bin/sh\necho "$*" >> ${home}/git.log\n${script}\nexec ${real} "$@"\n`,
    "git.log": "",
  })
  chmodSync(join(home, "bin/git"), 0o755)
  vi.stubEnv("PATH", `${home}/bin:${process.env.PATH}`)
  onTestFinished(() => void vi.unstubAllEnvs())
  return () => readFileSync(join(home, "git.log"), "utf8").split("\n").length - 1
}

describe.each([
  ["in git", true],
  ["outside git", false],
])("%s", (_, git) => {
  test.each([
    ["ls db/*.sql | xargs sed -i s/1/one/", ["db/a.sql", "db/b.sql"]],
    ["find . -name 'b.*' -exec sh -c 'echo x >> $0' {} ';'", ["db/b.sql"]],
    ["node <<'EOF'\nrequire('fs').writeFileSync('d' + 'b/c.sql', 'x')\nEOF", ["db/c.sql"]],
    ["cp -r db copy", ["copy/a.sql", "copy/b.sql", "copy/draft.sql"]],
    ["mv db old", ["db/a.sql", "db/b.sql", "db/draft.sql", "old/a.sql", "old/b.sql", "old/draft.sql"]],
    ["mkdir -p 'app/[slug]' && echo x > app/[slug]/page.tsx", ["app/[slug]/page.tsx"]],
    ["find db -name 'd*.sql' -delete", ["db/draft.sql"]],
    ["echo x >> db/a.sql; exit 0", ["db/a.sql"]],
    ["false && echo x > db/1.sql", []],
    ["touch db/*.sql; cat db/a.sql", []],
  ])("`%s` writes %j", async (command, files) => {
    const agent = await agentIn({ git, hold: "off", setup: "echo draft > db/draft.sql" })
    await agent.run(command)
    expect([agent.written(), agent.unseen()]).toEqual([files, []])
  })

  test("what a person changes between steps is nobody's", async () => {
    const agent = await agentIn({ git, setup: "echo draft > db/draft.sql" })
    await agent.run("true")
    agent.shell("echo x | tee -a db/a.sql db/draft.sql db/new.sql")
    await pause()
    await agent.run("echo x > note.txt")
    expect(agent.written()).toEqual(["note.txt"])
  })
})

test("an ignored file counts only where a tool names it", async () => {
  const agent = await agentIn({ files: { "gen.sh": "echo x > made.log" } })
  await agent.run("sh gen.sh; echo x > named.log")
  await agent.write("edited.log", "x")
  expect(agent.written()).toEqual(["edited.log", "named.log"])
})

test("outside git, what tools keep for themselves is passed over", async () => {
  const made = [
    "node_modules/a",
    "db/__pycache__/a.pyc",
    "env/pyvenv.cfg",
    "env/lib/a",
    "target/CACHEDIR.TAG",
    "db/c.sql",
  ]
  const agent = await agentIn({ git: false })
  await agent.use("bash", { command: "make" }, () =>
    writeTree(agent.directory, Object.fromEntries(made.map((file) => [file, ""]))),
  )
  expect(agent.written()).toEqual(["db/c.sql"])
})

test("a tool that fails, and so has no end, is compared before the next call", async () => {
  const agent = await agentIn()
  await agent.begin("files_put", { where: "db/a.sql" })
  agent.shell("echo x >> db/a.sql")
  expect([await agent.next(), agent.written()]).toEqual([expect.stringContaining("Never drop"), ["db/a.sql"]])
})

test("fifteen edits of one file are one file", async () => {
  const agent = await agentIn()
  for (let edit = 0; edit < 15; edit++) {
    const end = await agent.begin("edit", { filePath: "note.txt" })
    agent.shell(`echo ${edit} > note.txt`)
    await end()
  }
  await agent.next()
  expect((await agent.host.receipts()).map(({ wrote }) => wrote)).toEqual([1, undefined])
})

describe.each(["v1", "v2"])("on %s", (line) => {
  test("the next call gets a late rule with the files to review, and so does a restarted host", async () => {
    const agent = await agentIn({ line, files: { "gen.sh": "echo x >> db/a.sql" } })
    const next = await agent.run("sh gen.sh")
    expect(next).toMatch(/Never drop a table.*You changed "db\/a.sql" before you had ".waybill\/context\/db.md"/s)
    expect((await agent.run("sh gen.sh")).match(/You changed/g)).toHaveLength(1)
    await agent.host.close()
    const again = await standIn(line, {}, { home: agent.home, directory: agent.directory })
    await again.call(agent.history)
    expect((await again.receipts()).map(({ late, fold, items }) => [late?.[0].item, fold, items.length])).toEqual([
      [DB, "start", 0],
      ...Array(3).fill([undefined, undefined, 2]),
    ])
  })

  test("after a hold, the step's later calls wait unless they only read", async () => {
    const { host } = await agentIn({ line, files: { "draft.sql": "x" } })
    const calls = [
      ["bash", { command: "echo first > note.txt" }],
      ["bash", { command: "cp draft.sql db/new.sql" }],
      ["bash", { command: "rm draft.sql" }],
      ["read", { filePath: "draft.sql" }],
    ]
    const results = await Promise.allSettled(calls.map((call) => host.beforeTool("ses", ...call)))
    expect(results.map(({ reason }) => reason?.message)).toEqual([
      undefined,
      expect.stringContaining('a rule for "db/new.sql"'),
      expect.stringContaining("an earlier call of this step was not run"),
      undefined,
    ])
  })
})

test("of more than twenty files only the required rules fall due, and the rest are hints", async () => {
  const files = { ...many(21), ...REQUIRED, ".waybill/context/style.md": rule("Use capitals.") }
  files[".waybill/context/long.md"] = rule("Say much. ".repeat(400))
  const agent = await agentIn({ files: { ...files, "format.sh": "sed -i s/a/b/ db/many/*" } })
  const next = await agent.run("sh format.sh")
  expect([next.includes("Never drop"), next.includes("Use capitals"), next.includes("Say much")]).toEqual([
    true,
    true,
    false,
  ])
  expect((await agent.host.receipts())[0]).toMatchObject({ wrote: 21, late: [{ item: DB, files: 21, required: true }] })
  expect(agent.records("write")).toMatchObject([{ hints: [".waybill/context/long.md", ".waybill/context/style.md"] }])
})

test("a write through a link is held, and recorded once", async () => {
  const agent = await agentIn({ setup: "mkdir -p node_modules/@acme && ln -s ../../db node_modules/@acme/db" })
  await expect(agent.write("node_modules/@acme/db/a.sql", "x")).rejects.toThrow("specified a rule")
  await agent.next()
  await agent.write("node_modules/@acme/db/a.sql", "x")
  expect(agent.records("write")).toMatchObject([{ files: ["db/a.sql"], items: [DB] }])
})

test.each(["../linked", ".worktrees/linked"])("the paths of the worktree %s count as the project's", async (place) => {
  const agent = await agentIn({ setup: `git worktree add -q ${place}`, files: { "gen.sh": "echo x >> db/b.sql" } })
  await expect(agent.write(`${place}/db/a.sql`, "x")).rejects.toThrow('a rule for "db/a.sql"')
  await agent.next()
  await agent.run(`cd ${place} && sh gen.sh`)
  expect([agent.written(), agent.unseen()]).toEqual([["db/b.sql"], []])
})

test.each([
  ["cd ../other && touch x", "git init -q ../other"],
  ["echo x > ../other/x", "git init -q ../other"],
  ["cd nested && ls | xargs rm", "git init -q nested && touch nested/x"],
])("`%s` is reported as unseen", async (command, setup) => {
  const agent = await agentIn({ setup })
  await agent.run(command)
  expect(agent.unseen()).toEqual(["elsewhere"])
})

describe("where two sessions' tools overlap", () => {
  test("a file that one of them names is its own, and another is credited to neither", async () => {
    const agent = await agentIn({ files: REQUIRED, hold: "off" })
    const other = await agent.session("other")
    const end = await agent.begin("bash", { command: "make > mine.txt" })
    await other.write("theirs.txt", "x")
    await other.run("echo x | $(echo tee) -a mine.txt db/a.sql")
    await end()
    await agent.next()
    expect([agent.written(), other.written()]).toEqual([
      ["db/a.sql?", "mine.txt"],
      ["db/a.sql?", "theirs.txt"],
    ])
    const [{ late, unseen, wrote }] = await agent.host.receipts()
    expect([late, unseen, wrote]).toEqual([undefined, ["shared"], 1])
  })

  test("one that a killed host has left open shares in nothing, though its process id is in use again", async () => {
    const agent = await agentIn()
    const killed = new RunningSpan(join(agent.home, "state/waybill"), agent.directory)
    killed.extend([agent.directory], [])
    const [path] = globSync("state/waybill/running/*/*.json", { cwd: agent.home, absolute: true })
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), from: performance.timeOrigin - 1 }))
    writeFileSync(path.replace(".json", "0.json"), "\0\0")
    await agent.run("$(echo touch) db/c.sql")
    expect([agent.written(), readdirSync(dirname(path))]).toEqual([["db/c.sql"], []])
  })

  test("one that ran earlier leaves nothing to the next", async () => {
    const agent = await agentIn()
    await agent.run("true")
    await (await agent.session("other")).run("find db -name a.sql -delete")
    await agent.run("$(echo touch) db/c.sql")
    expect(agent.written()).toEqual(["db/c.sql"])
  })
})

test("git runs for no read and no edit, twice for a turn's first command, and once for the next", async () => {
  const agent = await agentIn()
  const runs = wrapGit(agent, "")
  await agent.use("read", { filePath: "db/a.sql" }, () => {})
  await agent.write("db/a.sql", "x")
  const counts = [runs()]
  for (const command of ["echo 1 > one", "echo 2 > two"]) counts.push(await agent.run(command).then(runs))
  expect([counts, agent.written()]).toEqual([
    [0, 2, 3],
    ["db/a.sql", "one", "two"],
  ])
})

test.each([
  ["slow", "exec sleep 100", "git took too long"],
  ["failed", "exit 128", "git failed"],
])("a %s git leaves the named files, and the audit says what it did not see", async (cause, script, words) => {
  const agent = await agentIn()
  wrapGit(agent, script)
  await agent.run("echo x > named.txt; $(echo touch) other")
  expect([agent.written(), agent.unseen()]).toEqual([["named.txt"], [cause]])
  expect((await agent.command("audit", "--records-only")).stdout).toContain(`Not seen: Writes of 1 call: ${words}`)
})
