import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { toRepositoryUrl } from "../../cli/audit/origin.ts"
import { git } from "../../workspace/git.ts"
import { scratch } from "../support/command.ts"
import { AS_JSON, startCollector } from "./collector.ts"
import { longSession } from "./long-session.ts"
import { project } from "./support.ts"

/** A laptop's export of one session. */
async function laptop(name, remote, ...steps) {
  const here = project()
  git(here.worktree, "init")
  git(here.worktree, "commit", "--allow-empty", "--message=Start")
  git(here.worktree, "remote", "add", "origin", remote)
  const { step } = here.session(`ses_${name}`)
  for (const given of steps) await step(given)
  const file = join(scratch(), `${name}.jsonl`)
  await here.run(["export", "--all", "--records-only", "--out", file])
  return { ...here, file, text: readFileSync(file, "utf8") }
}

test.each([
  ["git@Example.com:team/app.git", "https://example.com/team/app"],
  ["ssh://git@example.com:2222/team/app.git/", "https://example.com/team/app"],
  ["https://name:made/up@example.com/team/app.git?token=made-up", "https://example.com/team/app"],
  ["/home/someone/app", undefined],
  ["C:\\work\\app", undefined],
  ["file:///home/someone/app", undefined],
])("the remote %s is named %s", (remote, name) => expect(toRepositoryUrl(remote)).toBe(name))

test("an export and its spans name the repository and the commit, without credentials", async () => {
  const { text, worktree, run } = await laptop("a", "https://name:made-up@example.com/team/app.git", {})
  const [repository, commit] = ["https://example.com/team/app", git(worktree, "rev-parse", "HEAD").trim()]
  expect(text.trimEnd().split("\n").map(JSON.parse)).toMatchObject([{ repository }, { repository, commit }])
  const collector = await startCollector()
  await run(["export", "--records-only", "--otlp", collector.url], AS_JSON)
  const sent = collector.requests[0].body.toString()
  for (const part of ["vcs.repository.url.full", repository, "vcs.ref.head.revision", commit])
    expect(sent).toContain(part)
  expect(text + sent).not.toContain("made-up")
})

test("exports are judged by repository and by rule, and a call that two of them hold counts once", async () => {
  const a = await laptop("a", "git@example.com:team/app.git", {}, {})
  const b = await laptop("b", "https://example.com/team/app", {})
  const c = await laptop("c", "https://example.com/team/site", { edit: (text) => text.replace("Use tabs.", "") })
  const copy = join(scratch(), "copy.jsonl")
  writeFileSync(copy, `\uFEFF${a.text.replaceAll("\n", "\r\n")}`)
  const { code, json } = await a.run(["audit", "--json", "--from", a.file, b.file, c.file, copy])
  const { repositories, rules } = json()
  const byName = repositories.toSorted((x, y) => x.repository.localeCompare(y.repository))
  expect([code, byName]).toMatchObject([
    1,
    [
      { repository: "https://example.com/team/app", verdict: "pass", calls: 3, sessions: 2 },
      { repository: "https://example.com/team/site", verdict: "fail", calls: 1 },
    ],
  ])
  const tabs = rules.filter(({ item }) => item === "tabs.md").map(({ full, absent }) => `${full} ${absent}`)
  expect(tabs.sort()).toEqual(["0 1", "3 0"])
  expect((await a.run(["audit", "--from", a.file, b.file])).code).toBe(0)
})

test("an export gives the verdict, the bill and the rules to mend that its records give", async () => {
  const { run } = await longSession()
  await run(["export", "--all", "--records-only", "--out", "all.jsonl"])
  const essence = async (...flags) => {
    const { verdict, verdicts, money, mend } = (await run(["audit", "--json", ...flags])).json()
    return [
      verdict,
      verdicts,
      money.total.toFixed(4),
      money.waybill.toFixed(4),
      mend.map(({ item, kind }) => [item, kind]),
    ]
  }
  expect(await essence("--from", "all.jsonl")).toEqual(await essence("--all", "--records-only"))
})

test("a damaged or newer export is refused with its file and line", async () => {
  const { text, run, worktree } = await laptop("a", "https://example.com/team/app", {}, {})
  const [first, second, last] = text.trimEnd().split("\n")
  const cases = [
    [[first, second], /:2: .*cut short/],
    [[first, second.slice(0, 80), last], /:2: This is no line/],
    [[first, last], /:2: It counts 2 receipts, but 1/],
    [[first, second.replace('"delivered"', '"teleported"'), last], /:2: `verdict` is not/],
    [[first, second, last.replace('"format":1', '"format":2')], /:3: It is in format 2.*Update/],
    [[], /:1: .*cut short/],
  ]
  for (const [lines, said] of cases) {
    writeFileSync(join(worktree, "bad.jsonl"), lines.join("\n"))
    const { code, stderr } = await run(["audit", "--from", "bad.jsonl"])
    expect([code, stderr]).toEqual([2, expect.stringMatching(`bad.jsonl${said.source}`)])
  }
  expect(await run(["audit", "--from", "gone.jsonl"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("gone.jsonl"),
  })
})
