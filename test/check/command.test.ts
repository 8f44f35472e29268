import { existsSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { git } from "../../workspace/git.ts"
import { OWN, own, rule } from "../candidates/support.ts"
import { scratch, waybill, writeTree } from "../support/command.ts"

const words = (count, word = "word") => `${word} `.repeat(count)
const required = (header, body) => rule(`requirement: required\n${header}`, body)
const CODE = { "api/a.ts": "", "api/b.sql": "", "web/a.ts": "", "docs/guide.md": "A guide." }

function repository(files, homeFiles = {}) {
  const [cwd, HOME] = [scratch({ ...CODE, ...files }), scratch(homeFiles)]
  git(cwd, "init", "--initial-branch=main")
  const commit = (more = {}) => {
    git(writeTree(cwd, more), "add", "--all")
    git(cwd, "commit", "--message=Change")
  }
  commit()
  const run = (...args) => waybill(args, { cwd, env: { HOME } })
  const findings = async (...args) =>
    (await run("check", "--json", ...args))
      .json()
      .findings.map(
        ({ severity, path, line, message }) => `${severity} ${path.replace(`${OWN}/`, "")}:${line} ${message}`,
      )
  return { cwd, HOME, commit, run, findings }
}

const like = (...patterns) => patterns.map((pattern) => expect.stringMatching(`^${pattern}`))

test("a sound repository passes, whatever its user's own settings, with each rule's tokens and files", async () => {
  const { run, HOME } = repository(
    {
      ...own({
        "all.md": required("", "Be brief. See [the guide](../../docs/guide.md), [this](#top) and `[x](gone.md)`."),
        "api.md": rule("paths: api/**", words(100)),
      }),
      ".cursor/rules/sql.mdc": rule("globs: *.sql", `${words(50)}[guide](mdc:docs/guide.md)`),
      "web/CLAUDE.md": "Use hooks. Ask @ana about @types/node.",
      ".waybill/contracts/api.md": rule("receives: api.md\nwrites: api/**", "Add it."),
    },
    { ".config/waybill/config.json": "{ broken", ".claude/rules/mine.md": "Mine." },
  )
  const { code, json } = await run("check", "--strict", "--json")
  expect([code, json().findings, existsSync(join(HOME, ".local"))]).toEqual([0, [], false])
  expect(json().rules.map(({ path, files }) => [path, files])).toEqual([
    [`${OWN}/all.md`, null],
    [`${OWN}/api.md`, 2],
    [".cursor/rules/sql.mdc", 1],
    ["web/CLAUDE.md", 2],
  ])
  expect(json().rules[1].tokens).toBe(100)
  writeTree(HOME, { ".config/waybill/config.json": '{ "home_rules": false }' })
  const { tokens } = (await run("preview", "--json", "--path", "api/b.sql", "--sub-agent")).json()
  expect(json().costliest).toMatchObject({ path: "api/b.sql", tokens })
  expect((await run("check")).stdout).toMatch(
    /api.md +paths +preferred +100 +2\n.*Costliest path: api\/b.sql.*OK {2}0 errors, 0 warnings/s,
  )
})

test("what cannot be understood or found is an error, with its line", async () => {
  const { run, findings } = repository({
    ".waybill/config.json":
      '{\n"sources": ["node_modules/rules"],\n"rules": {\n"gone.md": { "requirement": "required" } } }',
    "web/.cursor/rules/a.mdc": rule("description: x\nalwaysApply: maybe", "A rule."),
    ".waybill/contracts/api.md": rule("receives: nothing.md", "Add it."),
  })
  expect(await findings()).toEqual(
    like(
      "error .waybill/config.json:4 .*matches no rule",
      "error .waybill/contracts/api.md:1 It receives",
      "error node_modules/rules:1 .*npm install",
      "error web/.cursor/rules/a.mdc:3 ",
    ),
  )
  expect((await run("check")).code).toBe(1)
})

test.each([
  [
    "two rules that one file brings together",
    { "a.md": required("paths: api/**", words(600)), "b.md": required("paths: '*.sql'", words(600, "other")) },
    "for api/b.sql: INSUFFICIENT_BUDGET",
    ["--path", "api/b.sql"],
  ],
  [
    "an agent and a model",
    { "a.md": required("agents: plan", words(600)), "b.md": required("models: claude-*", words(600, "other")) },
    "from the start, with the agent plan and the model claude-x",
    ["--agent", "plan", "--model", "a/claude-x"],
  ],
  [
    "a branch",
    { "a.md": required("branches: release/*", words(1200)) },
    "with the branch release/x",
    ["--branch", "release/x"],
  ],
  [
    "a dependency out of scope",
    { "a.md": required("paths: web/**\ndepends_on: b", "A."), "b.md": rule("paths: api/**", "B.") },
    "for web/a.ts: UNSATISFIED",
    ["--path", "web/a.ts"],
  ],
  [
    "a stale digest",
    { "a.md": required("paths: web/**\nverified:\n  api/a.ts: 00000000", "A.") },
    "a.md:4 .*api/a.ts has changed",
    ["--path", "web/a.ts"],
  ],
])("a call that %s would stop is an error, and `preview` agrees", async (_, files, said, world) => {
  const { run, findings } = repository({ ...own(files), ".waybill/config.json": '{ "budget": 1000 }' })
  expect(await findings()).toEqual(like(`error .*${said}`))
  expect([(await run("preview")).code, (await run("preview", ...world)).code]).toEqual([0, 1])
})

test("rules that never meet in one file raise no error", async () => {
  const { findings } = repository({
    ...own({
      "a.md": required("paths: api/**", words(600)),
      "b.md": required("paths: web/**", words(600, "other")),
      "copy.md": required("paths: '*.sql'", words(600)),
    }),
    ".waybill/config.json": '{ "budget": 1000 }',
  })
  expect(await findings()).toEqual(like("warning a.md:1 .*a session that touches all their paths"))
})

test("what looks wrong is a warning, which fails only with --strict", async () => {
  const text = Array.from({ length: 80 }, (_, at) => `step${at}`).join(" ")
  const { run, findings } = repository({
    ...own({
      "dead.md": rule("description: x\npaths: api/**, lib/**", "Dead."),
      "link.md": "# Links\n\nSee [this](docs/gone.md#top) and [that](https://example.com/a.md).",
      "old.md": rule("description: x\nexpires: 2020-01-01", "Old."),
      "stale.md": rule("verified:\n  api/a.ts: 00000000", "Stale."),
      "tight.md": rule("paths: web/**", words(3000)),
      "twin.md": text,
    }),
    ".claude/rules/twin.md": `${text} and more`,
    "CLAUDE.md": "\n@docs/gone.md",
  })
  expect(await findings("--window", "10000")).toEqual(
    like(
      "warning .claude/rules/twin.md:1 .*nearly the same as .waybill/context/twin.md",
      "warning dead.md:3 No tracked file matches lib/",
      "warning link.md:3 It links to docs/gone.md,",
      "warning old.md:3 It has expired",
      "warning stale.md:2 It is stale",
      "warning tight.md:1 It would be reduced to its reference for web/a.ts",
      "warning CLAUDE.md:2 It includes docs/gone.md",
    ),
  )
  expect([(await run("check")).code, (await run("check", "--strict")).code]).toEqual([0, 1])
})

test("--base shows what the branch adds, removes and costs, and leaves the index alone", async () => {
  const { cwd, commit, run } = repository({
    ...own({ "gone.md": words(10), "same.md": "Same.", "moved.md": rule("paths: api/**", "Moved.") }),
    ...{ "CLAUDE.md": "@data.json", "data.json": words(20, "data") },
    ...{
      ".gitignore": "node_modules",
      "node_modules/rules/a.md": rule("paths: web/**", "Shared."),
      ".waybill/config.json": '{ "sources": ["node_modules/rules"] }',
    },
  })
  git(cwd, "branch", "work")
  commit(own({ "theirs.md": "Later work on main." }))
  git(cwd, "checkout", "work")
  rmSync(join(cwd, OWN, "gone.md"))
  commit({
    ...own({ "new.md": words(40, "new"), "moved.md": rule("paths: web/**", "Moved.") }),
    "data.json": words(25, "data"),
  })
  const { base, start } = (await run("check", "--base", "main", "--json")).json()
  expect(base.changes.map(Object.values)).toEqual([
    [`${OWN}/moved.md`, "changed", 0],
    [`${OWN}/new.md`, "added", 40],
    ["CLAUDE.md@data.json", "changed", 5],
    [`${OWN}/gone.md`, "removed", -10],
  ])
  expect([start.tokens - base.start.tokens, base.uncompared, git(cwd, "status", "--porcelain")]).toEqual([
    expect.closeTo(35, -1),
    ["node_modules/rules"],
    "",
  ])
  expect(await run("check", "--base", "--output=x")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("fetch-depth"),
  })
})

test("annotations name file and line, and a file's name stays text", async () => {
  const { run } = repository(own({ "a,b: 100%\n::stop-commands::x.md": rule("pahts: x", "A rule.") }))
  const lines = (await run("check", "--format", "github")).stdout.trimEnd().split("\n")
  expect(lines).toEqual(
    like(
      `::error title=Waybill,file=${OWN}/a%2Cb%3A 100%25 %3A%3Astop-commands%3A%3Ax.md,line=2::\`pahts\``,
      "::notice ",
      "FAIL  1 error",
    ),
  )
})

test("`list` says why an item is inactive, and names what is not used", async () => {
  const { run } = repository({
    ".cursor/rules/a.md": "A rule.",
    ...{
      "web/.kiro/steering/a.md": "x",
      ".roo/rules-code/a.md": "x",
      "claude.md": "x",
      "docs/agents.md": "x",
      ".cursor/b.mdc": "x",
    },
    ...{ "tools/pyvenv.cfg": "", "tools/.claude/rules/a.md": "x" },
  })
  const reasons = Object.fromEntries((await run("list", "--json")).json().map(({ path, reason }) => [path, reason]))
  expect(reasons).toEqual({
    ".cursor/rules/a.md": "Cursor reads only .mdc files",
    "web/.kiro/steering": expect.stringContaining("only at a project's root"),
    ".roo/rules-code": expect.stringContaining("modes"),
    "claude.md": expect.stringContaining("Rename it to CLAUDE.md"),
    ".cursor/b.mdc": expect.stringContaining("only .cursor/rules/"),
    "tools/.claude/rules": expect.stringContaining("`sources`"),
  })
  expect((await run("list")).stdout).toMatch(/inactive +Cursor reads only.*Not used:\n {2}claude.md: letter case/s)
})

test("`init` says what the always-on rules cost, and whether they fit", async () => {
  const { run, commit } = repository({
    "CLAUDE.md": words(1000),
    ...own({ "api.md": rule("paths: api/**", words(500, "api")) }),
  })
  const { stdout } = await run("init")
  expect(stdout).toMatch(
    /Claude Code +1 +1,0\d\d\n.*\n\nAlways on: 1 rule, about 1,\d+ tokens in each call. They fit the budget of any model whose window is 5,\d+ tokens/,
  )
  commit({ ".waybill/config.json": '{ "budget": 900 }' })
  expect((await run("init")).stdout).toContain("They do not fit")
})

test("contracts are tried on the files that they write, and a subfolder's required AGENTS.md on its own", async () => {
  const contract = (header, body = "Do it.") => rule(header, body)
  const { findings } = repository({
    ".waybill/config.json": '{ "budget": 900, "rules": { "web/AGENTS.md": { "requirement": "required" } } }',
    "web/AGENTS.md": words(1200, "hook"),
    ...own({ "api.md": required("paths: api/**", words(450)), "big.md": rule("paths: docs/**", words(450, "text")) }),
    ...own({ "a.md": rule("paths: docs/**\ndepends_on: b.md", "First."), "b.md": rule("paths: docs/**", "Second.") }),
    ".waybill/contracts/full.md": contract("writes: api/**\nreceives: big.md"),
    ".waybill/contracts/linked.md": contract("receives: [a.md, dbs/*.md]"),
    ".waybill/contracts/mute.md": contract("writes: docs/**", ""),
  })
  expect((await findings()).filter((each) => /^error|contracts/.test(each))).toEqual(
    like(
      "error .waybill/contracts/full.md.*INSUFFICIENT_BUDGET",
      "error .waybill/contracts/mute.md.*no objective",
      "error web/AGENTS.md",
      "warning .waybill/contracts/linked.md.*dbs",
    ),
  )
})

test("a dead path or script and an invisible character are warnings, and what may be meant otherwise is none", async () => {
  const quiet = [
    "See `api/a.ts`, `a.ts`, `docs/`, `react/jsx-runtime.js`, `api/built/out.js` and `api/YourThing.ts`.",
    "Import `./Button.css`, and read `spec/v2/index.html`, `web/.next` and `web/a.log`.",
    "Create `api/next.ts` for it. Run `npm run build` and `npm run test:*`.",
    "```\ncat api/in-a-fence.ts\n```",
    "A family: 👨\u200d👩\u200d👧.",
  ]
  const { findings, cwd } = repository({
    ".gitignore": "built/\n.next/\n*.log\n",
    "web/package.json": '{ "scripts": { "build": "x" } }',
    ...own({
      "a.md": "Rules.\nRead `api/gone.ts`.\nRun `npm run lint` first.\nBe\u202e brief.",
      "b.md": quiet.join("\n"),
    }),
  })
  git(cwd, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},spec`)
  expect(await findings()).toEqual(
    like("warning a.md:2 It names api/gone.ts", "warning a.md:3 .*script lint", "warning a.md:4 .*U\\+202E"),
  )
})

test("--base --strict fails on a new warning, and not on old ones", async () => {
  const { run, cwd, commit } = repository(own({ "a.md": "Read `api/gone.ts` and `api/b.sql`." }))
  git(cwd, "switch", "--create", "work")
  const strict = () => run("check", "--base", "main", "--strict")
  commit({ "web/b.ts": "" })
  expect([(await run("check", "--strict")).code, await strict()]).toMatchObject([
    1,
    { code: 0, stdout: expect.stringContaining("1 from before this change") },
  ])
  git(cwd, "rm", "api/b.sql")
  expect(await strict()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/api\/b.sql, which does not exist[^(]*$/m),
  })
})

test("on GitHub every finding is in the job summary, as text", async () => {
  const names = Array.from({ length: 12 }, (_, at) => `\`api/gone${at}.ts\``)
  const { cwd, HOME } = repository(own({ "a|<b>.md": `Read ${names.join(", ")}.` }))
  const GITHUB_STEP_SUMMARY = join(HOME, "summary.md")
  await waybill(["check", "--format", "github"], { cwd, env: { HOME, GITHUB_STEP_SUMMARY } })
  const rows = readFileSync(GITHUB_STEP_SUMMARY, "utf8").match(/^\| \*\*warning.*/gm)
  expect([rows.length, rows[0]]).toEqual([12, expect.stringContaining("`.waybill/context/a\\u{7c}<b>.md:1`")])
})

test("a second header, and a layer whose folder is missing, are named with file, line and cause", async () => {
  const layers = '{\n"layers": [\n{ "name": "team", "kind": "team", "path": "~/gone", "projects": "all" }\n]}'
  const { run, findings } = repository(own({ "a.md": "---\npaths: api/**\n---\n---\npaths: web/**\n---\nA." }), {
    ".config/waybill/config.json": layers,
  })
  expect(await findings()).toEqual(like("warning a.md:4 .*second header"))
  const { stdout } = await run("list")
  expect(stdout).toMatch(/a.md:4.*second header/)
  expect(stdout).toMatch(/config.json:3/)
  expect(stdout).toMatch(/\/gone/)
})
