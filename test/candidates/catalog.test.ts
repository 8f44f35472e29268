import { execFileSync } from "node:child_process"
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { countTokens } from "gpt-tokenizer/encoding/o200k_base"
import { expect, onTestFinished, test, vi } from "vitest"
import { openCatalog } from "../../candidates/catalog.ts"
import { openTokenCounter } from "../../candidates/discover/token-counts.ts"
import { readUserSettings } from "../../workspace/settings.ts"
import { findProject, findWorktree, readBranch } from "../../workspace/worktree.ts"
import { root, scratch, writeTree } from "../support/command.ts"
import { OWN, own, project, repository, rule, worldOf } from "./support.ts"

/** Long enough for file times to be trusted. */
const settle = () => setTimeout(70)

test("the view stays the same object until something that matters changes", async () => {
  const app = project({ ...own({ "a.md": "@A", "b.md": rule("paths: src/**", "@B") }), "lib/x.ts": "" })
  const paths = new Set()
  await settle()
  const [first, ...others] = await Promise.all([
    app.view({ paths }),
    app.view(),
    app.view({ agent: "plan", model: "x/y" }),
  ])
  for (const other of others) expect(other).toBe(first)
  paths.add("lib/x.ts")
  app.write({ ...own({ "logo.png": "" }), "lib/y.ts": "" })
  expect(await app.view({ paths })).toBe(first)
  paths.add("src/x.ts")
  const second = await app.view({ paths })
  expect(second).not.toBe(first)
  paths.add("src/y.ts")
  expect(await app.view({ paths })).toBe(second)
  expect(await app.view()).toBe(first)
})

test.each([false, true])("every change shows in the very next view (settled: %s)", async (settled) => {
  const app = project()
  const paths = new Set(["src/a.ts"])
  const file = join(app.worktree, OWN, "a.md")
  const after = async (change) => {
    if (settled) await settle()
    await app.view({ paths })
    change()
    return (await app.call({ paths })).marks
  }
  expect(await after(() => app.write(own({ "a.md": "@ONE" })))).toEqual(["ONE"])
  const { mtime } = statSync(file)
  expect(await after(() => [writeFileSync(file, "@TWO"), utimesSync(file, mtime, mtime)])).toEqual(["TWO"])
  expect(await after(() => app.write(own({ "x/y/b.md": rule("paths: src\nbranches: main", "@ONE") })))).toEqual([
    "ONE",
    "TWO",
  ])
  expect(await after(() => app.write({ ".git/HEAD": "ref: refs/heads/next\n" }))).toEqual(["TWO"])
  expect(await after(() => app.write({ "src/.claude/rules/a.md": "@ONE" }))).toEqual(["ONE", "TWO"])
  expect(await after(() => rmSync(file))).toEqual(["ONE"])
  expect(await after(() => app.write({ ".waybill/config.json": '{"budget":1}' }))).toEqual([])
})

test("an item is gone from the first call after it expires", async () => {
  const app = project(own({ "a.md": rule("expires: 2090-06-01", "@A") }))
  const paths = new Set()
  const now = vi.spyOn(Date, "now").mockReturnValue(Date.UTC(2090, 5, 2) - 1)
  onTestFinished(() => now.mockRestore())
  expect((await app.call({ paths })).marks).toEqual(["A"])
  now.mockReturnValue(Date.UTC(2090, 5, 2))
  expect((await app.call({ paths })).marks).toEqual([])
})

test("a repository pulls in nothing from outside its worktree", async () => {
  const app = repository(
    { ".env": "@ENV", "notes/ok.md": "@INSIDE", ".waybill/x": "" },
    { "out/a.md": "@OUTSIDE", "out/config.json": '{"budget":9}' },
  )
  const link = (target, name) => symlinkSync(target, join(app.worktree, name))
  mkdirSync(join(app.worktree, OWN))
  link(join(app.home, "out/a.md"), `${OWN}/file.md`)
  link(join(app.home, "out"), `${OWN}/folder`)
  link(join(app.home, "out"), ".clinerules")
  link(join(app.home, "out/config.json"), ".waybill/config.json")
  link("../../.env", `${OWN}/env.md`)
  link("missing.md", `${OWN}/dangling.md`)
  link(".", `${OWN}/loop`)
  link("../../notes/ok.md", `${OWN}/ok.md`)
  execFileSync("mkfifo", [join(app.worktree, OWN, "pipe.md")])
  const view = await app.view()
  expect(view.problems.map(({ path }) => path).sort()).toEqual([
    ".clinerules",
    ".waybill/config.json",
    ...["dangling.md", "env.md", "file.md", "folder", "pipe.md"].map((name) => `${OWN}/${name}`),
  ])
  for (const secret of ["OUTSIDE", "ENV"]) expect(JSON.stringify(view)).not.toContain(secret)
  expect(JSON.stringify({ ...view, ruleSet: undefined })).not.toContain(app.home)
  rmSync(join(app.worktree, ".waybill/config.json"))
  await settle()
  // What lies behind these two cannot be known, and may be required.
  const hiding = ["dangling.md", "folder"].map((name) => `${OWN}/${name}`)
  expect((await app.call()).blocking).toEqual(hiding.map((name) => `${name}#full`))
  for (const name of hiding) rmSync(join(app.worktree, name))
  expect((await app.call()).marks).toEqual(["INSIDE"])
  renameSync(join(app.worktree, "notes"), join(app.home, "notes"))
  link(join(app.home, "notes"), "notes")
  expect((await app.call()).marks).toEqual([])
})

test("files past the limits are refused, and required ones stop the call", async () => {
  const huge = "x".repeat(2 * 1024 * 1024 + 1)
  const app = project(own({ "huge.md": huge, "small.md": "@SMALL" }))
  mkdirSync(join(app.worktree, ".claude/rules"), { recursive: true })
  for (let n = 0; n <= 20_000; n++) writeFileSync(join(app.worktree, `.claude/rules/${n}.md`), "")
  const call = await app.call()
  expect(call.marks).toEqual(["SMALL"])
  expect(call.view.problems).toMatchObject([
    { path: `${OWN}/huge.md`, message: expect.stringContaining("2 MB") },
    { path: ".claude/rules", message: expect.stringContaining("20,000 files") },
  ])
  app.write(own({ "huge.md": rule("requirement: required", huge) }))
  expect((await app.call()).blocking).toEqual([`${OWN}/huge.md#full`])
  renameSync(join(app.worktree, ".claude/rules"), join(app.worktree, OWN, "many"))
  expect((await app.call()).blocking).toEqual([`${OWN}#full`])
})

test("settings come from both configs, and the user's own keys from the user's alone", async () => {
  const app = project()
  const budgets = await Promise.all([0, 32_000, 200_000].map(async (window) => (await app.view({ window })).budget))
  expect(budgets).toEqual([8000, 6400, 40_000])
  app.configure(
    '\uFEFF{ // mine\r\n"budget": 900, "threads": "manual", "export": { "otlp": "http://127.0.0.1:4318" }, }',
  )
  app.write({ ".waybill/config.json": '{\n"budget": 700,\n"threads": "auto",\n"layers": [],\n"retention_mb": 1\n}' })
  const view = await app.view()
  expect(view).toMatchObject({ budget: 700, settings: { threads: "manual", retention_mb: 500, layers: [] } })
  expect(view.problems.map(({ path, line }) => `${path}:${line}`)).toEqual(
    [3, 4, 5].map((line) => `.waybill/config.json:${line}`),
  )
  expect(await readUserSettings(app.env)).toMatchObject({
    settings: { budget: 900, export: { otlp: "http://127.0.0.1:4318" } },
    problems: [],
  })
})

test.each([
  [undefined, 100_000, 0, 40_000],
  [undefined, 100_000, 90_000, 30_000],
  [undefined, 500, 90_000, 500],
  [2000, 100_000, 90_000, 2000],
  [80_000, 70_000, 90_000, 70_000],
  [80_000, undefined, 90_000, 80_000],
])("the user's budget %s, the project's %s and a window of %i give %i", async (mine, theirs, window, budget) => {
  const app = project({ ".waybill/config.json": JSON.stringify({ budget: theirs }) })
  app.configure({ budget: mine })
  expect((await app.view({ window })).budget).toBe(budget)
})

test("when rules do not fit, each keeps its reference, and size decides last", async () => {
  const body = (mark, words) => `@${mark} ${"word ".repeat(words)}`
  const app = project(
    own({
      "always.md": body("ALWAYS", 500),
      "urgent.md": rule("paths: '**/*'\npriority: 51", body("URGENT", 600)),
      "must.md": rule("paths: '**/*'\nrequirement: required", body("MUST", 700)),
      "narrow.md": rule("paths: src/auth/**/*.vue", body("NARROW", 400)),
      "wide.md": rule("paths: '**/*.vue'", body("WIDE", 390)),
    }),
  )
  const order = ["MUST", "URGENT", "ALWAYS", "NARROW", "WIDE"]
  for (const [at, budget] of [1100, 1700, 2150, 2550, 3000].entries()) {
    app.configure({ budget })
    const { marks, admitted } = await app.call({ paths: ["src/auth/Login.vue"] })
    expect([marks, admitted.length]).toEqual([order.slice(0, at + 1).sort(), 5])
  }
})

test.each([
  ["src/api/**/*.ts", "src/api/", true],
  ["src/api/**/*.ts", "src/api/v2/", true],
  ["src/api/*.ts", "src/api/v2/", false],
  ["src/api/**/*.ts", "src/", false],
  ["src/api/**/*.ts", "src/apiary/", false],
  ["'{lib,src}/api/*.ts'", "lib/api/", true],
  ["app/(auth)/**/*.tsx", "app/(auth)/", true],
  ["'**/*.ts'", "src/", false],
  ["migrations", "db/migrations/", true],
  ["[src/**/*.ts, '!src/generated']", "src/generated/", false],
])("a rule for %s is due once the folder %s is named: %s", async (globs, folder, isDue) => {
  const app = project(own({ "a.md": rule(`paths: ${globs}`, "@A") }))
  expect((await app.call({ paths: [folder] })).marks).toEqual(isDue ? ["A"] : [])
})

test("a broken config never widens what is sent", async () => {
  const files = own({
    "must.md": rule("requirement: required", "@MUST"),
    "may.md": "@MAY",
    "ana.md": rule("readers: ana", "@ANA"),
  })
  const app = project({ ...files, ".waybill/config.json": '{ "audience": ["ana"] }' }, { "acme/a.md": "@LAYER" })
  const layer = '"name": "acme", "kind": "team", "path": "~/acme"'
  for (const [config, marks] of [
    ['{ "audience": ["ana", "cy" }', ["MAY", "MUST"]],
    ['{ "audiense": ["cy"] }', ["MAY", "MUST"]],
    ['{ "audience": ["cy"], "audience": [] }', ["MAY", "MUST"]],
    ['{ "budget": "small" }', ["MUST"]],
    ["{ budget: 200 }", ["MUST"]],
    ["[]", ["MAY", "MUST"]],
    // The layer may hold required items, so these stop the call.
    [`{ "layers": [{ ${layer} }] }`, null],
    [`{ "layers": [null, { ${layer}, "projects": "all", "only": "x" }] }`, null],
    [`{ "layers": [{ ${layer}, "projects": "all" }] `, null],
  ]) {
    app.configure(config)
    const call = await app.call()
    expect([config, call.marks]).toEqual([config, marks])
    expect(call.view.problems[0]).toMatchObject({ path: "~/.config/waybill/config.json", line: 1 })
  }
})

test("finds the worktree and branch as git has them", async () => {
  const home = scratch({
    "plain/.waybill/x": "",
    "plain/sub/x": "",
    "loose/x": "",
    "main/src/x": "",
    "acme/a.md": "Layer",
  })
  const main = join(home, "main")
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
  const git = (cwd, ...args) =>
    execFileSync("git", [...identity, ...args], { cwd, env: { PATH: process.env.PATH, HOME: home }, stdio: "pipe" })
  git(main, "init", "-b", "trunk")
  expect([findWorktree(join(main, "src")), readBranch(main)]).toEqual([main, "trunk"])
  expect(["plain/sub", "loose"].map((folder) => findWorktree(join(home, folder)))).toEqual([
    join(home, "plain"),
    join(home, "loose"),
  ])

  writeTree(main, own({ "a.md": "Main" }))
  git(main, "add", ".")
  git(main, "commit", "-m", "One")
  git(main, "worktree", "add", "-b", "topic/x", ".worktrees/x")
  const linked = writeTree(join(main, ".worktrees/x"), own({ "a.md": "Linked" }))
  expect([findWorktree(join(linked, "src")), readBranch(linked), findProject(linked)]).toEqual([
    linked,
    "topic/x",
    main,
  ])
  writeTree(home, {
    ".config/waybill/config.json": JSON.stringify({
      layers: [{ name: "acme", kind: "team", path: "~/acme", projects: [main] }],
    }),
    "copy/.git": readFileSync(join(linked, ".git")),
  })
  const contents = async (worktree, paths) =>
    (await openCatalog({ worktree, env: { HOME: home } }).view(worldOf({ paths }))).candidates.map(
      ({ content }) => content,
    )
  expect(await contents(linked)).toEqual(["Layer", "Linked"])
  expect(await contents(main, [".worktrees/x/src/x"])).toEqual(["Layer", "Main"])
  expect(await contents(join(home, "copy"))).toEqual([])

  git(linked, "commit", "-am", "Two")
  expect(() => git(linked, "rebase", "--exec", "false", "trunk")).toThrow()
  expect(readBranch(linked)).toBe("topic/x")
  git(main, "switch", "--detach")
  expect(readBranch(main)).toBeNull()

  git(home, "init")
  vi.stubEnv("HOME", home)
  onTestFinished(() => vi.unstubAllEnvs())
  expect(findWorktree(join(home, "loose"))).toBe(join(home, "loose"))
})

test("tokens are counted exactly, once, and kept in a private cache", async () => {
  const env = { XDG_CACHE_HOME: scratch() }
  const texts = [readFileSync(join(root, "candidates/discover/rule-folder.ts"), "utf8"), "Stop at <|endoftext|>."]
  const exact = texts.map((text) => countTokens(text, { disallowedSpecial: new Set() }))
  const [code, special, run] = await openTokenCounter(env)([...texts, "a".repeat(400_000)])
  expect([code, special, run]).toEqual([...exact, 50_000])

  const file = join(env.XDG_CACHE_HOME, "waybill/tokens-o200k")
  expect(statSync(file).mode & 0o777).toBe(0o600)
  writeFileSync(file, `torn\n${readFileSync(file, "utf8").replace(/ \d+$/gm, " 7")}`)
  expect(await openTokenCounter(env)(texts)).toEqual([7, 7])
  expect(await openTokenCounter({ XDG_CACHE_HOME: file })(texts)).toEqual(exact)
})
