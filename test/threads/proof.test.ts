import { readdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { pruneText } from "../../audit/retention.ts"
import { Observer } from "../../observer/observer.ts"
import { Injector } from "../../plugin/injector/injector.ts"
import { describeHistory } from "../../plugin/injector/planner.ts"
import { threadsFeature } from "../../plugin/injector/threads/feature.ts"
import { reconcile } from "../../reconcile/reconcile.ts"
import { worktreeFolder } from "../../records/folders.ts"
import { readSession } from "../../records/reader.ts"
import { scratch } from "../support/command.ts"
import { authorOf, BODIES } from "../support/recording.ts"

/** The real injector and observer, with the test in the host's place. Each turn is a list of `[role, text]`. */
function standIn({ format = "chat", window = 0 } = {}) {
  const [worktree, state] = [scratch(), scratch()]
  const folder = worktreeFolder(state, worktree)
  const facts = async (id) => ({ parent: id === "child" ? "ses" : undefined })
  const host = {
    directory: worktree,
    session: facts,
    notify: async () => {},
    storedIds: async () => history.map(({ id }) => id),
  }
  const log = (error) => expect.unreachable(String(error))
  const context = {
    host,
    worktree,
    rules: { worktree },
    state,
    folder,
    log,
    author: (writer) => authorOf(folder, writer),
  }
  const threads = threadsFeature(context, { threads: "manual" }, undefined)
  const injector = new Injector(context, threads)
  const observer = new Observer(context.author("observer"), { parentOf: async () => undefined })
  const identity = { purpose: "step", agent: "build", model: "mock/m1", wire: "m1" }
  const history = []

  /** Makes one call. `spoil` is given the request's system text and history, and the messages that were left out. */
  async function turn(thread, said, spoil = (system, sent, _absent) => [system, sent]) {
    threads.switch(await injector.session("ses"), thread)
    await injector.onPrompt("ses", `m${history.length}`)
    for (const [at, [role, text]] of said.entries())
      history.push({
        id: `m${history.length}`,
        kind: at === 0 ? "prompt" : undefined,
        read: () => [{ role, text }],
        ending: () => undefined,
      })
    const leftOut = await injector.onHistory("ses", history, { ...identity, window })
    const kept = history.filter(({ id }) => !leftOut.has(id))
    const plan = (session, call) => injector.planner.plan(session, call, describeHistory(session, kept, call.model))
    const call = { window, system: ["Agent."], ...identity }
    const { block, supplements = [] } = await injector.dispatch("ses", call, plan)
    const [sent, absent] = [false, true].map((wanted) =>
      history
        .filter(({ id }) => leftOut.has(id) === wanted)
        .flatMap((each) => each.read().map(({ role, text }) => [role, text])),
    )
    const { url, body } = BODIES[format](...spoil(`Agent.\n${block}`, sent, absent), "m1")
    const assembly = await observer.assembled("ses", identity, [`Agent.\n${block}`])
    assembly.sent({ url: `http://127.0.0.1${url}`, body: JSON.stringify(body), wrapped: false }).answered(200)
    return { block: [block, ...supplements.map((each) => each.block)].join(), sent }
  }
  const last = () => reconcile([readSession(folder, "ses")]).calls.at(-1)
  const runTool = async (name, session, input) =>
    injector.tools.find((tool) => tool.name === name).run(await injector.session(session), input)
  return { turn, last, folder, runTool }
}

const FILE = "export const limit = 10 // The same file, read in both threads."
const FIRST = [
  ["user", "Please rewrite the billing module's rounding."],
  ["assistant", "I will begin with the invoice totals."],
  ["tool", FILE],
]

describe.each(Object.keys(BODIES))("in the %s format", (format) => {
  test.each([
    ["nothing", "delivered", (system, sent) => [system, sent]],
    ["the whole turn", "misrouted", (system, sent, absent) => [system, [...absent, ...sent]]],
    ["one reply", "misrouted", (system, sent, absent) => [system, [absent[1], ...sent]]],
    ["a result that the active thread has too", "misrouted", (system, sent, absent) => [system, [...sent, absent[2]]]],
    [
      "a prompt, in the system text",
      "misrouted",
      (system, sent, absent) => [`${system}\nEarlier:${absent[0][1]}`, sent],
    ],
  ])("a request that gets back %s is %s", async (_, verdict, spoil) => {
    const { turn, last } = standIn({ format })
    await turn("billing", FIRST)
    await turn(
      "docs",
      [
        ["user", "Now the manual."],
        ["tool", FILE],
      ],
      spoil,
    )
    expect([last().verdict, last().threads.proven]).toEqual([verdict, verdict === "delivered"])
  })
})

test("whatever threads say, an honest call passes and one with the whole history does not", async () => {
  const text = fc.oneof(
    fc.constantFrom("ok", "continue", FILE, '"quoted" \\ text\nover lines'),
    fc.string({ unit: "grapheme", minLength: 1, maxLength: 80 }),
  )
  const said = fc
    .tuple(
      text.filter((each) => each.trim()),
      text,
      text,
    )
    .map((texts) => ["user", "assistant", "tool"].map((role, at) => [role, texts[at]]))
  const turns = fc.array(fc.tuple(fc.constantFrom("a", "b"), said), { minLength: 1, maxLength: 4 })
  const property = fc.asyncProperty(turns, said, fc.boolean(), async (earlier, latest, leaks) => {
    const { turn, last } = standIn()
    for (const each of earlier) await turn(...each)
    await turn("c", latest, (system, sent, absent) => [system, leaks ? [...absent, ...sent] : sent])
    expect(last().verdict).toBe(leaks ? "misrouted" : "delivered")
  })
  await fc.assert(property, { seed: 6, numRuns: 80 })
})

test("without the injector's texts a call proves nothing, while a pruned one keeps its proof", async () => {
  const [lost, pruned] = [standIn(), standIn()]
  for (const { turn } of [lost, pruned]) for (const thread of ["a", "b"]) await turn(thread, FIRST)
  for (const name of readdirSync(join(lost.folder, "ses")))
    if (/^injector.*text$/.test(name)) rmSync(join(lost.folder, "ses", name))
  await pruneText(pruned.folder, "ses", "pruned")
  expect([lost, pruned].map(({ last }) => [last().verdict, last().threads.proven])).toEqual([
    ["unproven", false],
    ["delivered", true],
  ])
})

test("a history that nears the window goes whole, so that the host can still compact it", async () => {
  const { turn, last } = standIn({ window: 10_000 })
  await turn("a", [
    ["user", "Read it."],
    ["tool", "word ".repeat(4000)],
  ])
  expect((await turn("b", [["user", "Next."]])).sent).toHaveLength(1)
  expect(
    (
      await turn("b", [
        ["user", "Read more."],
        ["tool", "word ".repeat(2000)],
      ])
    ).sent,
  ).toHaveLength(5)
  expect(last().threads).toMatchObject({ absent: 0, whole: "crowded" })
})

test("a thread's notes stay with it, a long one is recalled by pages, and a sub-agent recalls none", async () => {
  const { turn, runTool } = standIn()
  await turn("a", [
    ["user", "Read it."],
    ["tool", `${"word ".repeat(7000)}THE END`],
  ])
  await runTool("waybill_note", "ses", { kind: "hypothesis", text: "A GUESS" })
  expect((await turn("b", [["user", "Next."]])).block).not.toContain("A GUESS")
  const recall = (thread, session = "ses") => runTool("waybill_recall", session, { thread })
  expect(await recall("A")).toMatch(/recall "a 2".*Read it/s)
  expect(await recall("a 2")).toMatch(/THE END$/)
  expect(await recall("a", "child")).not.toContain("Read it")
  expect((await turn("a", [["user", "Back."]])).block).toContain("A GUESS")
})
