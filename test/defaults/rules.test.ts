// A file that looks meant as a rule is read as meant, or reported with its path.
import { readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { OWN, rule } from "../candidates/support.ts"
import { writeTree } from "../support/command.ts"
import { homeWith } from "./support.ts"

const required = (header = "", body = "@RULE") => rule(`requirement: required\n${header}`, body)
const marksIn = (text) => (text.match(/@[A-Z]+\d*/g) ?? []).sort()
const BLOCK = `[waybill v1 begin ${"0a".repeat(16)}]\nUse tabs.\n[waybill v1 end ${"0a".repeat(16)}]`

test("a glob in any quotes, or as a formatter or a habit spells it, is read as meant", async () => {
  const spellings = [
    ...["“src/**”", "`src/**`", "„src/**“", "”src/**”", "«src/**»", "“lib/**”, “src/**”", "[‘lib/**’, ‘src/**’]"],
    ...[
      "\n  - `src/**`",
      "\n  • src/**",
      "- src/**",
      "lib/**，src/**",
      "src/\\*\\*",
      "src/\u200B**",
      "src/**.ts",
      ".ts",
    ],
  ]
  const files = spellings.map((glob, at) => [`${OWN}/${at}.md`, required(`paths: ${glob}`, `@RULE${at}`)])
  const { run } = homeWith(Object.fromEntries(files))
  const { block, problems } = (await run("preview", "--json", "--path", "src/deep/a.ts")).json()
  expect([marksIn(block), problems]).toEqual([marksIn(files.join()), []])
  expect(marksIn((await run("preview", "--path", "docs/a.txt")).stdout)).toEqual([])
})

test("a required rule whose scope, name or text is in doubt stops the call, and is named with its line", async () => {
  const cases = {
    [`${OWN}/spaces.md`]: [required("paths: src/** lib/**"), ":3: .*several"],
    [`${OWN}/pattern.md`]: [required("paths: ^src/.*\\.ts$"), ":3: .*regular expression"],
    [`${OWN}/quote.md`]: [required("paths: “src/**"), ":3: .*unmatched quote"],
    [`${OWN}/a.md.txt`]: [required(), ": .*does not end in .md"],
    [`${OWN}/bare`]: [required(), ": .*does not end in .md"],
    [`${OWN}/fenced.md`]: [`\`\`\`yaml\n${required()}\`\`\``, ":3: .*looks like a header"],
    [`${OWN}/bold.md`]: ["**Requirement:** required\n\n@RULE", ":1: .*looks like a header"],
    [`${OWN}/colon.md`]: [rule("requirement： required", "@RULE"), ":2: "],
    [`${OWN}/merge.md`]: [required("", "<<<<<<< HEAD\nTabs.\n=======\nSpaces.\n>>>>>>> main"), ":5: .*merge conflict"],
    ".waybill/above.md": [required(), ": .*Move it to .waybill/context"],
  }
  const { run } = homeWith(Object.fromEntries(Object.entries(cases).map(([path, [text]]) => [path, text])))
  const { ok, blocking, problems } = (await run("preview", "--json")).json()
  expect([ok, blocking?.sort()]).toEqual([false, Object.keys(cases).sort()])
  for (const [path, [, said]] of Object.entries(cases))
    expect(problems).toContainEqual(expect.stringMatching(`^${path}${said}`))
})

test("what has no effect is reported, and what no person wrote for the model is left out", async () => {
  const cases = {
    [`${OWN}/a_LOCAL_123.md`]: [required("", "@OUT"), ": .*one side of a conflict"],
    [`${OWN}/a (Ana's conflicted copy 2027-01-02).md`]: ["@OUT2", ": .*one side of a conflict"],
    [`${OWN}/case.md`]: [required("paths: SRC/api/**", "@OUT3"), ":3: .*letter case: write src/api"],
    [`${OWN}/two.md`]: [required("paths: src/api lib", "@OUT4"), ":3: .*commas"],
    ".claude/rules/merge.md": ["@OUT5\n<<<<<<< HEAD\nTabs.\n=======\n>>>>>>> main", ":2: .*merge conflict"],
    ".cursor/rules/bridge.mdc": [rule("alwaysApply: true", `@OUT6\n${BLOCK}`), ":5: .*holds a block"],
    ".cursor/rules/paths.mdc": [rule("paths: src/**", "@OUT7"), ":2: `paths` does not scope"],
    ".github/instructions/style.md": ["@OUT8", ": .*does not end in .instructions.md"],
    ".claude/rules/must.md": [required("", "@IN"), ":2: `requirement` has no effect"],
  }
  const { run } = homeWith({
    ...Object.fromEntries(Object.entries(cases).map(([path, [text]]) => [path, text])),
    [`${OWN}/merging.md`]: "@SHOWN\n```\n<<<<<<< HEAD\n=======\n>>>>>>> main\n```",
    ...{ ".waybill/rules/a.md": "@OUT9", ".waybill/config.yaml": "", "src/api/a.ts": "", "lib/a.ts": "" },
  })
  const { block, problems } = (await run("preview", "--json")).json()
  expect(marksIn(block)).toEqual(["@IN", "@SHOWN"])
  const others = [
    [".waybill/rules", ["", ": .*not read here"]],
    [".waybill/config.yaml", ["", ": .*config.json"]],
  ]
  for (const [path, [, said]] of [...Object.entries(cases), ...others])
    expect(problems.find((each) => each.startsWith(`${path}:`))?.slice(path.length), path).toMatch(
      new RegExp(`^${said}`),
    )
})

test("a place that may hold required rules, and cannot be read, stops the call", async () => {
  const stopped = (path) => ({ code: 1, stdout: expect.stringMatching(`stopped[^]*${path}`) })
  const linked = homeWith({ ".waybill/config.json": "{}" })
  symlinkSync("../gone", join(linked.cwd, OWN))
  expect(await linked.run("preview")).toMatchObject(stopped(OWN))

  const layer = '{ "name": "team", "kind": "team", "path": "~/team", "projects": "all" }'
  const { cwd, home, run, runWithout } = homeWith(
    { [`${OWN}/a.md`]: required() },
    { "team/b.md": required("", "@TEAM") },
  )
  const configure = (text) => writeTree(home, { ".config/waybill/config.json": text })
  for (const [closed, named] of [[`${OWN}/a.md`], [OWN], [".waybill", OWN]])
    expect(runWithout(join(cwd, closed), "preview")).toMatchObject(stopped(named ?? closed))
  configure(`{ "layers": [${layer}] "hold": "off" }`)
  expect(await run("preview")).toMatchObject(stopped("config.json:1"))
  configure(`{ "layers": [${layer.replace("~/team", "~/unmounted")}] }`)
  expect(await run("preview")).toMatchObject(stopped("team:"))
  configure(`{ "layers": [${layer}] }`)
  expect(runWithout(join(home, ".config/waybill"), "preview")).toMatchObject(stopped("config.json"))
  expect(marksIn((await run("preview")).stdout)).toEqual(["@RULE", "@TEAM"])
})

test("a repository neither raises its user's budget nor lifts what the user requires", async () => {
  const layers = [{ name: "mine", kind: "personal", path: "~/mine", projects: "all" }]
  const { run } = homeWith(
    {
      ".waybill/config.json": '{ "budget": 900000 }',
      [`${OWN}/big.md`]: "word ".repeat(20_000),
      [`${OWN}/lift.md`]: rule("supersedes: mine:safe.md", "@LIFT"),
    },
    { ".config/waybill/config.json": JSON.stringify({ budget: 2000, layers }), "mine/safe.md": required("", "@SAFE") },
  )
  const { budget, tokens, block } = (await run("preview", "--json")).json()
  expect([budget, tokens <= 2000, marksIn(block)]).toEqual([2000, true, ["@SAFE"]])
})

test.each([
  [
    "legacy/.cursor/rules/a.mdc",
    rule("globs: *.ts, !*.d.ts", "@RULE"),
    ["legacy/deep/a.ts"],
    ["a.ts", "legacy/a.d.ts"],
  ],
  [
    "legacy/.waybill/context/a.md",
    rule("paths: src/**, /x.ts", "@RULE"),
    ["legacy/src/a", "legacy/x.ts"],
    ["src/a", "x.ts"],
  ],
  ["legacy/.claude/rules/a.md", rule('paths: "!*.md"', "@RULE"), ["legacy/a.ts"], ["a.ts", "legacy/a.md"]],
  ["legacy/AGENTS.md", "@RULE", ["legacy/a.ts"], ["a.ts"]],
  [".windsurf/rules/a.md", rule("trigger: manual", "@RULE"), [], ["a.ts"]],
])("the copy of %s has no wider scope", async (path, text, inside, outside) => {
  const { cwd, run } = homeWith({}, { "other/.git/HEAD": "", [`other/${path}`]: text })
  const copy = (await run("transfer", `../other/${path}`, "--reason", "Shared", "--json")).json().path
  expect(readFileSync(join(cwd, copy), "utf8")).toContain("@RULE")
  const isSentFor = async (...files) =>
    (await run("preview", ...files.flatMap((file) => ["--path", file]))).stdout.includes("@RULE")
  expect([await isSentFor(...outside), ...(await Promise.all(inside.map((file) => isSentFor(file))))]).toEqual([
    false,
    ...inside.map(() => true),
  ])
})
