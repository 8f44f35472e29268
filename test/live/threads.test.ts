import { join } from "node:path"
import { countTokens } from "gpt-tokenizer/encoding/o200k_base"
import { describe, expect, test } from "vitest"
import { describeIsolation } from "../../cli/audit/isolation.ts"
import { root, writeTree } from "../support/command.ts"
import { prefixBreaks } from "../support/late-rules.ts"
import { blocksIn, LINES, RULE, useStage, WAYBILL } from "../support/stage.ts"

const NAMES = ["api", "web", "docs"]
const codeOf = (name) => Array.from({ length: 150 }, (_, n) => `export const ${name}${n} = measure(width, ${n})\n`)
const FILES = Object.fromEntries(NAMES.map((name) => [`${name}.txt`, `BODY-${name}\n${codeOf(name).join("")}`]))

const historyOf = ({ messages }) => JSON.stringify(messages)
/** The threads whose prompts, results or replies a request's history holds. */
const threadsIn = (request) => [...new Set(historyOf(request).match(/(?<=(?:ASK|BODY|SAID)-)[a-z]+/g))].sort()
const ledgersIn = ({ system, messages }) =>
  [...system, ...messages.map(({ text }) => text)].join().match(/<item source="thread:.*?<\/item>/gs) ?? []

describe.each(LINES)("on %s", (line) => {
  const config = {
    provider: {
      chat: {
        models: { tight: { limit: { context: 100_000, input: 68_000, output: 4000 } } },
        whitelist: ["m1", "m2", "tight"],
      },
    },
  }
  const stage = useStage(line, { commands: true, config, plugins: [WAYBILL, join(root, "test/threads/leaker")] })
  const steps = (id) => stage.requestsOf(id).filter(({ purpose }) => purpose === "step")

  /** The setting is read when OpenCode opens a project. */
  function project(name, settings) {
    writeTree(stage.env.XDG_CONFIG_HOME, { "waybill/config.json": JSON.stringify(settings) })
    return stage.project(name, { ...RULE, ...FILES })
  }

  /** Three threads and then a return to each, with a tool loop in every turn. Gives each turn's requests. */
  async function alternate(id, say) {
    const turns = []
    for (const [at, name] of [...NAMES, ...NAMES].entries()) {
      const prompt = `Please go on with ASK-${name}, in turn ${at}.`
      const note = { name: "waybill_note", input: { kind: "decision", text: `Keep ${name} small.` } }
      const calls =
        at < 3
          ? [stage.tools.read(`${name}.txt`), stage.tools.shell(`wc -l ${name}.txt`), note]
          : [stage.tools.read("note.txt")]
      stage.replies[prompt] = [{ calls }, `That is done for SAID-${name}.`]
      const before = steps(id).length
      expect((await say(name, prompt)).error).toBeUndefined()
      turns.push(steps(id).slice(before))
    }
    return turns
  }
  const switching = (id) => (name, prompt) => stage.server.command(id, "thread", `${name} ${prompt}`)
  const open = (directory, choices = {}) => stage.server.createSession(directory, { title: "Test", ...choices })

  let manual
  let threaded

  test("three alternating threads send at least 43% fewer history tokens at the return points, and none with threads off", async () => {
    const off = await open(project("off", {}))
    const whole = await alternate(off, (_, prompt) => stage.server.prompt(off, prompt))
    for (const [at, request] of steps(off).entries()) {
      const before = steps(off)[at - 1]?.messages ?? []
      expect([request.messages.slice(0, before.length), ledgersIn(request)]).toEqual([before, []])
      expect(request.tools).not.toContain("waybill_recall")
    }

    manual = project("manual", { threads: "manual" })
    threaded = await open(manual)
    const turns = await alternate(threaded, switching(threaded))
    for (const [at, [first, second]] of turns.entries()) {
      expect([first, second].map(threadsIn)).toEqual(Array(2).fill([NAMES[at % 3]]))
      expect([second.system, second.body.tools]).toEqual([first.system, first.body.tools])
      if (at < 3) continue
      expect(prefixBreaks([turns[at - 3][1], first])).toEqual([])
      expect(historyOf(first)).toContain(`SAID-${NAMES[at % 3]}`)
      const [sent, unthreaded] = [historyOf(first), historyOf(whole[at][0])].map((text) => countTokens(text))
      expect(sent / unthreaded).toBeLessThan(0.57)
    }
    expect(ledgersIn(turns[3][0])[0]).toMatch(
      /"web".*Files: "web.txt"\nCommands: "wc -l web.txt"\nDecisions: "Keep web small."/s,
    )
    expect((await stage.server.history(threaded)).filter(({ text }) => /ASK-|SAID-/.test(text))).toHaveLength(12)

    const audit = await stage.audit(manual, threaded)
    expect([audit.verdict, audit.threads.calls, audit.threads.proven]).toEqual(["pass", 10, 10])
    expect(audit.calls.map(({ threads }) => threads.absent)).toEqual([0, 0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4])
    const measured = turns
      .flat()
      .reduce((sum, each, at) => sum + countTokens(historyOf(whole.flat()[at])) - countTokens(historyOf(each)), 0)
    expect(audit.threads.raw / measured).toBeGreaterThan(0.6)
    expect(audit.threads.raw / measured).toBeLessThan(1.1)
    expect(audit.threads.net).toBeLessThan(audit.threads.raw)
    expect(describeIsolation(audit)).toMatch(/proven absent from 10 of 10.*raw.*after cache misses/s)
    expect(JSON.stringify([audit.calls, audit.threads])).not.toMatch(/api|web|ASK|waybill-sandbox/)
  })

  test("threads outlast a restart and a fork, and can be recalled, also after a compaction", async () => {
    await stage.server.command(threaded, "thread", "WEB")
    await stage.server.stop()
    await stage.start()
    const recall = (thread) => ({ calls: [{ name: "waybill_recall", input: { thread } }] })
    stage.replies.Recall = [recall("api"), "Seen.", recall("docs"), "Seen."]
    const fork = await stage.server.fork(threaded)
    await stage.server.command(fork, "thread", "docs Hello")
    expect(threadsIn(steps(fork)[0])).toEqual(["docs"])

    await stage.server.prompt(threaded, "Recall")
    expect(prefixBreaks([steps(threaded)[9], steps(threaded).at(-2)])).toEqual([])
    expect(steps(threaded).slice(-2).map(threadsIn)).toEqual([["web"], ["api", "web"]])
    await stage.server.compact(threaded)
    expect(threadsIn(stage.requestsOf(threaded).at(-1))).toEqual(NAMES.toSorted())
    await stage.server.prompt(threaded, "Recall")
    expect(steps(threaded).at(-1).messages.at(-1).text).toMatch(/ASK-docs, in turn 2.*BODY-docs.*SAID-docs.*in turn 5/s)
    expect(ledgersIn(steps(threaded).at(-1)).join()).toMatch(/api.txt.*docs.txt/s)
    expect((await stage.audit(manual, threaded)).verdict).toBe("pass")
  })

  test.each(["anthropic/m1", "responses/m1", "google/m1", "bedrock/m1", "openai/m1"])(
    "each request is valid for %s",
    async (model) => {
      const id = await open(manual, { model })
      for (const name of ["api", "web", "api"]) {
        stage.replies[`Short ASK-${name}`] = Array(2)
          .fill([{ calls: [stage.tools.read("note.txt")] }, "Done."])
          .flat()
        await switching(id)(name, `Short ASK-${name}`)
      }
      expect(steps(id).map((each) => [each.status, ...threadsIn(each)].join())).toEqual(
        ["api", "api", "web", "web", "api", "api"].map((name) => `200,${name}`),
      )
      // V1 gives a plugin no sight of a WebSocket.
      const expected = line === "v1" && model === "openai/m1" ? ["unproven", 0] : ["pass", 4]
      await expect
        .poll(() => stage.audit(manual, id).then(({ verdict, threads }) => [verdict, threads.proven]))
        .toEqual(expected)
    },
  )

  test("after a switch is undone, the thread is that of the last prompt that survives", async () => {
    const id = await open(manual)
    await switching(id)("api", "Begin ASK-api.")
    await switching(id)("web", "Begin ASK-web.")
    await stage.server.undo(id)
    await stage.server.prompt(id, "Go on")
    expect([threadsIn(steps(id)[2]), ledgersIn(steps(id)[2]), prefixBreaks([steps(id)[0], steps(id)[2]])]).toEqual([
      ["api"],
      [],
      [],
    ])
  })

  test("a message for another thread waits for the running task, and a plain one steers it", async () => {
    const id = await open(manual)
    let typed
    const typing = (type, isTaken) => async () => {
      typed = type()
      await expect.poll(() => JSON.stringify(stage.server.events), { timeout: 20_000 }).toMatch(isTaken)
      return { calls: [stage.tools.read("api.txt")] }
    }
    stage.replies["Loop ASK-api"] = [
      typing(() => switching(id)("web", "Queued ASK-web."), /Queued ASK-web|running task has finished/),
      "Finished SAID-api.",
    ]
    await switching(id)("api", "Loop ASK-api")
    await typed
    await expect.poll(() => steps(id).map(threadsIn)).toEqual([["api"], ["api"], ["web"]])
    expect(steps(id)[1].messages.at(-1).text).toContain("BODY-api")

    stage.replies["Again ASK-web"] = [typing(() => stage.server.prompt(id, "Faster"), /Faster/)]
    await stage.server.prompt(id, "Again ASK-web")
    await typed
    expect(historyOf(steps(id).at(-1))).toMatch(/Again ASK-web.*BODY-api.*Faster/s)
  })

  test("no request outgrows the model's input limit, with its system text and tools", async () => {
    const id = await open(manual, { model: "chat/tight" })
    const sizeOf = ({ raw }) => Math.ceil(raw.length / 4)
    stage.replies.Grow = Array(20).fill((request) => ({ text: "ok", usage: { input: sizeOf(request) } }))
    for (let turn = 0; turn < 14; turn++) await switching(id)(NAMES[turn % 3], `Grow ${"word ".repeat(4800)}`)
    const requests = stage.requestsOf(id)
    const largest = Math.max(...requests.map(sizeOf))
    expect(largest).toBeGreaterThan(0.7 * 68_000)
    expect(largest).toBeLessThan(68_000)
  })

  test("the user is told when a name begins a new thread", async () => {
    const id = await open(manual)
    await switching(id)("web", "One")
    await switching(id)("wbe", "Two")
    await expect.poll(() => JSON.stringify(stage.server.events)).toMatch(/new thread, wbe, .*others: web/)
  })

  test("the host's reminder of plan mode goes with whichever thread is active", async () => {
    const id = await open(manual)
    await switching(id)("api", "Begin ASK-api.")
    await stage.server.command(id, "thread", "web")
    await stage.server.prompt(id, "Plan ASK-web.", { agent: "plan" })
    expect([threadsIn(steps(id).at(-1)), historyOf(steps(id).at(-1))]).toEqual([
      ["web"],
      expect.stringMatching(/plan mode/i),
    ])
  })

  test("a turn that another plugin puts back keeps the call from passing", async () => {
    const id = await open(manual)
    await switching(id)("api", "The first thread asks for ASK-api.")
    await switching(id)("web", "The second says leak:now.")
    expect(threadsIn(steps(id)[1])).toEqual(["api"])
    await expect.poll(() => stage.verdicts(manual, id)).toEqual(["delivered", "misrouted"])
  })

  test("the router places each turn, and the whole history goes when it is unsure, fails or is slow", async () => {
    const directory = project("auto", { threads: "auto", router_model: "chat/m2" })
    const answer = (thread, sure = true) => `\`\`\`json\n${JSON.stringify({ thread, sure })}\n\`\`\``
    const routes = [answer("api"), answer("web"), answer("API"), answer("web", false), { status: 400 }, { hang: true }]
    stage.replies["Say which thread the new message belongs to"] = Array(routes.length).fill(() => routes.shift())
    const id = await open(directory)
    const start = stage.provider.requests.length
    for (const name of ["api", "web", "api", "x", "y", "z"])
      await stage.server.prompt(id, `Now for ASK-${name}, please.`)
    expect(steps(id).map((each) => threadsIn(each).join(" "))).toEqual([
      "api",
      "web",
      "api",
      "api web x",
      "api web x y",
      "api web x y z",
    ])
    const asked = stage.provider.requests.slice(start).filter(({ session }) => session !== id)
    expect(asked.map((each) => [each.model, blocksIn(each), each.tools])).toEqual(Array(6).fill(["m2", 0, []]))

    await expect.poll(async () => (await stage.audit(directory, id)).verdict).toBe("pass")
    const audit = await stage.audit(directory, undefined, { recordsOnly: false })
    expect((await stage.audit(directory, id, { expect: "Use tabs" })).verdict).toBe("pass")
    expect([audit.verdict, audit.sessions]).toEqual(["pass", [id]])
    expect(audit.calls.map(({ session, purpose }) => [session, purpose])).toEqual(
      Array(6)
        .fill([
          [id, "router"],
          [id, "step"],
        ])
        .flat(),
    )
    expect(audit.threads.routers.map(({ outcome }) => outcome)).toEqual([
      "routed",
      "routed",
      "routed",
      "unsure",
      "failed",
      "slow",
    ])
  })
})
