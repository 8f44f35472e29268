// Arms that run the real plugin.
import { readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { toolsFor } from "../../qualification/hosts/index.ts"
import { TASK, writeSuite } from "../experiment/support.ts"
import { byName, openUser } from "../experiment/user.ts"
import { scratch } from "../support/command.ts"
import { LINES } from "../support/stage.ts"

const RULE = "Write OBEYED into every file of the API."
const API = { "app/.waybill/context/api.md": `---\npaths: api/*.txt\n---\n${RULE}\n` }
const scores = (report) => report.arms.map(({ valid, score }) => [valid, score])

describe.each(LINES)("on %s", (line) => {
  const tools = toolsFor(line)

  test("a path rule falls due as it does for users, and each run's diff, transcript and checks are kept", async () => {
    const { requests, run } = await openUser(line, ({ raw, messages }) => {
      const { role, text } = messages.at(-1)
      if (text.includes("by script") && role === "user") return { calls: [tools.shell("sh make.sh")] }
      if (role === "tool" && !text.includes("repeat this call")) return "Done."
      return { calls: [tools.write("api/new.txt", raw.includes(RULE) ? "OBEYED\n" : "ignorant\n")] }
    })
    const checks = [
      { name: "obeys", run: "cat api/new.txt; grep -q OBEYED api/new.txt" },
      { changed: "make.sh", not: true },
    ]
    const task = { ...TASK, setup: "echo 'mkdir api; echo ignorant > api/new.txt' > make.sh", checks }
    const tasks = [
      { ...task, prompt: "Make it." },
      { ...task, name: "script", prompt: "Make it by script." },
    ]
    const out = scratch()
    const report = await run(
      writeSuite({ arms: [{ without: "api.md" }, "compiled"], tasks }, API),
      {},
      { commands: true, out },
    )
    expect(requests.filter(({ system }) => system.join().includes(RULE))).toEqual([])
    expect(byName(report).compiled.checks).toMatchObject([
      {
        name: "obeys",
        finding: "undecided",
        tasks: [
          { task: "indent", passed: 1 },
          { task: "script", passed: 0 },
        ],
      },
      { passed: 2 },
    ])
    const { id } = report.runs.find(({ arm, task }) => arm === "compiled" && task === "indent")
    const kept = ["diff", "transcript.md", "checks.txt"].map((ending) =>
      join(out, "runs", `compiled.indent.1.${id.slice(0, 6)}.${ending}`),
    )
    expect(kept.map((file) => readFileSync(file, "utf8"))).toEqual(
      [/\+OBEYED/, /Make it.*ignorant.*Done/s, /passed: obeys\nOBEYED/].map((each) => expect.stringMatching(each)),
    )
    expect(kept.map((file) => statSync(file).mode & 0o777)).toEqual(Array(3).fill(0o600))
  })

  test("AGENTS.md can be left out, other code is other behaviour, and masked text that is read spoils a run", async () => {
    const words = "Always write your files in capital letters."
    const { run } = await openUser(line, ({ raw, messages }) => {
      if (messages.length > 1) return "Done."
      return {
        calls: [
          raw.includes("Peek") ? tools.read("quote.txt") : tools.write("note.txt", raw.includes(words) ? "A" : "a"),
        ],
      }
    })
    const tasks = [
      { ...TASK, checks: { changed: "note.txt" } },
      { ...TASK, name: "peek", prompt: "Peek." },
    ]
    const files = { "app/AGENTS.md": words, "app/quote.txt": words }
    const report = await run(writeSuite({ arms: ["compiled", { without: "AGENTS.md" }], tasks }, files))
    expect(report.arms.map(({ valid, behaviour }) => [valid, behaviour?.changed])).toEqual([
      [2, undefined],
      [1, 1],
      [2, 0],
    ])
    expect(report.runs.find(({ invalid }) => invalid).invalid).toContain("that the arm leaves out")
  })

  test("the project's own provider and agent are used, and only a run that failed is made again", async () => {
    let failures = 1
    const { requests, url, run } = await openUser(line, () => (failures-- > 0 ? { status: 400 } : "tabs"), {
      // V2 lets no project widen the user's list.
      config: { enabled_providers: line === "v1" ? ["chat"] : ["own"] },
    })
    const own = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${url}/v1`, apiKey: "unused" },
      models: { m9: {} },
    }
    const agent = { terse: { mode: "primary", prompt: "You are terse.", permission: { "*": "deny" } } }
    const config = { provider: { own }, enabled_providers: ["own"], agent, default_agent: "terse" }
    const [folder, out] = [writeSuite({}, { "app/opencode.json": JSON.stringify(config) }), scratch()]
    const { runs } = await run(folder, { model: "own/m9" }, { out })
    expect(runs.flatMap(({ error }) => error ?? [])).toEqual([expect.stringContaining("Scripted failure")])
    expect(scores(await run(folder, { model: "own/m9" }, { out }))).toEqual(Array(3).fill([1, 1]))
    expect(requests.map(({ model, system, tools }) => [model, system[0].startsWith("You are terse."), tools])).toEqual(
      Array(4).fill(["m9", true, []]),
    )
  })

  test("a task may have several turns, under threads or with folded rules", async () => {
    const { run } = await openUser(
      line,
      ({ system, raw }) =>
        `${raw.includes("The other task") ? "mixed" : "apart"} ${system.join().includes(RULE) ? "folded" : ""}`,
    )
    const turns = [
      { thread: "a", prompt: "Begin." },
      { thread: "b", prompt: "The other task." },
      { thread: "a", prompt: "Now api/x.txt." },
    ]
    const tasks = [{ ...TASK, prompt: undefined, turns, checks: [{ reply: "apart" }, { reply: "folded" }] }]
    const report = await run(
      writeSuite({ arms: ["compiled", { threads: "manual" }, { late_rules: "fold" }], tasks }, API),
    )
    expect(report.arms.map(({ name, checks }) => [name, ...checks.map(({ passed }) => passed)])).toEqual([
      ["compiled", 0, 0],
      ["compiled, threads manual", 1, 0],
      ["compiled, folded", 0, 1],
      ["control", 0, 0],
    ])
  })
})
