import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { writeTree } from "../support/command.ts"
import { copiesIn, stepsOf } from "../support/late-rules.ts"
import { LINES, RULE, useStage } from "../support/stage.ts"

const API = ".waybill/context/api.md"
const rule = (header, text) => `---\n${header}\n---\n${text}\n`
const FILES = {
  ...RULE,
  [API]: rule("paths: src/api/*.ts\nrequirement: required", "Validate input."),
  "db/.waybill/context/db.md": "Never drop a table.",
}
const cost = { input: 3, output: 15, cache_read: 0.3, cache_write: 3.75 }

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line, { config: { provider: { anthropic: { models: { m1: { cost } } } } } })
  const write = () => ({ calls: [stage.tools.write("src/api/new.ts", "x")] })
  const read = (path) => ({ calls: [stage.tools.read(path)] })
  const settings = (own) => writeTree(stage.env.XDG_CONFIG_HOME, { "waybill/config.json": JSON.stringify(own) })
  const said = async (...args) => (await stage.waybill(...args)).stdout

  test("one command says whether the model had a rule when it wrote a file, in an earlier session too", async () => {
    const directory = stage.project("held", FILES)
    stage.replies.Build = [read("note.txt"), write(), write(), "Done."]
    const id = await stage.session(directory, "Build")
    expect(stepsOf(stage, id).map((step) => copiesIn(step, "Validate input."))).toEqual([0, 0, 1, 1])
    expect(await said(directory, "why", "api.md")).toMatch(
      /^.*api.md in ses.*\n {2}not due in calls 1-2; held a write at 2; whole from 3\n/,
    )
    expect(await said(directory, "preview", "--session")).toContain("Validate input.")

    await stage.session(directory, "Hello")
    expect(await said(directory, "why", "api.md")).toContain("not due in call 1\n")
    expect(await said(directory, "why", "api.md", "--path", "src/api/new.ts")).toContain(
      "src/api/new.ts was written by call 3, which had this rule whole.",
    )
    const all = await stage.waybill(directory, "audit", "--all")
    expect([all.code, all.stdout]).toEqual([
      0,
      expect.stringMatching(/^PASS.*2 rules due: all whole\n\nRules.*Never due: db\/.waybill\/context\/db.md/s),
    ])
  })

  test("a file written without its required rule fails the audit, and is named only with the text", async () => {
    settings({ hold: "off" })
    onTestFinished(() => void settings({}))
    const directory = stage.project("late", FILES)
    stage.replies.Rush = [write(), "Done."]
    const id = await stage.session(directory, "Rush")
    const audit = (...flags) => stage.waybill(directory, "audit", "--records-only", ...flags)
    expect((await audit("--json")).json()).toMatchObject({
      verdict: "fail",
      rules: [
        { item: API, full: 1, reduced: 0, absent: 0, late: ["src/api/new.ts"] },
        { full: 2, late: [] },
      ],
    })
    expect((await audit()).stdout).toMatch(/^FAIL.*1 late\n.*Faults\n {2}Call 1: late.*purpose/s)
    expect(await said(directory, "why", "api.md", "--session", id)).toContain(
      "written by call 1, which did not have this rule: it was not due before this write",
    )
    const exported = (...flags) => said(directory, "export", "--records-only", "--out", "-", ...flags)
    expect([await exported(), await exported("--with-text")].map((text) => text.includes("new.ts"))).toEqual([
      false,
      true,
    ])
    await stage.waybill(directory, "prune", id)
    expect((await audit()).code).toBe(1)
  })

  test("references are counted, as is the one that the agent opened, and no other plugin is blamed", async () => {
    const long = (name) => `# ${name}\n${`Keep ${name} tidy. `.repeat(900)}`
    const files = {
      ".waybill/config.json": '{"budget":600}',
      ".waybill/context/a.md": long("a"),
      ".waybill/context/b.md": long("b"),
    }
    const directory = stage.project("reduced", files)
    stage.replies.Follow = [read(".waybill/context/b.md"), "Done."]
    await stage.session(directory, "Follow")
    expect(await said(directory, "audit", "--records-only")).toMatch(
      /2 rules due: 2 reduced\n.*a\.md +0 +2 +0 .*never opened\n.*b\.md .*the agent opened/s,
    )
    const expected = await said(
      directory,
      "audit",
      "--records-only",
      "--expect",
      join(directory, ".waybill/context/a.md"),
    )
    expect(expected).toContain("Waybill itself did not send this rule whole")
    expect(expected).not.toMatch(/other plugin/)
  })

  test("money is the host's own, and a cache break has a price", async () => {
    const directory = stage.project("priced", RULE)
    stage.replies.First = [{ text: "ok", usage: { input: 0, cacheWrite: 20_000, output: 1000 } }]
    stage.replies.Second = [{ text: "ok", usage: { input: 0, cacheWrite: 19_000, cacheRead: 2000, output: 0 } }]
    const id = await stage.session(directory, "First", { model: "anthropic/m1" })
    writeTree(directory, { ".waybill/context/style.md": "Use spaces." })
    await stage.server.prompt(id, "Second")
    const audit = async () => (await stage.waybill(directory, "audit", "--records-only", "--json")).json()
    await expect.poll(async () => (await audit()).money?.calls).toBe(2)
    const { money, calls } = await audit()
    expect(money.total).toBeCloseTo((39_000 * 3.75 + 2000 * 0.3 + 1000 * 15) / 1e6, 8)
    expect(calls[1].cacheBreak.cost).toBeCloseTo((18_000 * (3.75 - 0.3)) / 1e6, 8)
    // The break's price already holds what the second block cost beyond a cached one.
    const [first, cached] = [calls[0].tokens, Math.min(calls[0].tokens, calls[1].tokens)]
    const blocks = (first + calls[1].tokens - cached) * 3.75 + cached * 0.3
    expect(money.waybill).toBeCloseTo(calls[1].cacheBreak.cost + blocks / 1e6, 8)
  })

  test("a session whose every call is answered 401 does not pass", async () => {
    const directory = stage.project("unpaid", RULE)
    stage.replies.Unpaid = [{ status: 401 }]
    await stage.session(directory, "Unpaid")
    const { code, stdout } = await stage.waybill(directory, "audit", "--records-only")
    expect([code, stdout]).toEqual([3, expect.stringMatching(/1 rejected.*answered 401.*key/s)])
  })

  test("a request that the provider cuts is told in the host, with the remedy", async () => {
    const directory = stage.project("cut", { ".waybill/context/a.md": "Keep each module small. ".repeat(1000) })
    stage.replies.Cut = [{ text: "ok", usage: { input: 4096 } }]
    const id = await stage.session(directory, "Cut")
    await expect
      .poll(() => JSON.stringify(stage.server.events), { timeout: 40_000 })
      .toMatch(/truncated.*OLLAMA_CONTEXT_LENGTH/)
    expect(await stage.audit(directory, id)).toMatchObject({ verdict: "unproven", rules: [{ full: 0, unproven: 1 }] })
  })
})
