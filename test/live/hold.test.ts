import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { copiesIn, delivered, prefixBreaks, stepsOf } from "../support/late-rules.ts"
import { LINES, useStage } from "../support/stage.ts"

const RULE = "Write OBEYED in every file here."
const FILES = { ".waybill/context/api.md": `---\npaths: src/api/*.ts\n---\n${RULE}\n`, "src/api/old.ts": "old\n" }

/** A model that obeys whatever rule it has, and repeats its calls only if it is told to. */
function obedient(callsFor) {
  const reply = (request) => {
    const results = request.messages
      .slice(request.messages.findLastIndex(({ calls }) => calls) + 1)
      .filter(({ role }) => role === "tool")
    if (results.length > 0 && !results.some(({ text }) => text.includes("repeat this call"))) return "Done."
    return { calls: callsFor(copiesIn(request, RULE) > 0 ? "OBEYED" : "ignorant") }
  }
  return Array(5).fill(reply)
}

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line, { commands: true })
  const textOf = (directory, name) => readFileSync(join(directory, "src/api", name), "utf8").trim()
  const patch = (text) => stage.tools.patch(`*** Begin Patch\n*** Add File: src/api/new.ts\n+${text}\n*** End Patch`)
  const write = (text) => [stage.tools.write("src/api/new.ts", text)]
  // Both add to the file, so a first write that had landed would show.
  const append = (name) => (text) => [stage.tools.shell(`cd src && cat >> "api/${name}" <<'EOF'\n${text}\nEOF`)]
  const edit = (text) => [stage.tools.edit("src/api/old.ts", "old", `old ${text}`)]

  test.each([
    ["write", write, { "new.ts": "OBEYED" }],
    ["edit", edit, { "old.ts": "old OBEYED" }],
    ["patch", (text) => [patch(text)], { "new.ts": "OBEYED" }, "chat/gpt-5"],
    ["heredoc", append("new.ts"), { "new.ts": "OBEYED" }],
    [
      "parallel",
      (text) => [write, edit, append("more.ts")].flatMap((each) => each(text)),
      { "new.ts": "OBEYED", "old.ts": "old OBEYED", "more.ts": "OBEYED" },
    ],
  ])("the first %s that lands obeys the rule", async (name, callsFor, files, model = "chat/m1") => {
    const directory = stage.project(name, FILES)
    stage.replies[`Try ${name}`] = obedient(callsFor)
    const id = await stage.session(directory, `Try ${name}`, { model })
    for (const [file, text] of Object.entries(files)) expect(textOf(directory, file)).toBe(text)
    const steps = stepsOf(stage, id)
    expect([steps.length, prefixBreaks(steps), copiesIn(steps[2], "specified a rule")]).toEqual([
      3,
      [],
      Object.keys(files).length,
    ])
    expect((await delivered(stage, directory, id)).map(({ held }) => held)).toEqual([
      [".waybill/context/api.md"],
      undefined,
      undefined,
    ])
  })

  test("so does a sub-agent's, though its parent had the rule", async () => {
    const directory = stage.project("child", FILES)
    stage.replies["Delegate src/api/old.ts"] = [{ calls: [stage.tools.delegate("Your part")] }, "Done."]
    stage.replies["Your part"] = obedient(edit)
    const id = await stage.session(directory, "Delegate src/api/old.ts")
    expect([textOf(directory, "old.ts"), (await stage.audit(directory, id)).verdict]).toEqual(["old OBEYED", "pass"])
  })

  test("and one under `opencode run`", async () => {
    const directory = stage.project("run", FILES)
    stage.replies["Run once"] = obedient(edit)
    const { code } = await stage.run(directory, "Run once")
    expect([code, textOf(directory, "old.ts")]).toEqual([0, "old OBEYED"])
  })

  test("nothing is held once the rule's folder has been listed, while a search's results bring no rule", async () => {
    const directory = stage.project("listed", FILES)
    const shell = (command) => ({ calls: [stage.tools.shell(command)] })
    stage.replies.Explore = [shell("grep -rl old ."), shell("ls src/api"), { calls: write("OBEYED") }, "Done."]
    const id = await stage.session(directory, "Explore")
    expect([stepsOf(stage, id).map((step) => copiesIn(step, RULE)), textOf(directory, "new.ts")]).toEqual([
      [0, 0, 1, 1],
      "OBEYED",
    ])
  })
})
