// What a cloned repository can make Waybill send of the user's own files.
import { mkdirSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { git } from "../../workspace/git.ts"
import { describeProblem } from "../../workspace/problem.ts"
import { OWN, repository, rule } from "./support.ts"

/** A clone of these files and links, in which the user has then made their own. */
function clone(files, links, own) {
  const app = repository(files)
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(app.worktree, name)), { recursive: true })
    symlinkSync(target, join(app.worktree, name))
  }
  git(app.worktree, "add", "--all")
  app.write(own)
  return app
}

const sources = (...list) => ({ ".waybill/config.json": JSON.stringify({ sources: list }) })
const SECRETS = Object.fromEntries(
  [
    ".env",
    "secrets.txt",
    "private/notes.md",
    "private/prod.yaml",
    ".git/notes.md",
    "infra/prod.yaml",
    "infra/a.md",
  ].map((name) => [name, "@SECRET"]),
)

test.each([
  ["an include that .gitignore lets through", { "GEMINI.md": "@.env", ".gitignore": "!.env" }, {}],
  ["an include in an ignored clone", { "CLAUDE.md": "@infra/prod.yaml @infra/a.md" }, {}],
  ["a link to an ignored text", {}, { ".cursorrules": "secrets.txt" }],
  ["a link to ignored Markdown", {}, { [`${OWN}/a.md`]: "../../private/notes.md" }],
  ["a link to an ignored folder", {}, { ".roo/rules": "../private" }],
  ["a link into .git", {}, { "CLAUDE.md": ".git/notes.md" }],
  ["a link above a tool's place", { "tool/x": "" }, { ".claude": "tool", "tool/rules": "../private" }],
  ["a source that is .git", sources(".git"), {}],
  ["a source that links to .git", sources("shared"), { shared: ".git" }],
  ["a source that is a file", sources(".env"), {}],
  ["a link out of a source", sources("shared"), { "shared/a.md": "../private/notes.md" }],
  ["an include out of a source", { ...sources("shared"), "shared/CLAUDE.md": "@../private/notes.md" }, {}],
])("%s sends nothing private, and is reported", async (_, files, links) => {
  const app = clone({ ".gitignore": "secrets.txt\nprivate\ninfra", ...files }, links, SECRETS)
  git(join(app.worktree, "infra"), "init")
  const { ok, view } = await app.call()
  expect([ok, JSON.stringify(view).includes("SECRET")]).toEqual([true, false])
  expect(view.problems.map(describeProblem).join()).toMatch(/may be private|git's own|is no folder/)
})

test("what git tracks is sent, as is Markdown that it does not ignore, and a source though it is ignored", async () => {
  const app = clone(
    {
      ...sources("node_modules/rules"),
      ".gitignore": "node_modules",
      "CLAUDE.md": "@api.yaml @draft.md @new.yaml",
      "api.yaml": "@TRACKED",
      "style.txt": "@LINKED",
    },
    { ".cursorrules": "style.txt", "node_modules/rules": ".store/rules" },
    {
      "draft.md": "@DRAFT",
      "new.yaml": "@NEW",
      "node_modules/.store/rules/.claude/rules/a.md": "@PACKAGE @../../more.md",
      "node_modules/.store/rules/more.md": "@MORE",
    },
  )
  expect((await app.call()).marks).toEqual(["DRAFT", "LINKED", "MORE", "PACKAGE", "TRACKED"])
  git(app.worktree, "add", "new.yaml")
  expect((await app.call()).marks).toContain("NEW")
})

test("a required rule behind a refused link is not dropped in silence", async () => {
  const own = { "private/a.md": rule("requirement: required", "@SECRET") }
  const app = clone({ ".gitignore": "private" }, { [`${OWN}/a.md`]: "../../private/a.md" }, own)
  expect(await app.call()).toMatchObject({ ok: false, blocking: [`${OWN}/a.md#full`] })
})

test("a contract is no way round", async () => {
  const app = clone({ ".gitignore": "private" }, { ".waybill/contracts/a.md": "../../private/notes.md" }, SECRETS)
  expect(app.catalog.contracts()).toMatchObject([{ problem: { message: expect.stringContaining("git ignores it") } }])
})
