import { mkdirSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { git } from "../../workspace/git.ts"
import { describeProblem } from "../../workspace/problem.ts"
import { writeTree } from "../support/command.ts"
import { project, repository, rule } from "./support.ts"

test("an included file has its rule's scope, is sent once, and follows its edits", async () => {
  const app = repository({
    ".claude/rules/api.md": rule(
      "paths: api/**",
      "See @../../docs/api.md, and (@../../data.json).\n`@../../code.md` ana@docs.md @types/node\n```\n@../../code.md\n```",
    ),
    ".kiro/steering/db.md": rule("inclusion: fileMatch\nfileMatchPattern: db/**", "#[[file:docs/my style.md]]"),
    "docs/api.md": "---\ntitle: @HEADER\n---\n@API <!-- x -->\n<!-- @HIDDEN -->\n@my\\ style.md @api.md",
    ...{ "docs/my style.md": "@STYLE", "data.json": '"@DATA @code.md"', "code.md": "@CODE" },
  })
  git(app.worktree, "add", "data.json")
  expect((await app.call()).marks).toEqual([])
  expect((await app.call({ paths: ["db/a"] })).marks).toEqual(["STYLE"])
  const both = await app.call({ paths: ["db/a", "api/a"] })
  expect([both.marks, both.view.problems]).toEqual([["API", "DATA", "STYLE"], []])
  expect(both.text).toContain('<item source=".claude/rules/api.md@docs/api.md" for="api/**">')
  app.write({ "docs/my style.md": "@EDITED" })
  expect((await app.call({ paths: ["db/a"] })).marks).toEqual(["EDITED"])
})

test("where the host sends CLAUDE.md, its includes are still ours, and AGENTS.md is not sent again", async () => {
  const app = repository({ "CLAUDE.md": "@OWN @AGENTS.md @docs/a.md", "AGENTS.md": "@SHARED", "docs/a.md": "@MORE" })
  const loading = (name) => app.call({ opened: new Set(), hostLoaded: [{ path: join(app.worktree, name) }] })
  expect((await loading("AGENTS.md")).marks).toEqual(["AGENTS", "MORE", "OWN"])
  expect((await loading("CLAUDE.md")).marks).toEqual(["MORE", "SHARED"])
})

test("an include never leaves the worktree or enters what git ignores, and each refusal is reported", async () => {
  const names = [
    ".env",
    "link.md",
    "global.md",
    "../out.md",
    "~/out.md",
    "away.md",
    ".git/config",
    "gone.md",
    "logo.png",
    "big.md",
    "1.md",
  ]
  const chain = [1, 2, 3, 4, 5].map((at) => [`${at}.md`, `@${"ABCDE"[at - 1]}HOP @${at + 1}.md`])
  const app = repository(
    {
      "CLAUDE.md": names.map((name) => `@${name}`).join("\n"),
      ...{
        ".gitignore": ".env",
        ".env": "@SECRET",
        "global.md": "@SECRET",
        "logo.png": "\0",
        "big.md": "x ".repeat(600_000),
      },
      ...Object.fromEntries(chain),
    },
    { "out.md": "@SECRET", ".config/git/ignore": "global.md" },
  )
  git(app.worktree, "add", "logo.png")
  symlinkSync(".env", join(app.worktree, "link.md"))
  symlinkSync("../out.md", join(app.worktree, "away.md"))
  const { marks, view } = await app.call()
  expect(marks).toEqual(["AHOP", "BHOP", "CHOP", "DHOP"])
  const said = view.problems.toSorted((a, b) => a.line - b.line).map(describeProblem)
  const causes = [
    "does not track",
    "does not track",
    "ignores",
    "outside",
    "outside",
    "outside",
    "git's own",
    "does not exist",
    "UTF-8",
    "1 MB",
    "4 includes deep",
  ]
  expect(said).toEqual(causes.map((cause, at) => expect.stringMatching(`^CLAUDE.md:${at + 1}: It includes .*${cause}`)))

  app.write({ ".gitignore": ".env\n2.md" })
  expect((await app.call()).marks).toEqual(["AHOP"])
})

test("without git's answer nothing is included, and outside git only Markdown", async () => {
  const app = project({ "CLAUDE.md": "@a.md @.env", "a.md": "@DOC", ".env": "@SECRET", ".waybill/config.json": "{}" })
  expect((await app.call()).marks).toEqual([])
  rmSync(join(app.worktree, ".git"), { recursive: true })
  app.write({ "CLAUDE.md": "@a.md  @.env" })
  expect((await app.call()).marks).toEqual(["DOC"])
})

test("the user's own rule folders are a personal layer, unless they turn it off", async () => {
  const app = project(
    { "CLAUDE.local.md": "@LOCAL", ".waybill/config.json": '{ "rules": { "**/a.md": { "enabled": false } } }' },
    {
      ".claude/rules/a.md": rule("paths: '*.go'", "@GO"),
      ".claude/CLAUDE.md": "@MINE @more.md @.credentials.json",
      ...{ ".claude/more.md": "@MORE", ".claude/.credentials.json": "@SECRET", "dotfiles/a.md": "@LINKED" },
    },
  )
  mkdirSync(join(app.home, ".config/opencode"), { recursive: true })
  symlinkSync(join(app.home, "dotfiles"), join(app.home, ".config/opencode/rules"))
  const { marks, text } = await app.call({ paths: ["a.go"] })
  expect([marks, text.includes(app.home)]).toEqual([["GO", "LINKED", "LOCAL", "MINE", "MORE"], false])
  expect((await app.call({ shared: true })).marks).toEqual([])
  app.configure({ home_rules: false })
  expect((await app.call()).marks).toEqual(["LOCAL"])
})

const EVERY_DIALECT = {
  "own.md": rule("requirement: required\ndepends_on: needed", "@OWN"),
  "needed.md": "@NEEDED",
  "go.mdc": rule("globs: *.go\nalwaysApply: false", "@GO"),
  "ts.instructions.md": rule("applyTo: '**/*.ts'", "@TS"),
}
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]))

test("a layer reads every dialect, loose or in its tool's folder", async () => {
  const app = project(
    {},
    under("team", {
      ...EVERY_DIALECT,
      ".cursor/rules/a.mdc": rule("alwaysApply: true", "@CURSOR"),
      ".cursor/rules/b.mdc": "@ASKED",
    }),
  )
  app.configure({ layers: [{ name: "team", kind: "team", path: "~/team", projects: "all" }] })
  const { marks, view, why } = await app.call({ paths: ["a.go"] })
  expect([marks, view.problems]).toEqual([["CURSOR", "GO", "NEEDED", "OWN"], []])
  expect(why("team:.cursor/rules/b.mdc").reason).toContain("no path to a layer's file")
})

test("a source is a package or a repository of rules, and a missing one stops the call", async () => {
  const app = project({
    ".waybill/config.json": '{ "sources": ["./node_modules/@acme/rules/", "shared"] }',
    ...under("node_modules/@acme/rules", {
      ...EVERY_DIALECT,
      "README.md": "@README",
      LICENSE: "@LICENCE",
      "package.json": "{}",
    }),
    "shared/.git": "gitdir: elsewhere",
  })
  expect(await app.call()).toMatchObject({
    ok: false,
    blocking: ["shared#full"],
    view: { problems: [{ path: "shared" }] },
  })
  app.write(
    under("shared", {
      ".claude/rules/a.md": rule("paths: '*.ts'", "@SHARED"),
      "AGENTS.md": "@AGENTS",
      "docs/guide.md": "@GUIDE",
    }),
  )
  const { marks, view } = await app.call({ paths: ["src/a.ts"] })
  expect([marks, view.problems]).toEqual([["AGENTS", "NEEDED", "OWN", "SHARED", "TS"], []])
  writeTree(app.worktree, { ".waybill/config.json": '{ "sources": ["../elsewhere"] }' })
  expect(await app.call()).toMatchObject({ ok: false, view: { problems: [{ path: ".waybill/config.json", line: 1 }] } })
})

test("`rules` pins, ranks and turns off files of any dialect, with what they include", async () => {
  const rules = {
    ".cursor/rules/**": { enabled: false },
    ".cursor/rules/must.mdc": { enabled: true, requirement: "Required" },
    "CLAUDE.md": { enabled: false },
    "z.md": { priority: "90" },
  }
  const long = (mark) => `${mark} ${"word ".repeat(300)}`
  const app = repository({
    ".waybill/config.json": JSON.stringify({ budget: 600, rules }),
    ".cursor/rules/must.mdc": rule("description: On request", "@MUST"),
    ".cursor/rules/broken.mdc": rule("alwaysApply: maybe", "@BROKEN"),
    ...{
      "CLAUDE.md": "@CLAUDE @more.md",
      "more.md": "@MORE",
      ".claude/rules/a.md": long("@LOW"),
      ".claude/rules/z.md": long("@HIGH"),
    },
  })
  const { marks, view } = await app.call()
  expect([marks, view.problems]).toEqual([["HIGH", "MUST"], []])

  app.write({ ".cursor/rules/must.mdc": rule("alwaysApply: maybe", "@MUST") })
  expect(await app.call()).toMatchObject({ ok: false, blocking: [".cursor/rules/must.mdc#full"] })
  rmSync(join(app.worktree, ".cursor/rules/must.mdc"))
  expect(await app.call()).toMatchObject({
    ok: false,
    view: { problems: [{ message: expect.stringContaining("matches no rule") }] },
  })
  app.write({ ".waybill/config.json": '{ "rules": { "z.md": { "requirment": "required" } } }' })
  expect((await app.call()).ok).toBe(false)
})

test("a file that only includes another is not sent", async () => {
  const app = repository({
    "CLAUDE.md": "@AGENTS.md\n",
    "AGENTS.md": "Use tabs, and see @docs/a.md",
    "docs/a.md": "@MORE",
  })
  const { admitted } = await app.call({ opened: new Set(), hostLoaded: [{ path: join(app.worktree, "AGENTS.md") }] })
  expect(admitted).toEqual([expect.stringMatching(/@docs\/a.md#full$/)])
})

test("a home rule may include a file that a manager of dotfiles has linked beside it", async () => {
  const files = {
    "dotfiles/CLAUDE.md": "@MINE @more.md @key.txt",
    "dotfiles/more.md": "@MORE",
    "dotfiles/key.txt": "@KEY",
  }
  const app = project({}, files)
  mkdirSync(join(app.home, ".claude"))
  for (const name of Object.keys(files))
    symlinkSync(join(app.home, name), join(app.home, name.replace("dotfiles", ".claude")))
  const { marks, text } = await app.call()
  expect([marks, text.includes(app.home), text.includes("dotfiles")]).toEqual([["MINE", "MORE"], false, false])
})

test("OPENCODE_DISABLE_CLAUDE_CODE turns off all that lies under .claude", async () => {
  const app = project(
    { ".claude/rules/a.md": "@A", ".claude/AGENTS.md": "@B", "GEMINI.md": "@C" },
    { ".claude/rules/d.md": "@D" },
  )
  app.env.OPENCODE_DISABLE_CLAUDE_CODE = "1"
  expect((await app.call()).marks).toEqual(["C"])
})

test("Gemini's settings lead to no file that may be private", async () => {
  const names = JSON.stringify({ context: { fileName: ["RULES.md", "secret.md", ".env", "../above.md"] } })
  const files = {
    ".gitignore": "secret.md",
    "RULES.md": "@RULES",
    "secret.md": "@SECRET",
    ".env": "@ENV",
    "../above.md": "@ABOVE",
  }
  expect((await repository({ ...files, ".gemini/settings.json": names }).call()).marks).toEqual(["RULES"])
})

test("`rules` narrows a rule, or only offers it", async () => {
  const app = project({
    ".kiro/steering/a.md": "@A",
    ".kiro/steering/b.md": "@B",
    ".cursor/rules/c.mdc": rule("description: C", "@C"),
  })
  const settle = (rules) => app.write({ ".waybill/config.json": JSON.stringify({ rules }) })
  settle({ "**/a.md": { paths: "db/**, *.sql" }, "**/b.md": { on_request: true }, "**/c.mdc": { paths: ["web/**"] } })
  const first = await app.call()
  expect([first.admitted, first.view.problems]).toEqual([[".kiro/steering/b.md#reference"], []])
  expect((await app.call({ paths: ["x.sql", "web/a.ts"] })).marks).toEqual(["A", "C"])
  settle({ "**/a.md": { paths: ["../x"] }, "**/b.md": { paths: [] } })
  const { marks, view } = await app.call()
  expect([marks, view.problems.map(({ message }) => /paths` (?:has a pattern|must be)/.test(message))]).toEqual([
    ["A", "B"],
    [true, true],
  ])
})

test("a user's own `rules` turn off and rank optional rules, and nothing that is required or needed", async () => {
  const long = (mark) => `${mark}${" word".repeat(300)}`
  const app = project({
    ".waybill/context/must.md": rule("requirement: required\ndepends_on: needed", "@MUST"),
    ".waybill/context/needed.md": "@NEEDED",
    ...{ ".kiro/steering/a.md": long("@A"), ".kiro/steering/b.md": long("@B"), ".kiro/steering/c.md": "@C" },
  })
  app.configure({
    budget: 600,
    rules: { "**": { enabled: false }, "**/{a,b}.md": { enabled: true }, "**/b.md": { priority: 90 } },
  })
  const { marks, why } = await app.call()
  expect([marks, why(".kiro/steering/c.md").reason]).toEqual([
    ["B", "MUST", "NEEDED"],
    expect.stringContaining("your own config"),
  ])
})
