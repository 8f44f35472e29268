import { existsSync, readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { root, waybill } from "../support/command.ts"
import { OWN, own, project, rule } from "./support.ts"

const runIn =
  (app) =>
  (...args) =>
    waybill(args, { cwd: app.worktree, env: app.env })

test("list shows every item, the host's among them, with its problems", async () => {
  const run = runIn(
    project({
      "opencode.jsonc": '{ // ours\n"instructions": ["guides/*.md", ".claude/rules/*.md"] }',
      "guides/a.md": "@GUIDE",
      ".claude/rules/a.md": "@CLAUDE",
      ".waybill/config.json": '{ "threads": "auto" }',
      ...own({ "bad\u001b[2J.md": rule("path: x", "@BAD") }),
    }),
  )
  expect((await run("list", "--json")).json()).toMatchObject([
    { activation: "inactive", problems: [expect.stringContaining(".md:2: `path` is not a known key")] },
    { path: ".claude/rules/a.md", activation: "always", globs: [], problems: [] },
    { path: "guides/a.md", dialect: "host" },
    { path: ".waybill/config.json", problems: [expect.stringContaining("no effect in a project")] },
  ])
  expect((await run("list")).stdout).toContain("bad\\u{1b}[2J.md")
  expect((await run("preview", "--json")).json()).toMatchObject({ ok: true, block: "", tokens: 0 })
})

test("preview prints the plugin's own block, and a remedy that works", async () => {
  const app = project(
    own({ "api.md": rule("paths: src/**\nbranches: next\nrequirement: required", "word ".repeat(300)) }),
  )
  const preview = (...more) => runIn(app)("preview", "--path", "./src/a.ts", "--branch", "next", ...more)
  const { text } = await app.call({ paths: ["src/a.ts"], branch: "next" })
  expect((await preview()).stdout).toContain(`\n${text}\n[waybill v1 end `)

  const refused = await preview("--window", "1000")
  expect([refused.code, refused.stdout]).toEqual([1, expect.stringContaining(`INSUFFICIENT_BUDGET\n  ${OWN}/api.md`)])
  expect(refused.stdout).toContain("in your own waybill/config.json")
  const budget = Number(/from 200 to (\d+)/.exec(refused.stdout)[1])
  app.write({ ".waybill/config.json": JSON.stringify({ budget }) })
  expect((await preview("--json")).json()).toMatchObject({ ok: true, tokens: budget })
  expect((await preview("--path", "../elsewhere.ts")).code).toBe(2)
})

test("why answers in one look-up", async () => {
  const app = project({
    "web/.cursor/rules/ui.mdc": rule("globs: *.css", "UI"),
    ...own({ "a/x.md": "A", "b/x.md": "B" }),
  })
  app.configure({ layers: [{ name: "acme", kind: "team", path: "~/acme", projects: [] }] })
  const why = async (...args) => (await runIn(app)("why", ...args, "--json")).json()
  expect(await why("ui")).toMatchObject({
    outcome: "out-of-scope",
    reason: expect.stringContaining("*.css under web/"),
  })
  expect(await why("ui.mdc", "--path", "web/a.css")).toMatchObject({ outcome: "included", form: "full" })
  expect(await why("acme:a.md")).toMatchObject({ outcome: "out-of-scope" })
  expect(await why("nothing.md")).toMatchObject({ outcome: "absent" })
  expect(await runIn(app)("why", "x.md")).toMatchObject({ code: 2, stderr: expect.stringContaining("a/x.md or") })
})

test("a transferred item keeps its limits and its label, and gains no authority", async () => {
  const app = project(own({ "local.md": "@LOCAL" }), {
    "billing/.waybill/context/money.md": rule("requirement: mandatory\npaths: src/**\nsupersedes: local.md", "@MONEY"),
    "billing/.waybill/context/old.md": rule("expires: 2020-01-01", "@OLD"),
  })
  const transfer = (name) =>
    runIn(app)("transfer", `../billing/${OWN}/${name}`, "--reason", 'Same "ledger"\nrequirement: required', "--json")
  const { path, origin } = (await transfer("money.md")).json()
  expect(origin).toBe(`billing:${OWN}/money.md`)
  expect((await app.call()).marks).toEqual(["LOCAL"])
  expect((await app.call({ paths: ["src/a.ts"] })).text).toContain(`origin="transferred from ${origin}, sha256 `)

  const copy = readFileSync(join(app.worktree, path), "utf8")
  expect(copy).not.toContain(app.home)
  app.write({ [path]: `${copy.replace('"preferred"', "mandatory\nsupersedes: local.md")}More.` })
  const call = await app.call({ paths: ["src/a.ts"] })
  expect(call.marks).toEqual(["LOCAL", "MONEY"])
  expect(call.view.rules.at(-1)).toMatchObject({
    requirement: "PREFERRED",
    origin: expect.stringContaining("edited since"),
  })

  expect(await transfer("money.md")).toMatchObject({ code: 2, stderr: expect.stringContaining("already exists") })
  expect(await transfer("old.md")).toMatchObject({ code: 2, stderr: expect.stringContaining("expired") })
})

test("transfer writes nothing through a link that leaves the worktree", async () => {
  const app = project({}, { "billing/a.md": "Rule", "out/x": "" })
  symlinkSync(join(app.home, "out"), join(app.worktree, ".waybill"))
  expect((await runIn(app)("transfer", "../billing/a.md", "--reason", "Needed")).code).toBe(2)
  expect(existsSync(join(app.home, "out/context"))).toBe(false)
})

test("the manual's examples work", async () => {
  const page = readFileSync(join(root, "docs/rules.md"), "utf8")
  const example = (language) => page.split(`\`\`\`${language}\n`)[1].split("```")[0]
  const app = project(own({ "api.md": example("markdown") }), {
    "rules/acme/a.md": "@ACME",
    "rules/mine/a.md": "@MINE",
  })
  app.configure(example("jsonc"))
  const call = await app.call({ paths: ["src/api/users.ts"] })
  expect(call.view.problems).toEqual([])
  expect(call.admitted).toEqual([`${OWN}/api.md#full`, "acme:a.md#full"])
})
