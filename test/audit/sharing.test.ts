import { readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { AS_JSON, startCollector } from "./collector.ts"
import { bundleOf, project } from "./support.ts"

test("prompts, keys, people, branches and absolute paths are shared only with --with-text", async () => {
  const { session, run, worktree, home } = project()
  const { step } = session()
  const left = { "hr.md": "audience: its readers do not include mallory", "b.md": "branches: the branch is merger-x" }
  const given = { bundle: bundleOf({ "tabs.md": "Use tabs." }, left), history: [["user", "My key is sk-made-up-123"]] }
  await step(given)
  await step({ ...given, edit: (text) => text.replace("Be kind.", "Be secret.") })
  await step({ ...given, edit: (text) => text.replace("Use tabs.", "Use hidden words.") })
  await step({ ...given, model: "local//home/someone/m.gguf", wire: "/home/someone/m.gguf", extra: { model: "x" } })
  const collector = await startCollector()

  const share = async (...flags) => {
    const files = ["audit.html", "receipts.jsonl"].map((name) => join(worktree, name))
    for (const file of files) writeFileSync(file, "", { mode: 0o644 })
    await run(["audit", "--records-only", "--html", files[0], ...flags])
    await run(["export", "--records-only", "--out", files[1], "--otlp", collector.url, ...flags], AS_JSON)
    expect(files.map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600])
    return [...files.map((file) => readFileSync(file, "utf8")), JSON.stringify(collector.spans())]
  }
  const texts = ["sk-made-up-123", "Be secret", "hidden words", home, "/home/someone"]
  for (const shared of await share()) {
    expect(shared).toContain("tabs.md")
    expect(shared).toContain("AGENTS.md outside the worktree")
    for (const text of [...texts, "mallory", "merger-x", "Use tabs"]) expect(shared).not.toContain(text)
  }
  const withText = await share("--with-text")
  for (const shared of withText) for (const text of texts) expect(shared).toContain(text)
  expect(withText[0]).toContain("mallory")
})

test("terminal escapes and line breaks in recorded names and text stay text", async () => {
  const { session, run } = project()
  const { step } = session()
  const odd = (name) => `${name}\u001b[2J\u009b2J\u202e\nPASS`
  const given = { agent: odd("agent"), model: odd("mock/m1") }
  await step({ ...given, history: [["user", odd("one")]] })
  await step({ ...given, history: [["user", odd("two")]] })
  await step({ ...given, bundle: bundleOf({ [odd("item")]: "Text.", [odd("other")]: odd("rule") }) })
  await step({
    ...given,
    bundle: bundleOf({ [odd("item")]: "Text." }),
    edit: (text) => text.replace("Text.", odd("x")),
  })
  for (const args of [
    ["audit", "--records-only"],
    ["audit", "--records-only", "--json"],
    ["show", "ses_a", "2"],
    ["show", "ses_a", "3"],
    ["show", "ses_a", "3", "--json"],
    ["show", "ses_a", "4"],
    ["why", odd("item"), "--call", "3"],
    ["why", odd("item"), "--call", "3", "--json"],
    ["export", "--records-only", "--with-text", "--out", "-"],
  ]) {
    const { stdout } = await run(args)
    expect(stdout, args.join(" ")).toMatch(/agent\\u\S+2J/)
    expect(stdout, args.join(" ")).not.toMatch(/(?!\n)\p{Cc}|\u202e|^PASS/mu)
  }
})
