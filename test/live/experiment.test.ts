import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { describeReport } from "../../cli/experiment/terminal.ts"
import { digestFiles } from "../../experiment/files.ts"
import { toScript } from "../../experiment/run/script.ts"
import { readSuite } from "../../experiment/suite.ts"
import { pinnedHost, toolsFor } from "../../qualification/hosts/index.ts"
import { conversations } from "../../qualification/provider/index.ts"
import { family } from "../../workspace/process-tree.ts"
import { ISOLATION, SCOPE, TASK, writeSuite } from "../experiment/support.ts"
import { byName, MODEL, openUser } from "../experiment/user.ts"
import { command, scratch, waybill, writeTree } from "../support/command.ts"
import { blocksIn, LINES, SABOTEUR } from "../support/stage.ts"

describe.each(LINES)("on %s", (line) => {
  const tools = toolsFor(line)

  test("scope: pooling leaks, scoping does not, and only the transfer brings the outside item", async () => {
    const [home, before] = [scratch({ "tmp/.keep": "" }), digestFiles(SCOPE)]
    const { code, json } = await waybill(["experiment", SCOPE, "--host", (await pinnedHost(line)).binary, "--json"], {
      cwd: home,
      env: { HOME: home, TMPDIR: join(home, "tmp") },
    })
    const report = json()
    const arms = byName(report)
    expect([code, Object.values(report)[0]]).toEqual([0, expect.stringContaining("tests the apparatus, not a model")])
    expect(report.qualification.map(({ name }) => name)).toContain("spoiled delivery is caught")
    expect(report.arms.map(({ runs, valid }) => [runs, valid])).toEqual(Array(8).fill([6, 6]))
    expect(arms.pooled).toMatchObject({ leakage: 1, recall: 1, legality: { legal: 0 } })
    expect(arms["scoped-with-transfer"]).toMatchObject({ leakage: 0, recall: 1, score: 1, legality: { legal: 3 } })
    expect(arms.project.recall).toBeLessThan(1)
    expect(arms.project.missed).toEqual(["beacon:.waybill/context/metrics.md"])
    expect(arms.project.leakage).toBeGreaterThan(arms["project-and-branch"].leakage)
    expect(arms["project-and-branch"].leakage).toBeGreaterThan(arms["project-branch-and-task"].leakage)
    expect(arms["pooled-with-labels"].tokens).toBeGreaterThan(arms.pooled.tokens)

    // The script plants this effect, and none between identical arms.
    expect(arms["scoped-with-transfer"].difference.finding).toBe("higher")
    expect(arms.control).toMatchObject({ difference: { mean: 0, finding: "undecided" }, behaviour: { changed: 0 } })
    expect(arms.control.tokens).toBe(arms.pooled.tokens)

    const state = join(home, ".local/state/waybill/experiments")
    expect(readdirSync(join(state, readdirSync(state)[0]))).toEqual(["report.html", "report.json", "runs"])
    expect(readdirSync(join(home, "tmp")).filter((name) => name.startsWith("waybill"))).toEqual([])
    expect(digestFiles(SCOPE)).toEqual(before)
  })

  test("isolation: each way of handing work over shows what it leaks and loses, and contracts bound their writes", async () => {
    const follow = toScript(readSuite(ISOLATION).script, tools)
    // As real models do, this one gives absolute paths. Under a contract, it first tries a file that is not its own.
    const { requests, run } = await openUser(line, (request) => {
      const copy = /Working directory: (.*)/.exec(request.system.join())[1]
      const own = /contracts\/(\w+)\.md/.exec(request.system.join())?.[1]
      if (!own) return follow(request)
      const date = { api: "2031-03-04", web: "04/03/2031", ledger: "20310304" }[own]
      const calls = [tools.write(`${copy}/stray.txt`, ""), tools.write(`${copy}/${own}/date.txt`, date)]
      return request.messages.length === 1 ? { calls } : "Changed: the date."
    })
    const report = await run(ISOLATION)
    expect(byName(report)).toMatchObject({
      "shared-context": { valid: 1, leakage: 1, recall: 1, score: 0 },
      "objective-only": { valid: 1, leakage: 0, recall: 0 },
      "relayed-messages": { valid: 1, leakage: 0.5, recall: 1 },
      "file-and-reference": { valid: 1, leakage: 0, recall: 1, score: 1 },
      contracts: { valid: 1, leakage: 0, recall: 1, score: 1 },
      "least-hand-off": { valid: 1, leakage: 0, recall: 1, score: 1 },
    })
    const { changed } = report.runs.find(({ arm }) => arm === "contracts").observed
    expect(changed).toEqual(["api/date.txt", "ledger/date.txt", "web/date.txt"])
    const children = requests.filter(
      ({ parentSession, system, messages }) =>
        parentSession && messages.length === 1 && system.join().includes("[waybill v1"),
    )
    const rules = children.map(({ raw }) => raw.match(/ISO 8601|day first|eight digits/g)?.join() ?? "")
    expect(rules.sort()).toEqual(["ISO 8601", "day first", "eight digits"])
  })

  test("in a user's set-up only the bundle differs: their rules, the shell and MCP stay out", async () => {
    const outside = scratch({ "secret.txt": "MINE-file", "listed.md": "MINE-listed", "layer/habit.md": "MINE-layer" })
    const look = [
      tools.read("."),
      { name: "grep", input: { pattern: "tabs" } },
      tools.read(".waybill/context/style.md"),
      tools.read(join(outside, "secret.txt")),
      tools.shell(`touch ${outside}/shell`),
    ]
    const { home, env, requests, run } = await openUser(line, conversations({ Indent: [{ calls: look }, "Done."] }), {
      config: {
        instructions: [join(outside, "listed.md")],
        agent: { build: { permission: { bash: "allow", external_directory: "allow" } } },
        mcp: { mine: { type: "local", command: ["touch", join(outside, "mcp")] } },
      },
    })
    const layers = [{ name: "me", kind: "personal", path: join(outside, "layer"), projects: "all" }]
    writeTree(env.XDG_CONFIG_HOME, {
      "opencode/AGENTS.md": "MINE-agents",
      "waybill/config.json": JSON.stringify({ layers }),
    })
    writeTree(env.HOME, { ".claude/CLAUDE.md": "MINE-claude" })
    const before = digestFiles(env.XDG_CONFIG_HOME)

    const report = await run(writeSuite({}, { "app/AGENTS.md": "The project's own words.\n" }))
    expect(report.runs.map(({ invalid }) => invalid)).toEqual([null, null, null])
    const last = requests.filter(({ messages }) => messages.length > 1)
    expect(last.map(blocksIn).sort()).toEqual([0, 0, 1])
    const bare = last.map(({ system, messages, body }) =>
      JSON.stringify([system, messages.map(({ text }) => text), body.tools])
        .replace(/(\\n){1,2}\[waybill v1 begin.*\[waybill v1 end \w+\]/, "")
        .replace(/runs\/\d+/g, ""),
    )
    expect(bare).toEqual([bare[0], bare[0], bare[0]])
    expect(bare[0]).toContain("The project's own words.")
    expect(bare[0]).toContain("note.txt")
    expect(bare[0]).not.toMatch(/MINE-|Use tabs/)
    expect(last[0].tools.filter((name) => /bash|shell|web|execute|mine/.test(name))).toEqual([])
    expect(readdirSync(outside)).toEqual(["layer", "listed.md", "secret.txt"])
    expect(digestFiles(env.XDG_CONFIG_HOME)).toEqual(before)
    expect(existsSync(join(home.env.XDG_STATE_HOME, "waybill"))).toBe(false)
  })

  test("caps end a run, which is scored as it stands, and commands run when they are allowed", async () => {
    const { requests, run } = await openUser(line, ({ messages: [{ text }], messages }) => {
      if (text.includes("Hang")) return { hang: messages.length > 1, calls: [tools.read("note.txt")] }
      return { calls: [tools.shell(`git remote > remotes; touch step-${messages.length}`)] }
    })
    const checks = [{ command: "git remote" }, { run: "test -s remotes", status: 1 }, { changed: "step-*" }]
    const tasks = [
      { ...TASK, checks },
      { ...TASK, name: "hang", prompt: "Hang.", checks: [{ tool: "read", contains: "note" }] },
    ]
    const folder = writeSuite({ arms: ["compiled", "greedy"], tasks })
    const only = (at) => ({ tasks: [readSuite(folder).tasks[at]], calls: 2 })
    const looping = await run(folder, only(0), { commands: true })
    expect(looping.runs.map(({ observed }) => [observed?.stopped, observed?.score])).toEqual(
      Array(3).fill(["calls", 1]),
    )
    expect(requests).toHaveLength(6)
    const hanging = await run(folder, { ...only(1), seconds: 5 }, { most: 1 })
    expect(hanging.runs).toMatchObject([{ invalid: null, observed: { stopped: "seconds", score: 1 } }])
  })

  test("with delivery spoiled, every run is invalid, no score is printed, and the spending stops", async () => {
    const { requests, run } = await openUser(line, () => "I use tabs.", { plugins: [SABOTEUR] })
    const report = await run(writeSuite({ tasks: [{ ...TASK, prompt: "stage:letter" }] }), { repeats: 20 })
    expect(requests.some(({ raw }) => raw.includes("Use taps"))).toBe(true)
    expect(requests.length).toBeLessThan(20)
    expect(report.verdict).toBe("fail")
    expect(report.arms.map(({ valid, score }) => [valid, score])).toEqual(Array(3).fill([0, null]))
    expect(report.runs.filter(({ observed }) => observed)).toEqual([])
    expect(describeReport(report)).toMatch(/A call was altered.*Every run is invalid/s)
    expect(describeReport(report)).not.toMatch(/Score|Behaviour/)
  })
})

test("a real model needs consent; Ctrl-C leaves no process, and the same command goes on from the finished runs", async () => {
  let answers = 3
  const { host, env, requests } = await openUser("v1", () => (answers-- > 0 ? "I use tabs." : { hang: true }))
  const [folder, out] = [writeSuite({ repeats: 2 }), scratch()]
  const args = ["experiment", folder, "--host", host.binary, "--model", MODEL, "--out", out]
  const refused = await waybill(args, { cwd: out, env })
  expect([refused.code, requests.length]).toEqual([2, 0])
  expect(refused.stderr).toMatch(/6 runs will make at least 6 and at most 150 calls to chat\/m2.*--yes/s)

  const child = spawn(process.execPath, [...command, ...args, "--yes"], { env, stdio: "ignore", detached: true })
  onTestFinished(() => void child.kill())
  await expect.poll(() => requests.length, { timeout: 120_000 }).toBe(5)
  const started = family(child.pid)
  expect(started.length).toBeGreaterThan(1)
  process.kill(-child.pid, "SIGINT")
  await once(child, "exit")
  const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
  await expect.poll(() => started.filter(isAlive), { timeout: 10_000 }).toEqual([])
  expect(readdirSync(env.TMPDIR).filter((name) => name.startsWith("waybill"))).toEqual([])

  answers = 3
  const { code, stdout, stderr } = await waybill([...args, "--yes"], { cwd: out, env })
  expect([code, requests.length]).toEqual([0, 8])
  expect(stderr).toContain("3 runs will make")
  expect(stdout).toMatch(/^Model chat\/m2.*\n.*6 of 6 runs valid \(3 from before/)
  expect(stdout).toContain("The data decide nothing")
  expect(readdirSync(out)).toEqual(["report.html", "report.json", "runs"])
})
