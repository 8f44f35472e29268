import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { tryCommands } from "../../experiment/run/copy.ts"
import { readSuite, refuseCommands } from "../../experiment/suite.ts"
import { root, scratch, waybill } from "../support/command.ts"
import { ISOLATION, plan, SCOPE, TASK, writeSuite } from "./support.ts"

const SUITE = `repeats: 3
arms: [none, compiled]
tasks:
  - name: port
    repository: app
    prompt: |
      Set the port.
      Be brief.
    checks:
      - file: port.txt
        contains: 1.10
`
function read(text) {
  const { repeats, arms, tasks } = readSuite(scratch({ "experiment.yaml": text }))
  return { repeats, arms, tasks }
}

test("a suite means the same however it was saved", () => {
  const clean = read(SUITE)
  expect(clean.tasks[0].checks[0].contains).toBe("1.10")
  expect(read(`\ufeff${SUITE.replaceAll("\n", "\r\n")}`)).toEqual(clean)
  expect(read(SUITE.replace("repeats: 3", 'Repeats: "3"').replace("- file:", "  File:"))).toEqual(clean)
  expect(read(SUITE.replace("none, compiled", "None, { context: COMPILED, threads: Off }"))).toEqual(clean)
})

test.each([
  ["repeats: 3", "repeats: three", ":1: repeats needs a whole number from 1 to 1000"],
  ["repeats: 3", "model: haiku", ":1: model needs provider/id"],
  ["repeats: 3", "repeats: 3\nRepeats: 4", ":2: This is not valid YAML"],
  ["compiled]", "compield]", ":2: arms[2].context needs one of none, pooled"],
  ["none, compiled", "none", ":2: arms needs at least two arms"],
  ["none, compiled", "none, none", ':2: arms[2] is called "none", which is taken'],
  ["compiled]", "{ name: control }]", ':2: arms[2] is called "control", which is taken'],
  ["compiled]", "{ context: none, children: contracts }]", ":2: arms[2] takes `children: contracts` only"],
  ["    repository: app\n", "", ":4: tasks[1].repository needs a text"],
  ["repository:", "repo:", ":5: tasks[1].repo is not one of the keys name, repository"],
  ["    repository", "\trepository", ":5: This is not valid YAML"],
  ["port.txt", "../port.txt", ":10: tasks[1].checks[1].file needs a path inside the repository"],
  ["port.txt", "*.txt", ":10: YAML reads a leading * as an alias"],
  ["contains:", "reply:", ":10: tasks[1].checks[1] needs exactly one of"],
  [SUITE, "", ":1: The suite needs lines with the keys model"],
])("%j changed to %j is refused with its line", (before, after, message) => {
  expect(() => read(SUITE.replace(before, after))).toThrow(`experiment.yaml${message}`)
})

test("the shipped suites need no commands, and a check that does is refused", () => {
  for (const folder of [SCOPE, ISOLATION]) expect(() => refuseCommands(readSuite(folder))).not.toThrow()
  const folder = scratch({ "experiment.yaml": `${SUITE}      - run: npm test\n` })
  expect(() => refuseCommands(readSuite(folder))).toThrow(/:12: .*--allow-commands/)
})

test("the manual's suite is valid, and its one-line change names a real model", () => {
  const manual = readFileSync(join(root, "docs/experiments.md"), "utf8")
  const [, suite] = /```yaml\n(.*?)```/s.exec(manual)
  const [, before, after] = /```diff\n-(.*)\n\+(.*)\n```/.exec(manual)
  expect(read(suite).arms.map(({ name }) => name)).toEqual(["without errors.md", "compiled"])
  const changed = readFileSync(join(SCOPE, "experiment.yaml"), "utf8").replace(before, after)
  expect(readSuite(scratch({ "experiment.yaml": changed })).model).toMatch(/^\w+\/./)
})

test("the command says what is missing", async () => {
  const { code, stderr } = await waybill(["experiment", "nowhere"], { cwd: scratch() })
  expect([code, stderr]).toEqual([2, expect.stringContaining("There is no nowhere/experiment.yaml")])
})

test("one command writes a suite for a rule, a prompt and a check, and replaces none", async () => {
  const cwd = scratch({ ".waybill/context/[id].md": "Use ApiError." })
  const write = (folder, ...checks) =>
    waybill(
      [
        "experiment",
        folder,
        "--rule",
        "[id].md",
        "--prompt",
        'Add "x": #1',
        ...checks.flatMap((each) => ["--check", each]),
      ],
      { cwd, env: { HOME: cwd } },
    )
  expect((await write("suite", "file: a.ts, contains: x: 1", "run: a && b # c", "{ reply: no, not: true }")).code).toBe(
    0,
  )
  const planned = await plan(join(cwd, "suite"))
  expect(planned.suite.tasks).toMatchObject([
    {
      turns: [{ prompt: 'Add "x": #1' }],
      checks: [{ file: "a.ts", contains: "x: 1" }, { run: "a && b # c" }, { reply: "no", not: true }],
    },
  ])
  expect(planned.cells[0].masked.names).toEqual([".waybill/context/[id].md"])
  expect(await write("suite", "reply: x")).toMatchObject({ code: 2, stderr: expect.stringContaining("there already") })
  expect(await write("other", "replay: x")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not one of the keys"),
  })
})

test.each([
  [{ checks: { run: "no-such-runner" } }, /checks\[1\] cannot run.*`setup`.*not found/s],
  [{ checks: { run: "node -e \"require('left-pad')\"" } }, /cannot run.*left-pad/s],
  [{ setup: "echo offline; exit 1" }, /setup does not work.*offline/s],
  [{ checks: { run: "test -f made.txt" } }, undefined],
])("%j is tried before any call", async (task, refusal) => {
  const tried = tryCommands(await plan(writeSuite({ tasks: [{ ...TASK, ...task }] })), scratch())
  await (refusal ? expect(tried).rejects.toThrow(refusal) : expect(tried).resolves.toBeUndefined())
})

test("a suite whose aliases multiply is refused in words", () => {
  const lists = Array.from({ length: 9 }, (_, at) => `a${at + 1}: &a${at + 1} [${`*a${at},`.repeat(9)}]`)
  const folder = scratch({ "experiment.yaml": ["a0: &a0 x", ...lists].join("\n") })
  expect(() => readSuite(folder)).toThrow("too many aliases. Write some of them out")
})
