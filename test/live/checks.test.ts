import { describe, expect, test } from "vitest"
import { summarise } from "../../plugin/terminal/words.ts"
import { stateFolder } from "../../records/folders.ts"
import { readStatus } from "../../records/status.ts"
import { git } from "../../workspace/git.ts"
import { writeTree } from "../support/command.ts"
import { copiesIn, delivered, prefixBreaks, stepsOf } from "../support/late-rules.ts"
import { LINES, useStage } from "../support/stage.ts"

const RULE = ".waybill/context/api.md"
const BAD = "throw new Error()"
const FILES = {
  [RULE]:
    "---\nrequirement: required\npaths: src/api/**\nforbid: throw new Error\nforbid_command: ^npm publish\n---\nThrow ApiError.\n",
  "src/api/edit.ts": "// One.\n// Two.\n",
  "src/api/old.ts": "throw new Error('old')\n",
  "gen.sh": `printf '\\n\\n${BAD}\\n' > src/api/script.ts`,
}
const toldIn = ({ messages }) =>
  messages.flatMap(({ text }) =>
    Array.from(text.matchAll(/^"(.*)" line (\d+) breaks/gm), ([, file, line]) => `${file}:${line}`),
  )

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line, { commands: true })
  const steps = (...calls) => calls.map((call) => ({ calls: [call] }))
  const accountOf = async (directory, id) => {
    const { verdict, rules } = await stage.audit(directory, id)
    return { verdict, ...rules[0] }
  }

  test("a breach is told in the next call and counted, however it was written, and `check` names the same lines", async () => {
    const { write, edit, shell, patch } = stage.tools
    const directory = stage.project("ways", FILES)
    stage.replies["Work in src/api/"] = steps(
      write("src/api/write.ts", BAD),
      edit("src/api/edit.ts", "// Two.", BAD),
      shell(`echo "${BAD}" >> src/api/old.ts`),
      shell("sh gen.sh"),
    )
    stage.replies["Patch src/api/"] = steps(
      patch(`*** Begin Patch\n*** Add File: src/api/patch.ts\n+${BAD}\n*** End Patch`),
    )
    const id = await stage.session(directory, "Work in src/api/")
    const other = await stage.session(directory, "Patch src/api/", { model: "chat/gpt-5" })
    const places = ["write.ts:1", "edit.ts:2", "old.ts:2", "script.ts:3", "patch.ts:1"].map((each) => `src/api/${each}`)
    expect([id, other].map((each) => stepsOf(stage, each).map(toldIn))).toEqual([
      [0, 1, 2, 3, 4].map((n) => places.slice(0, n)),
      [[], places.slice(4)],
    ])
    expect(prefixBreaks(stepsOf(stage, id))).toEqual([])
    expect((await delivered(stage, directory, id)).at(-1).supplements).toHaveLength(4)
    expect(await accountOf(directory, id)).toMatchObject({
      verdict: "fail",
      checked: 4,
      breaches: Array(4).fill({ had: "full", state: "broken" }),
    })
    expect(await accountOf(directory, other)).toMatchObject({ checked: 1, broken: ["src/api/patch.ts"] })
    await expect
      .poll(() => summarise(id, readStatus(stateFolder(stage.env), id)), { timeout: 5000 })
      .toMatchObject({
        tone: "bad",
        line: "1 rule, delivered, 1 broken",
        detail: expect.stringContaining(`${RULE}: 4 broken`),
      })

    const { stdout } = await stage.waybill(directory, "check", "--base", "main", "--format", "github")
    const annotated = Array.from(
      stdout.matchAll(/^::error .*?file=(.*?),line=(\d+)/gm),
      ([, file, at]) => `${file}:${at}`,
    )
    expect(annotated.sort()).toEqual(places.sort())
  })

  test("an old line, a moved file, another folder, a binary file and a checkout raise nothing", async () => {
    const { write, edit, shell } = stage.tools
    const directory = stage.project("quiet", FILES)
    git(directory, "checkout", "-b", "other")
    git(writeTree(directory, { "src/api/edit.ts": BAD }), "commit", "-am", "Other")
    git(directory, "checkout", "main")
    stage.replies["Tidy src/api/"] = steps(
      edit("src/api/old.ts", "throw", "// Why.\n  throw"),
      shell("mv src/api/old.ts src/api/new.ts"),
      write("src/other.ts", BAD),
      shell(`printf '\\0${BAD}' > src/api/a.bin`),
      shell("git checkout other"),
    )
    const id = await stage.session(directory, "Tidy src/api/")
    const wrote = (await delivered(stage, directory, id)).map(({ wrote = 0 }) => wrote)
    expect([toldIn(stepsOf(stage, id).at(-1)), wrote]).toEqual([[], [1, 2, 1, 1, 0, 0]])
    expect(await accountOf(directory, id)).toMatchObject({ verdict: "pass", checked: 2, breaches: [] })
  })

  test("a forbidden command is not run, and a lead can mend what its sub-agent broke without the rule", async () => {
    const { shell, write, delegate } = stage.tools
    const directory = stage.project("mended", { ...FILES, [RULE]: FILES[RULE].replace("requirement: required\n", "") })
    stage.replies["Generate it."] = steps(shell("sh gen.sh"))
    stage.replies["Release it."] = steps(
      shell("npm publish --dry-run; touch ran"),
      delegate("Generate it."),
      write("src/api/script.ts", "// Fine."),
    )
    const id = await stage.session(directory, "Release it.")
    expect(copiesIn(stepsOf(stage, id)[1], "forbids this command")).toBe(1)
    await delivered(stage, directory, id)
    expect(await accountOf(directory, id)).toMatchObject({
      refused: 1,
      mended: 1,
      broken: [],
      breaches: [{ had: "absent" }],
    })
    await expect
      .poll(() => summarise(id, readStatus(stateFolder(stage.env), id)).detail, { timeout: 5000 })
      .toContain(`${RULE}: 1 mended, 1 followed`)
    const { files } = (await stage.waybill(directory, "blame", "--json")).json()
    expect(files).toMatchObject([{ file: "src/api/script.ts", rules: [{ had: "full", check: "followed", mended: 1 }] }])
  })
})
