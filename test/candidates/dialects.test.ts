import { execFileSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { root, scratch, waybill } from "../support/command.ts"
import { OWN, own, project, rule, worldOf } from "./support.ts"

const corpus = join(root, "../shared/rule-files/corpus.tar.gz")

test.runIf(existsSync(corpus))("lists each corpus file with its expected activation and globs", async () => {
  const folder = scratch()
  execFileSync("tar", ["-xzf", corpus, "-C", folder])
  const listed = (await waybill(["list", "--json"], { cwd: folder, env: { HOME: scratch() } })).json()
  const found = Object.fromEntries(listed.map(({ path, activation, globs }) => [path, { activation, globs }]))
  // The labels follow Copilot's documents, but its CLI was seen to send a file without `applyTo` in every call.
  const seen = { ".github/instructions/dotnet-upgrade.instructions.md": { activation: "always", globs: [] } }
  expect(found).toEqual({ ...JSON.parse(readFileSync(join(folder, "expected.json"), "utf8")), ...seen })
  expect(listed.flatMap(({ problems }) => problems)).toEqual([])
})

test("each tool's rules keep their activation", async () => {
  const cases = [
    [".cursor/rules/a.mdc", "alwaysApply: True\nglobs: *.go", "always"],
    [".cursor/rules/deep/b.MDC", "globs: *.go\nalwaysApply: false", "paths"],
    [".cursor/rules/c.mdc", "description: Releases\nglobs:", "on-request"],
    [".cursor/rules/d.md", "alwaysApply: true", "inactive"],
    [".github/copilot-instructions.md", "", "always"],
    [".github/instructions/a.instructions.md", "applyTo: '**/*'", "always"],
    [".github/instructions/b.instructions.md", "applyTo: '**, !docs/**'", "paths"],
    [".github/instructions/c.instructions.md", "name: Upgrades", "always"],
    [".claude/rules/a.md", "description: x", "always"],
    [".claude/rules/b.md", "paths: src/**", "paths"],
    [".opencode/rules/a.md", "globs: src/**", "paths"],
    [".opencode/rules/b.md", "keywords: [release]", "conditional"],
    [".opencode/rules/c.md", "globs: [a]\ntools: [bash]\nmatch: all", "paths"],
    [".opencode/rules/d.md", "ci: true", "inactive"],
    [".opencode/rules/e.md", `os: [${process.platform}]`, "always"],
    [".windsurf/rules/a.md", "trigger: always_on", "always"],
    [".devin/rules/b.md", "trigger: manual\nglobs: *.go", "on-request"],
    [".clinerules/a.txt", "paths: []", "inactive"],
    [".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: '*.go'", "paths"],
    [".kiro/steering/b.md", "inclusion: manual", "on-request"],
    ["docs/adr/1.md", "status: Approved", "on-request"],
    ["docs/adr/2.md", "status: '{proposed}'", "inactive"],
    ["docs/adr/3.md", "status: accepted\nsuperseded-by: 4", "inactive"],
    ["docs/adr/4.md", "", "inactive", "## Status\n\nAccepted\n\nSuperceded by [5](5.md)"],
    ["docs/adr/5.md", "", "on-request", "- **Status:** ✅ Accepted, supersedes [Rejected ideas](4.md)"],
    ["docs/adr/6.md", "", "on-request", "# Template\n\n```\nstatus: rejected\n```"],
    ["docs/adr/7.md", "", "inactive", "Status\n------\n\nDeprecated"],
  ]
  const files = Object.fromEntries(cases.map(([path, header, , body]) => [path, rule(header, body ?? path)]))
  const view = await project({ ...files, "docs/adr/README.md": "Index", ".clinerules/workflows/x.md": "Run" }).view()
  expect(view.problems.map(({ path, severity }) => [path, severity])).toEqual([
    [".cursor/rules/a.mdc", "hint"],
    [".devin/rules/b.md", "hint"],
  ])
  expect(Object.fromEntries(view.rules.map(({ name, activation }) => [name, activation]))).toEqual(
    Object.fromEntries(cases.map(([path, , activation]) => [path, activation])),
  )
})

test("bindings and globs keep their tool's meaning", async () => {
  const app = project({
    ".clinerules/a.md": rule("paths: ['*.py']", "@CLINE"),
    ".claude/rules/a.md": rule("paths: ['*.py']", "@CLAUDE"),
    ".opencode/rules/any.md": rule("globs: ['*.py']\nagent: [plan]", "@ANY"),
    ".opencode/rules/all.md": rule("globs: ['*.py']\nagent: [plan]\nmatch: all", "@ALL"),
    ".github/instructions/a.instructions.md": rule("applyTo: '**'\nexcludeAgent: plan", "@COPILOT"),
    ".cursor/rules/ask.mdc": rule("description: How to release", "@ON_REQUEST"),
  })
  const first = await app.call()
  expect(first.marks).toEqual(["COPILOT"])
  expect(first.text).toContain("Read .cursor/rules/ask.mdc when it bears on the task: How to release")
  expect((await app.call({ agent: "plan" })).marks).toEqual(["ANY"])
  expect((await app.call({ paths: ["lib/a.py"] })).marks).toEqual(["ANY", "CLAUDE", "COPILOT"])
  expect((await app.call({ paths: ["a.py"], agent: "plan" })).marks).toEqual(["ALL", "ANY", "CLAUDE", "CLINE"])
})

test("BOM, CRLF and each spelling of a list give the same block", async () => {
  const app = project()
  const blocks = new Set()
  for (const list of ["*.ts, *.js", '"*.ts,*.js"', "['*.ts', '*.js']", "\n  - *.ts\n  - '*.js'"]) {
    const clean = rule(`paths: ${list}`, "# Style\n\n@TABS")
    for (const text of [clean, `\uFEFF${clean}`, clean.replaceAll("\n", "\r\n")]) {
      app.write(own({ "style.md": text }))
      expect((await app.call({ paths: ["a.go"] })).marks).toEqual([])
      blocks.add((await app.call({ paths: ["src/a.js"] })).text)
    }
  }
  expect([...blocks]).toEqual([expect.stringContaining("\n# Style\n\n@TABS\n")])
})

test("a header that cannot be understood leaves the item out, with file and line", async () => {
  const broken = {
    ...own({
      "a.md": rule("description: x\npath: src/**", "@A"),
      "b.md": rule("description: x\npaths:", "@B"),
      "c.md": rule("description: x\nrequirement: high", "@C"),
      "d.md": rule("description: x\nreaders: []", "@D"),
      "e.md": rule("description: x\npaths: *.ts; *.js", "Required: manual review.\nrequired: true @E"),
    }),
    ".cursor/rules/a.mdc": rule("description: x\nalwaysApply: sometimes", "@F"),
    ".clinerules/a.md": rule("description: x\npaths: [a", "@G"),
    ".kiro/steering/a.md": rule("description: x\ninclusion: fileMatch", "@H"),
  }
  const { marks, view } = await project({ ...broken, ...own({ "good.md": "@GOOD" }) }).call({ paths: ["src/a", "a"] })
  expect(marks).toEqual(["GOOD"])
  expect(view.problems.map(({ path, line }) => `${path}:${line}`).sort()).toEqual(
    Object.keys(broken)
      .map((path) => `${path}:3`)
      .sort(),
  )
})

test.each([
  rule("requirement: required\npath: src/**", "x"),
  rule("requirment: required", "x"),
  rule("requirement: requried", "x"),
  rule("paths: [a\nRequirement: 'MANDATORY'", "x"),
  "# Title\n---\nrequirement: required\n---\nx",
  "---\nrequirement: required\nx",
  rule("requirement: required", ""),
  Buffer.from(`\uFEFF${rule("requirement: required", "x")}`.replaceAll("\n", "\r\n"), "utf16le"),
])("a required item that cannot be understood stops the call, case %#", async (text) => {
  expect(await project(own({ "a.md": text })).call()).toMatchObject({
    reason: "REQUIRED_SOURCE_UNAVAILABLE",
    blocking: [`${OWN}/a.md#full`],
  })
})

test("a subfolder's rules govern that folder alone, and another repository's govern nothing", async () => {
  const app = project({
    "web/.cursor/rules/all.mdc": rule("alwaysApply: true", "@WEB"),
    "web/.cursor/rules/ui.mdc": rule("globs: ui/**", "@WEB_UI"),
    "web/node_modules/x/.cursor/rules/a.mdc": rule("alwaysApply: true", "@DEPENDENCY"),
    "other/.git": "gitdir: elsewhere",
    "other/sub/.waybill/context/a.md": "@OTHER",
  })
  expect((await app.call({ paths: ["ui/a.ts", "other/sub/a.ts"] })).marks).toEqual([])
  expect((await app.call({ paths: ["web/node_modules/x/a.js"] })).marks).toEqual(["WEB"])
  expect((await app.call({ paths: ["web/ui/a.ts"] })).marks).toEqual(["WEB", "WEB_UI"])
  expect((await app.catalog.survey(worldOf())).rules.map(({ globs }) => globs)).toEqual([["web/**"], ["web/ui/**"]])
})
