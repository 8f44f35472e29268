// Each dialect, in each way that its own tool applies a rule.
import { join } from "node:path"
import { expect, test } from "vitest"
import { project, rule, worldOf } from "./support.ts"

const GLOBS = "globs: src/**/*.go"
const cursorLike = (always) => ({
  always: ["alwaysApply: true", ...always],
  paths: [GLOBS, `${GLOBS}\nalwaysApply: false`],
})
const TRIGGERS = { paths: [`trigger: glob\n${GLOBS}`], offered: ["trigger: manual", "trigger: model_decision"] }
const PLAIN = { always: [""] }

/** For each path, the headers under which a rule there is always on, goes by path, is offered, or is off. */
const DIALECTS = {
  ".waybill/context/a.md": {
    always: [""],
    paths: ["paths: src/**/*.go"],
    offered: ["on_request: true"],
    off: ["superseded_by: b"],
  },
  ".cursor/rules/a.mdc": { ...cursorLike([]), offered: ["description: Go", ""] },
  ".cursor/rules/a.md": { off: ["alwaysApply: true"] },
  ".github/instructions/a.instructions.md": {
    always: ["applyTo: '**'", "applyTo: '**'\nexcludeAgent: code-review", "description: Go"],
    paths: ["applyTo: src/**/*.go"],
    off: ["applyTo: '**'\nexcludeAgent: coding-agent", "applyTo: '**'\nexcludeAgent: [cloud-agent]"],
  },
  ".claude/rules/a.md": { always: ["", 'paths: "**"', "paths:", "paths: []"], paths: ["paths: src/**/*.go"] },
  ".opencode/rules/a.md": { always: ["", `os: ${process.platform}`], paths: [GLOBS], off: ["os: plan9"] },
  ".windsurf/rules/a.md": { always: ["trigger: always_on"], ...TRIGGERS },
  ".devin/rules/a.md": { always: ["trigger: always_on"], ...TRIGGERS },
  ".agent/rules/a.md": { always: ["trigger: always_on", ""], ...TRIGGERS },
  ".agents/rules/a.md": { always: ["trigger: always_on"], ...TRIGGERS },
  ".kiro/steering/a.md": {
    always: ["", "inclusion: always"],
    paths: ["inclusion: fileMatch\nfileMatchPattern: src/**/*.go"],
    offered: ["inclusion: manual", "inclusion: auto"],
  },
  ".clinerules/a.md": { always: [""], paths: ["paths: src/**/*.go"], off: ["paths: []"] },
  ".cline/rules/a.md": { always: [""], paths: ["paths: src/**/*.go"], off: ["paths: []"] },
  ".continue/rules/a.md": { ...cursorLike(["name: Go"]), offered: ["alwaysApply: false", "regex: ^package"] },
  ".trae/rules/a.md": { ...cursorLike([""]), offered: ["alwaysApply: false"] },
  ".augment/rules/a.md": { always: ["", "type: always_apply"], offered: ["type: agent_requested", "type: manual"] },
  "docs/adr/1.md": { offered: ["status: accepted"], off: ["status: rejected"] },
  ...Object.fromEntries(
    [
      ...[
        "CLAUDE.md",
        ".claude/CLAUDE.md",
        "CLAUDE.local.md",
        "GEMINI.md",
        "CONTEXT.md",
        ".github/copilot-instructions.md",
      ],
      ...[
        ".cursorrules",
        ".windsurfrules",
        ".clinerules",
        ".roorules",
        ".kilocoderules",
        ".continuerules",
        ".augment-guidelines",
      ],
      ...[".roo/rules/a.txt", ".kilo/rules/a.md", ".kilocode/rules/a.md", ".amazonq/rules/a.md"],
      ...[".junie/AGENTS.md", ".junie/rules/a.md", ".junie/playbook.md", ".junie/guidelines.md"],
    ].map((path) => [path, PLAIN]),
  ),
}

const cases = Object.entries(DIALECTS).flatMap(([path, ways]) =>
  Object.entries(ways).flatMap(([way, headers]) => headers.map((header) => [path, way, header])),
)

test.each(cases)("%s is %s with %j", async (path, way, header) => {
  const app = project({ [path]: header ? rule(header, "@RULE") : "@RULE" })
  const [before, after] = [await app.call({ paths: ["src/a.ts"] }), await app.call({ paths: ["src/deep/a.go"] })]
  const got = ({ marks, text }) => (marks.length > 0 ? "text" : text.includes(`Read ${path}`) ? "reference" : "nothing")
  const expected = {
    always: ["text", "text"],
    paths: ["nothing", "text"],
    offered: ["reference", "reference"],
    off: ["nothing", "nothing"],
  }
  expect([got(before), got(after), ...before.view.problems]).toEqual(expected[way])
  expect(before.view.rules.map(({ reason }) => reason !== null)).toEqual([way === "off"])
})

test("a tool's older file counts only where it has no newer one", async () => {
  const files = {
    ".roorules": "@OLD",
    ".junie/guidelines.md": "@OLDER",
    ".junie/rules/a.md": "@OLDISH",
    "CONTEXT.md": "@GLOSSARY",
  }
  const app = project({ ...files, ".roo/rules/a.md": "@ROO", ".junie/AGENTS.md": "@JUNIE", "CLAUDE.md": "@CLAUDE" })
  const { marks, why } = await app.call()
  expect([marks, why(".roorules").reason]).toEqual([
    ["CLAUDE", "JUNIE", "ROO"],
    "Roo Code reads it only where there is no .roo/rules",
  ])
})

test("Claude's lone folder matches at any depth, and its comments are hidden outside code", async () => {
  const body = "<!-- @NOTE\n@MORE -->\n@SHOWN <!-- @INLINE -->\n<!-- @GONE --> @AFTER\n```\n<!-- @CODE -->\n```"
  const app = project({
    ".claude/rules/a.md": rule("paths: src/**", body),
    ".claude/rules/b.md": rule("paths: src/a/**", "@DEEP"),
  })
  expect((await app.call({ paths: ["pkg/cli/src/a/b.ts"] })).marks).toEqual(["AFTER", "CODE", "INLINE", "SHOWN"])
})

test("subfolders hold Copilot's, Claude's and Gemini's files too", async () => {
  const app = project({
    "web/.github/instructions/a.instructions.md": rule("applyTo: ui/**", "@COPILOT"),
    "web/GEMINI.md": "@GEMINI",
    "web/CLAUDE.md": "@CLAUDE",
  })
  expect((await app.call({ paths: ["ui/a.ts"] })).marks).toEqual([])
  expect((await app.call({ paths: ["web/ui/a.ts"], opened: new Set() })).marks).toEqual(["COPILOT", "GEMINI"])
  expect((await app.call({ paths: ["web/ui/a.ts"], opened: new Set(["web/"]) })).marks).toEqual([
    "CLAUDE",
    "COPILOT",
    "GEMINI",
  ])
})

test("opencode-rules' conditions are tested, one by one and together", async () => {
  const headers = {
    WORD: "keywords: [unit test, c++]",
    COMMAND: "command: /plan",
    TOOL: "tools: [mcp_search]",
    GO: "project: go",
    UNSAFE: "globs: ['*.rs']\nfileContains: 'unsafe {, or'",
    ANY: "keywords: [release]\nproject: [go]",
    ALL: "keywords: [release]\nproject: [go]\nmatch: all",
  }
  const files = Object.entries(headers).map(([mark, header]) => [
    `.opencode/rules/${mark}.md`,
    rule(header, `@${mark}`),
  ])
  const app = project({ ...Object.fromEntries(files), "a.rs": "safe", "b.txt": "unsafe {, or" })
  const world = { paths: new Set(["a.rs", "b.txt"]), prompts: ["A subunit test, and /plan it"] }
  expect((await app.call(world)).marks).toEqual([])
  world.prompts.push("/plan the Unit Testing")
  app.write({ "a.rs": "an unsafe {, or two", "go.mod": "" })
  expect((await app.call({ ...world, tools: ["mcp_search"] })).marks).toEqual([
    "ANY",
    "COMMAND",
    "GO",
    "TOOL",
    "UNSAFE",
    "WORD",
  ])
  world.prompts.push("Release it")
  // The session remembers what a file has contained.
  world.contained = new Set((await app.catalog.view(worldOf(world))).containing)
  app.write({ "a.rs": "safe again" })
  expect((await app.call(world)).marks).toEqual(["ALL", "ANY", "COMMAND", "GO", "UNSAFE", "WORD"])
})

test("of one text that is kept for several tools, one copy goes", async () => {
  const [style, tests] = ["@STYLE", "@TESTS"].map((mark) => `${mark} ${"Keep it short. ".repeat(20)}`)
  const signed = (name, tool) =>
    `# ${name}\n\nThis file provides guidance to ${tool}.\n<!--\nGenerated.\n-->\n${style}\n\n${tests}`
  const app = project({
    "CLAUDE.md": signed("CLAUDE.md", "Claude Code"),
    "GEMINI.md": signed("GEMINI.md", "Gemini"),
    ".cursorrules": style,
    ".roo/rules/tests.md": tests,
  })
  expect((await app.call()).marks).toEqual(["STYLE", "TESTS"])
  app.write({ "AGENTS.md": signed("AGENTS.md", "Codex") })
  expect(
    (await app.call({ opened: new Set(), hostLoaded: [{ path: join(app.worktree, "AGENTS.md") }] })).marks,
  ).toEqual([])
  expect((await app.call({ opened: new Set() })).marks).toEqual(["STYLE", "TESTS"])
})

test("the copy that was sent stays, so that nothing is taken back", async () => {
  const app = project({
    ".claude/rules/a.md": rule("paths: a/**", "@SAME"),
    ".cursor/rules/b.mdc": rule("globs: b/**", "@SAME"),
  })
  const { admitted } = await app.call({ paths: ["b/x", "a/x"], sent: new Set([".cursor/rules/b.mdc"]) })
  expect(admitted).toEqual([".cursor/rules/b.mdc#full", "waybill:also:.claude/rules/a.md#full"])
})
