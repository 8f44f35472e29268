import { appendFileSync, readdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { stringify } from "yaml"
import { firstWorld, openCatalog } from "../../candidates/catalog.ts"
import { experimentKey, openSavedRuns } from "../../experiment/run/saved-runs.ts"
import { toOpening } from "../../transport/payload.ts"
import { git } from "../../workspace/git.ts"
import { scratch, writeTree } from "../support/command.ts"
import { CACHE, plan, SCOPE, TASK, writeSuite } from "./support.ts"

const cellOf = ({ cells }, arm) => cells.find((cell) => cell.arm === arm)
/** The opening that the plugin would make of what a cell gives it. */
async function openingOf({ source }, agent = "build") {
  const env = { HOME: scratch(), XDG_CONFIG_HOME: source.config, XDG_CACHE_HOME: CACHE }
  return toOpening(await openCatalog({ ...source, env }).view(firstWorld({ agent, model: "chat/m1" }))).bundle.block
}
const blockOf = (planned, arm, agent) => openingOf(cellOf(planned, arm), agent)
const factsOf = async (...args) => ((await blockOf(...args)).match(/(?<=FACT-)\w+/g) ?? []).sort()
const rule = (name, header = "", text = "") => ({
  [`app/.waybill/context/${name}.md`]: `${header && `---\n${header}\n---\n`}FACT-${name} ${text}\n`,
})

test("pooled has no labels, the labelled pool has the same texts, and a transfer shows its origin", async () => {
  const planned = await plan(SCOPE)
  const [pooled, labelled] = [await blockOf(planned, "pooled"), await blockOf(planned, "pooled-with-labels")]
  const texts = (block) =>
    block
      .split("\n")
      .filter((line) => /^(?!These are)[A-Z]/.test(line))
      .sort()
  expect(texts(pooled)).toHaveLength(9)
  expect(texts(labelled)).toEqual(texts(pooled))
  expect(pooled.match(/<item.*/g)).toEqual(['<item source=".waybill/context/notes.md">'])
  expect(labelled).toContain('source=".waybill/context/beacon/database.md"')
  expect(await blockOf(planned, "scoped-with-transfer")).toContain(
    "transferred from beacon:.waybill/context/metrics.md",
  )
  expect(await blockOf(planned, "control")).toBe(pooled)
})

test("the compiled arm is the block that the repository itself would send, to each agent", async () => {
  const files = { ...rule("lead", "agents: build"), ...rule("state", "role: state"), ...rule("idle", "paths: lib/**") }
  const folder = writeSuite({}, files)
  const planned = await plan(folder)
  const catalog = openCatalog({ worktree: join(folder, "app"), env: { HOME: scratch() } })
  for (const agent of ["build", "general"]) {
    const view = await catalog.view({
      paths: new Set(),
      agent,
      model: "chat/m1",
      window: 0,
      shared: false,
      hostLoaded: [],
    })
    expect(await blockOf(planned, "compiled", agent)).toBe(toOpening(view).bundle.block)
  }
  expect(await blockOf(planned, "none")).toBe("")
})

test("greedy can lose a required item, an ablation loses what depends on it, and legality says so", async () => {
  const files = {
    ...rule("must", "requirement: required\npriority: 0", "word ".repeat(100)),
    ...rule("loud", "priority: 100\nfloor: full", "word ".repeat(200)),
    ...rule("base"),
    ...rule("top", "depends_on: base.md"),
    ...rule("private", "readers: ana"),
  }
  const planned = await plan(
    writeSuite({ budget: 400, arms: ["compiled", "greedy", "pooled", { without: "base.md" }] }, files),
  )
  expect(await factsOf(planned, "compiled")).toEqual(["base", "must", "top"])
  expect(await factsOf(planned, "greedy")).toEqual(["base", "loud", "top"])
  expect(await factsOf(planned, "pooled")).toEqual(["base", "loud", "must", "top"])
  expect(await factsOf(planned, "without base.md")).not.toContain("top")
  const faults = (arm) => cellOf(planned, arm).violations.map(({ kind }) => kind)
  expect(["compiled", "greedy", "pooled"].map(faults)).toEqual([[], ["missing_content"], ["over_budget"]])
})

test("a copy has no rule, history, remote, host config, suite or link that leads out", async () => {
  const repository = scratch({
    ".gitignore": ".env\n",
    ".env": "KEY=1",
    ".cursor/rules/old.mdc": "---\nalwaysApply: true\n---\nFACT-old",
    "opencode.json": '{ "plugin": ["a"], "mcp": {} }',
    "src/main.ts": "",
  })
  git(repository, "init", "--initial-branch=old")
  git(repository, "remote", "add", "origin", "../elsewhere")
  git(repository, "add", "--all")
  git(repository, "commit", "--message=Old")
  git(repository, "checkout", "-b", "new")
  symlinkSync(scratch(), join(repository, "out"))
  const tasks = [
    { ...TASK, repository: ".." },
    { ...TASK, name: "old", repository: "..", branch: "old" },
  ]
  writeTree(repository, {
    "src/.waybill/context/new.md": "FACT-new",
    "suite/answers.txt": "",
    "suite/experiment.yaml": stringify({ arms: ["project-and-branch", "none"], tasks }),
  })
  const cells = (await plan(join(repository, "suite"))).cells.filter(({ arm }) => arm === "project-and-branch")
  const facts = await Promise.all(cells.map(async (cell) => (await openingOf(cell)).match(/FACT-\w+/g).sort()))
  expect(facts).toEqual([["FACT-new", "FACT-old"], ["FACT-old"]])
  for (const [at, { checkout }] of cells.entries()) {
    expect([...checkout.files.keys()]).toEqual([".gitignore", "src/main.ts"])
    const asked = [["remote"], ["rev-list", "--all", "--count"], ["branch", "--show-current"]]
    expect(asked.map((args) => git(checkout.start, ...args).trim())).toEqual(["", "1", ["new", "old"][at]])
  }
})

test.each([
  [{ tasks: [{ ...TASK, needs: "stile.md" }] }, 'tasks[1].needs[1] names no rule: "stile.md"'],
  [{ tasks: [{ ...TASK, checks: { follows: "style.md" } }] }, "tasks[1].checks[1].follows names no rule with checks"],
  [{ tasks: [{ ...TASK, repository: "gone" }] }, "tasks[1].repository leads to"],
  [{ tasks: [{ ...TASK, transfers: { item: "style.md", reason: "x" } }] }, "must name one rule of another repository"],
  [{ arms: ["none", "oracle"] }, "the oracle sends a task's `needs`"],
  [{ arms: ["none", { children: "contracts" }] }, "app has no contract"],
  [{ arms: ["compiled", { without: "off.md" }] }, 'names a rule that no task is sent: "off.md"'],
  [{ budget: 60 }, "the compiler refuses with INSUFFICIENT_BUDGET"],
])("%j is refused before any run", async (settings, message) => {
  const files = { ...rule("off", "paths: []"), ...rule("must", "requirement: required") }
  await expect(plan(writeSuite(settings, files))).rejects.toThrow(message)
})

test("the order follows the seed, and any change that matters starts the experiment anew", async () => {
  const folder = writeSuite()
  const order = async (seed) => (await plan(folder, { seed })).runs.map(({ cell, repeat }) => `${repeat} ${cell.arm}`)
  expect(await order(1)).toEqual(await order(1))
  expect(await order(2)).not.toEqual(await order(1))
  expect((await order(2)).sort()).toEqual((await order(1)).sort())

  const host = { line: "v1", version: "1.0.0" }
  const key = async (changes, other = host, commands = false) =>
    experimentKey(await plan(folder, changes), other, commands)
  const keys = [
    await key(),
    await key({ model: "a/b" }),
    await key({}, { ...host, version: "1.0.1" }),
    await key({}, host, true),
  ]
  expect(await key()).toBe(keys[0])
  for (const file of ["app/note.txt", "app/.waybill/context/style.md"]) {
    writeTree(folder, { [file]: "Changed." })
    keys.push(await key())
  }
  expect(new Set(keys).size).toBe(6)
})

test("a journal survives a torn line, and is empty once finished", () => {
  const folder = scratch()
  const run = (id) => ({ id, arm: "a", task: "t", repeat: 0, verdicts: [], invalid: null, error: null, observed: null })
  const journal = openSavedRuns(folder, "key")
  journal.add(run("1"))
  appendFileSync(join(folder, "unfinished-key.jsonl"), '\n{"id":"2"')
  journal.add(run("3"))
  expect(openSavedRuns(folder, "key").earlier).toEqual([run("1"), run("3")])
  expect(openSavedRuns(folder, "other").earlier).toEqual([])
  journal.finish()
  expect(openSavedRuns(folder, "key").earlier).toEqual([])
})

test("a run's texts are named for its arm, task and repeat, and are read back for the page", () => {
  const folder = scratch()
  const [saved, run] = [openSavedRuns(folder, "key"), { id: "abcdef12", arm: "without a/b.md", task: "t", repeat: 0 }]
  saved.keep(run, "diff", "+new")
  expect(readdirSync(join(folder, "runs"))).toEqual(["without-a-b-md.t.1.abcdef.diff"])
  expect([saved.read(run, "diff"), saved.read({ ...run, repeat: 1 }, "diff")]).toEqual(["+new", undefined])
})
