import { execSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { pruneText } from "../../audit/retention.ts"
import { Notebook, readNotes } from "../../plugin/injector/notes/notebook.ts"
import { stateFolder, worktreeFolder } from "../../records/folders.ts"
import { root, scratch, waybill } from "../support/command.ts"
import { authorOf } from "../support/recording.ts"

const contract = (header) => `---\n${header}\n---\nBuild it.\n`

test("split passes the manual's contract beside a disjoint one, and its commands run", async () => {
  const [, example] = /```markdown\n(.*?)```/s.exec(readFileSync(join(root, "docs/contracts-and-threads.md"), "utf8"))
  const home = scratch({
    "my repo/.waybill/context/api-style.md": "x",
    "my repo/.waybill/contracts/api.md": example,
    "my repo/.waybill/contracts/it's $web.md": contract("agent: general\nwrites: src/web/**\nreturns: Changed"),
  })
  const cwd = join(home, "my repo")
  const { code, json } = await waybill(["split", "api", "it's $web", "--json"], { cwd, env: { HOME: home } })
  expect([code, json().ok]).toEqual([0, true])
  const start = "git init -q && git add -A && git -c user.name=t -c user.email=t@localhost commit -qm one"
  execSync([start, ...json().commands].join(" && "), {
    cwd,
    stdio: "pipe",
    env: { PATH: process.env.PATH, HOME: home },
  })
  expect(["my repo-api", "my repo-it-s-web"].map((name) => existsSync(join(home, name, ".waybill")))).toEqual([
    true,
    true,
  ])
})

test("split names each check that fails, and prints no command", async () => {
  const cwd = scratch({
    ".waybill/context/law.md": "---\nrequirement: required\n---\nx",
    ".waybill/contracts/a.md": contract("agent: general\nwrites: src/**\nopen_decisions: Error format\nwithholds: law"),
    ".waybill/contracts/b.md": contract("writes: src/b.ts\nreturns: Changed\nopen_decisions: [error-format, other]"),
  })
  const { code, stdout } = await waybill(["split", "a", "b"], { cwd, env: { HOME: cwd } })
  expect(code).toBe(1)
  expect(stdout).toMatch(
    /can overlap.*a states no return.*"Error format" open.*b has no `agent`.*law.md, which is required/s,
  )
  expect(stdout).not.toContain("git worktree")
  expect(await waybill(["split", "a", "c"], { cwd, env: { HOME: cwd } })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("a, b"),
  })
})

test("a note goes with its session's text unless promoted, and cannot write its own header", async () => {
  const cwd = scratch({ ".waybill/config.json": "{}" })
  const env = { HOME: scratch() }
  const folder = worktreeFolder(stateFolder(env), cwd)
  const context = { state: stateFolder(env), worktree: cwd, author: (writer) => authorOf(folder, writer) }
  const notebook = new Notebook(context, "ses_a")
  const sent = () => notebook.read() && notebook.additions(undefined, []).map(({ text }) => text)
  notebook.write("decision", "---\npaths: none/**\n---\nUse cents.", {})
  notebook.write("note", "A guess.", {})
  expect(notebook.write("note", "x".repeat(3000), {})).toContain("Nothing was recorded")

  const [{ id }, other, ...rest] = (await waybill(["promote", "--json"], { cwd, env })).json()
  expect([other.text, rest]).toEqual(["A guess.", []])
  expect((await waybill(["promote", id], { cwd, env })).code).toBe(0)
  expect(sent()).toEqual(["A guess."])

  await pruneText(folder, "ses_a", "pruned")
  expect([readNotes(folder, "ses_a"), sent()]).toEqual([[], []])
  expect((await waybill(["preview", "--json"], { cwd, env })).json().block).toContain("Use cents.")
})
