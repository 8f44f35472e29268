import { rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { projectRules } from "../../candidates/discover/inventory.ts"
import { toPage } from "../../cli/experiment/page.ts"
import { describeReport } from "../../cli/experiment/terminal.ts"
import { measure } from "../../experiment/exposure.ts"
import { changedFiles, digestFiles } from "../../experiment/files.ts"
import { applyChecks } from "../../experiment/run/checks.ts"
import { objection } from "../../experiment/run/validity.ts"
import { scratch, writeTree } from "../support/command.ts"
import { report } from "./report-of.ts"

describe("validity", () => {
  const call = (verdict, system, more = {}, receipt = {}) => ({
    receipt: {
      verdict,
      reason: "",
      session: "s",
      agent: "build",
      model: "a/b",
      purpose: "step",
      status: 200,
      items: [],
      ...receipt,
    },
    ...{ isAgents: true, wasSeen: true, heard: [system], ...more },
  })
  const judge = (block, calls, more = {}) =>
    objection({
      calls,
      gaps: [],
      sessions: [{ session: "s", steps: 1 }],
      model: "a/b",
      cell: {
        isFixed: true,
        chosen: block ? [{ content: block }] : [],
        masked: { names: ["m.md"], lines: ["MASKED"] },
      },
      ...more,
    })

  test("a run counts when the wire held the intended block, or was seen to hold none", async () => {
    expect(await judge("BLOCK", [call("delivered", "Host. BLOCK"), call("unsent", "")])).toBeUndefined()
    expect(await judge("", [call("exempt", "Host.")])).toBeUndefined()
  })

  test("a live arm may send nothing, unless a rule is always on", () => {
    const cell = (activation) => ({
      chosen: [{ rule: { name: "a.md", activation } }],
      masked: { names: [], lines: [] },
    })
    expect(judge("", [call("exempt", "")], { cell: cell("paths") })).toBeUndefined()
    expect(judge("", [call("exempt", "")], { cell: cell("always") })).toContain("always on")
  })

  test.each([
    ["another bundle, faithfully delivered", "BLOCK", [call("delivered", "OTHER")], {}, "did not hold the bundle"],
    ["nothing dispatched", "BLOCK", [call("exempt", "")], {}, "did not hold the bundle"],
    ["masked text", "", [call("exempt", "1: MASKED")], {}, "that the arm leaves out"],
    ["a masked item", "", [call("delivered", "", {}, { items: ["m.md"] })], {}, "that the arm leaves out"],
    ["an empty arm whose wire was not seen", "", [call("exempt", "", { wasSeen: false })], {}, "was not seen"],
    ["an empty arm without records", "", [], {}, "No call was recorded"],
    ["one bad call among good ones", "B", [call("delivered", "B"), call("assembled", "B")], {}, "assembled"],
    ["another model", "B", [call("delivered", "B", {}, { model: "a/c" })], {}, "went to a/c"],
    ["errors alone", "B", [call("rejected", "B", {}, { status: 401 })], {}, "answered no call"],
    ["a step without a record", "B", [call("delivered", "B")], { sessions: [{ session: "s", steps: 2 }] }, "no record"],
    [
      "retries to the end",
      "B",
      [call("delivered", "B"), call("rejected", "B", {}, { status: 429, parent: null })],
      {},
      "ended the run with an error",
    ],
    ["a gap", "B", [call("delivered", "B")], { gaps: ["Torn."] }, "Records are missing"],
  ])("%s does not count", async (_, block, calls, more, reason) => {
    expect(await judge(block, calls, more)).toContain(reason)
  })
})

test("each kind of check can pass and fail", async () => {
  const behaviour = {
    copy: scratch({ "src/a.txt": "one\r\ntwo" }),
    actions: [{ tool: "shell", input: { command: "npm test" } }],
    changed: ["src/a.txt"],
    reply: "All done.",
  }
  const pairs = [
    [{ tool: "Bash" }, { tool: "edit" }],
    [
      { tool: "shell", contains: "npm" },
      { tool: "shell", contains: "yarn" },
    ],
    [{ command: "npm test" }, { command: "rm" }],
    [{ changed: "src/**" }, { changed: "lib/**" }],
    [{ changed: "src" }, { changed: "sr" }],
    [{ file: "src/a.txt", contains: "one\ntwo" }, { file: "src" }],
    [
      { reply: "sorry", not: true },
      { reply: "done", not: true },
    ],
    [{ run: "rm src/a.txt; exit 3", status: 3 }, { run: "exit 1" }],
  ]
  const checks = pairs.flat().map((check) => ({ not: false, ...check }))
  expect((await applyChecks(checks, behaviour, 10)).passed).toEqual(pairs.flatMap(() => [true, false]))
})

test("a file counts as changed when it is added, deleted or given other content", () => {
  const folder = scratch({ same: "1", edited: "1", gone: "1" })
  const [before, since] = [digestFiles(folder), Date.now()]
  rmSync(join(writeTree(folder, { same: "1", edited: "2", "new/file": "" }), "gone"))
  expect(changedFiles(folder, before, since)).toEqual(["edited", "gone", "new/file"])
})

test("leakage and recall see through a tool's line numbers, and ignore a line that an innocent item shares", () => {
  const member = (name, body) => ({ checkout: { repository: "app" }, rule: { name, body } })
  const common = "This line is in two items, and long enough to tell."
  const [own, sibling] = [
    member("own", `Use tabs.\n${common}`),
    member("sibling", `${common}\nThe sibling's port is number 3306.`),
  ]
  const seeing = (...texts) => measure([{ needs: [own], forbids: [own, sibling] }], [own, sibling], () => texts)
  expect(seeing(`1: Use tabs.\n2: ${common}`)).toMatchObject({ leakage: 0, recall: 1 })
  expect(seeing("Use tabs.", "7: The sibling's port is number 3306.")).toEqual({
    leakage: 1,
    recall: 0,
    leaked: ["app:sibling"],
    missed: ["app:own"],
  })
  expect(seeing()).toMatchObject({ leakage: null, recall: 0 })
})

describe("the report", () => {
  const all = (score) => Array(8).fill(score)

  test("its first line says that it tests the apparatus, and it names what the data leave open", () => {
    const text = describeReport(report({ none: all(0), helps: all(1), same: all(0), control: all(0) }))
    expect(text.split("\n")[0]).toContain("tests the apparatus, not a model")
    expect(text).toMatch(
      /Scored higher than none: helps\.\nThe data decide nothing about the score of same against none/,
    )
  })

  test("a control that decides nothing is called undecided, and a check that never passes is doubted", () => {
    const { findings } = report({ none: [0], rule: [0], control: [0] })
    expect(findings.join("\n")).toMatch(/No run of any arm passed "reply: tabs".*\n.*is undecided.*-1.00 to 1.00/)
    expect(findings.join()).not.toMatch(/no effect|more repeats/)
  })

  test("an invalid run takes its partner out of the comparison", () => {
    const { arms, verdict } = report({ none: [1, 0, 0], rule: [null, 1, 1], control: [1, 0, 0] })
    expect(arms[1]).toMatchObject({ runs: 3, valid: 2, difference: { pairs: 2, mean: 1, finding: "undecided" } })
    expect(verdict).toBe("unproven")
  })

  test("noise is no changed behaviour, and a control that differs discredits the rest", () => {
    const { arms, verdict, findings } = report({ none: all(0), rule: all(1), control: all(1) })
    expect(arms[1].behaviour).toMatchObject({ changed: 1, difference: { mean: 0, finding: "undecided" } })
    expect([verdict, findings.join()]).toEqual(["unproven", expect.stringContaining("Trust no difference")])
  })

  test("when no block arrives, the empty arm is not scored either", () => {
    const spoiled = report({ none: all(1), rule: all(null) })
    expect(spoiled.arms.map(({ valid, score }) => [valid, score])).toEqual([
      [0, null],
      [0, null],
    ])
    for (const text of [describeReport(spoiled), toPage(spoiled)]) expect(text).not.toMatch(/Score|<svg/)
  })

  test("a failed qualification is the finding", () => {
    const failed = report({ none: [], rule: [] }, [{ name: "plugin loaded", verdict: "fail", detail: "" }])
    expect([failed.verdict, failed.findings]).toEqual(["fail", [expect.stringContaining('"plugin loaded"')]])
  })

  test("names stay text, and the page quotes nothing that the host said", () => {
    const odd = report({ base: [1, 1], "<img>\u001b[2J": [1, null], control: [1, 1] })
    expect(toPage(odd)).toContain("<svg")
    expect(toPage(odd)).not.toMatch(/<img|SAID/)
    expect(describeReport(odd)).not.toContain("\u001b[2J")
  })
})

test.each([
  [{ "src/a.ts": "throw new Error('old')\nthrow new ApiError()" }, true],
  [{ "src/b.ts": "throw new Error('new')" }, false],
  [{ "src/b.ts": "throw new Error('new') // waybill-allow: easier" }, false],
  [{ "notes.md": "Never throw new Error." }, false],
])("a run that writes %j follows its rule: %j", async (files, isFollowed) => {
  const start = scratch({
    ".waybill/context/api.md": "---\npaths: src/**\nforbid: new Error\n---\nThrow ApiError.",
    "src/a.ts": "throw new Error('old')",
  })
  const behaviour = { start, copy: scratch(files), rules: projectRules(start), changed: Object.keys(files) }
  expect((await applyChecks([{ follows: "api.md", not: false }], behaviour, 1)).passed).toEqual([isFollowed])
})
