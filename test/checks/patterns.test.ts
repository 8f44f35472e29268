import fc from "fast-check"
import { expect, test } from "vitest"
import { judgeChange, LARGEST_CHECKED, toContent } from "../../candidates/checks/judge-change.ts"
import { followMoves } from "../../candidates/checks/moves.ts"
import { faultsOf } from "../../candidates/checks/patterns.ts"
import { checksOfFile } from "../../candidates/checks/scope.ts"
import { projectRules } from "../../candidates/discover/inventory.ts"
import { transferRule } from "../../candidates/transfer.ts"
import { describeProblem } from "../../workspace/problem.ts"
import { scratch } from "../support/command.ts"

const ruleIn = (path, header, more = {}) =>
  projectRules(scratch({ [path]: `---\n${header}\n---\nText.\n`, ...more }))[0]
const ruleWith = (header) => ruleIn(".waybill/context/a.md", header)
const content = (text) => (text === undefined ? "absent" : toContent(Buffer.from(text)))
const judge = (header, before, after) =>
  judgeChange(ruleWith(header).checks, { file: "a", before: content(before), after: content(after) })
const linesOf = (...args) => judge(...args)?.breaches.map(({ line }) => line)

test.each([
  ...[
    String.raw`\bconsole\.log\(`,
    String.raw`'\bconsole\.log\('`,
    String.raw`"\bconsole\.log\("`,
    String.raw`"\\bconsole\\.log\\(" # No logging.`,
    String.raw`“\bconsole\.log\(”`,
    String.raw`/\bconsole\.log\(/`,
    String.raw`'/\bconsole\.log\(/gm'`,
    String.raw`['\bconsole\.log\(']`,
    `\n  - \\bconsole\\.log\\(`,
    `|\n  \\bconsole\\.log\\(`,
  ].map((typed) => [typed, [String.raw`\bconsole\.log\(`]]),
  ["/todo/i", ["(?i)todo"]],
  ["a{1,3}, b", ["a{1,3}, b"]],
  ["[a-z]+[0-9]", ["[a-z]+[0-9]"]],
  ["#include <x>", ["#include <x>"]],
  ["as: any", ["as: any"]],
  ["/usr/local", ["/usr/local"]],
  ["'it''s, #1'", ["it's, #1"]],
  ["[debugger, 'a,b', \"c\"]", ["debugger", "a,b", "c"]],
  ["[\n  'a',\n  'b'\n]", ["a", "b"]],
  ["\n- a, b\n# Why.\n- '[c]'\n- [d-f]", ["a, b", "[c]", "[d-f]"]],
])("`forbid: %s` means %j", (typed, patterns) => {
  const rule = ruleWith(`forbid: ${typed}`)
  expect([rule.checks.map(({ pattern }) => pattern), faultsOf(rule)]).toEqual([patterns, []])
})

test.each([
  ["[a-z]", 2, "could be a list"],
  ["[a,b]", 2, "could be a list"],
  ["TODO # No to-dos.", 2, "may or may not"],
  ['"use strict";', 2, "may or may not"],
  [String.raw`"\d\\."`, 2, "both single and doubled"],
  ["", 2, "is empty"],
  ["\n  - fine\n  - (open", 4, "missing closing )"],
  ["foo(?!bar)", 2, "Lookaheads"],
  ["(?:abcdefghijklmnop){1000}", 2, "repeats too much"],
  ["x".repeat(1001), 2, "longer than the limit"],
])("`forbid: %s` gets a message, and the rule is still sent", (typed, line, words) => {
  const rule = ruleWith(`forbid: ${typed}`)
  const [problem] = faultsOf(rule).map(describeProblem)
  expect([rule.gate, problem.startsWith(`.waybill/context/a.md:${line}: `), problem]).toEqual([
    undefined,
    true,
    expect.stringContaining(words),
  ])
  expect(judge(`forbid: ${typed}`, undefined, "x").isComplete).toBe(false)
})

test("any header gives patterns or a message", () => {
  const piece = fc.constantFrom(..."[]'\"\\/,#( a-|", "\n  - ", "i")
  const property = fc.property(fc.string({ unit: piece, maxLength: 12 }), (typed) => {
    const rule = ruleWith(`forbid: ${typed}`)
    expect(faultsOf(rule).length + rule.checks.length).toBeGreaterThan(0)
  })
  fc.assert(property, { seed: 24, numRuns: 300 })
})

test("another tool's rule takes checks from its header and from the project's settings", () => {
  const rules = { ".cursor/rules/*": { forbid: ["/b/i", "\bc"], must_match: "d" } }
  const rule = ruleIn(".cursor/rules/a.mdc", "alwaysApply: true\nForbid: a", {
    ".waybill/config.json": JSON.stringify({ rules }),
  })
  expect(rule.checks.map(({ key, pattern }) => `${key} ${pattern}`)).toEqual([
    "forbid a",
    "forbid (?i)b",
    "forbid \bc",
    "must_match d",
  ])
  expect(faultsOf(rule).map(describeProblem)).toEqual([
    expect.stringMatching(/^.waybill\/config.json:1: .*double each/),
  ])
})

test("a transferred rule keeps its checks", () => {
  const source = ruleWith("forbid: ['/\\b\"a\"/i', //b//]")
  const worktree = scratch({ ".git/HEAD": "" })
  transferRule(source.file, worktree, "Shared")
  expect(projectRules(worktree)[0].checks.map(({ pattern }) => pattern)).toEqual(['(?i)\\b"a"', "/b/"])
})

test.each([
  ["condition: 'as any'", "on-request", ["a.ts", "a.go"]],
  ["condition: 'as any'\nscope: \"tool:edit(*.ts), tool:write(*.ts)\"", "on-request", ["a.ts"]],
  ["ttsr_trigger: as any\nglobs: '*.go'\nscope: [text, tool]", "on-request", ["a.go"]],
  ["condition: a\nscope: tool:edit(*a*b*c*d*e*.ts)", "inactive", []],
  ["condition: sorry\nscope: [text, thinking]", "on-request", []],
  ["condition: rm\nscope: tool:bash", "on-request", []],
  ["condition: test\nquestion: Does it claim too much?", "on-request", []],
  ["condition: '*.ts'", "paths", []],
])("oh-my-pi's `%s` is %s, and checks %j", (header, activation, files) => {
  const rule = ruleIn(".agents/rules/a.md", header)
  expect([rule.activation, ["a.ts", "a.go"].filter((file) => checksOfFile(rule, file).length > 0)]).toEqual([
    activation,
    files,
  ])
})

test.each([
  ["a new line", "ok\n", "ok\nbad()\n", [2]],
  ["a new file", undefined, "bad()\r\nok\r\nbad(2)", [1, 3]],
  ["an old line, moved and indented", "bad( 1 )\nok\n", "ok\n\tbad(1)\r\n", []],
  ["an old line that was changed", "bad(1)\n", "bad(2)\n", [1]],
  ["an excuse without a reason", undefined, "bad() /* waybill-allow: */", [1]],
  ["an excuse", undefined, "bad() // waybill-allow: for a test", []],
  ["a binary file", undefined, "\0bad()", undefined],
  ["a deletion", "bad()", undefined, undefined],
])("`forbid` finds in %s", (_, before, after, lines) => {
  expect(linesOf("forbid: [bad, 'd\\(']", before, after)).toEqual(lines)
})

test.each([
  [undefined, "code", [1]],
  [undefined, "\uFEFF// Licence\ncode", []],
  ["// Licence\ncode", "code", [1]],
  ["code", "more code", []],
  [undefined, "// waybill-allow: generated\ncode", []],
])("`must_match` finds, from %j to %j, %j", (before, after, lines) => {
  expect(linesOf("must_match: ^// Licence$", before, after)).toEqual(lines)
})

test.each([String.raw`\Abad\z`, String.raw`(?<!\s)bad`, "(?-m)^bad$"])(
  "`%s` is held against each line by itself",
  (pattern) => {
    expect(linesOf(`forbid: ${pattern}`, undefined, "ok\nbad\nok")).toEqual([2])
  },
)

test("a pattern that would backtrack for ever ends, and what is too large is never complete", () => {
  expect(judge("forbid: (a+)+$", undefined, `${"a".repeat(50_000)}!`)).toMatchObject({ breaches: [], isComplete: true })
  expect(judge("forbid: x", undefined, "a".repeat(LARGEST_CHECKED + 1)).isComplete).toBe(false)
  expect(judge("forbid: (a|b){1000}c", undefined, "a".repeat(100_000)).isComplete).toBe(false)
  const change = { file: "a", before: "absent", after: content("x") }
  expect(judgeChange(ruleWith("forbid: x").checks, change, () => true).isComplete).toBe(false)
})

test("a new file is a moved one only if most of its lines were in a deleted file", () => {
  const changes = [
    ["old", "a\nb\nc\n}", undefined],
    ["other", "x\n}", undefined],
    ["moved", undefined, "a\nb\nnew\n}"],
    ["new", undefined, "1\n2\n}"],
  ].map(([file, before, after]) => ({ file, before: content(before), after: content(after) }))
  expect(followMoves(changes).map(({ movedFrom }) => movedFrom)).toEqual([undefined, undefined, "old", undefined])
})
