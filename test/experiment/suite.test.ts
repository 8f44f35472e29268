import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { readSuite, refuseCommands } from "../../experiment/suite.ts"
import { root, scratch, waybill } from "../support/command.ts"
import { ISOLATION, SCOPE } from "./support.ts"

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
