// Deleting needs certain input, and the state folder bears what happens to folders.
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { enforceCap } from "../../audit/retention.ts"
import { worktreeFolder } from "../../records/folders.ts"
import { root, writeTree } from "../support/command.ts"
import { homeWith } from "./support.ts"

const filesUnder = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name))
const textsIn = (folder) => filesUnder(folder).filter((path) => path.endsWith(".text"))

/** Copies of a recorded session, an hour apart, the first the latest. */
function withSessions(count, config = "{}") {
  const place = homeWith({}, { ".config/waybill/config.json": config })
  const folder = worktreeFolder(place.state, place.cwd)
  for (let at = 0; at < count; at++) {
    const own = join(folder, at === 0 ? "ses_lead" : `ses_${at}`)
    cpSync(join(root, "fixtures/records/format-1/ses_lead"), own, { recursive: true })
    const time = new Date(Date.now() - (at + 1) * 3_600_000)
    for (const path of filesUnder(own)) utimesSync(path, time, time)
  }
  return { ...place, folder }
}

test.each(['{ "retention_mb": 5000 "hold": "off" }', '{ "retention_mb": "5 GB" }', '{ "retention": 5000 }'])(
  "with %s the cap is in doubt, and deletes nothing",
  async (config) => {
    const { run } = withSessions(2, config)
    expect(await run("prune")).toMatchObject({ code: 2, stderr: expect.stringMatching(/in doubt.*config.json:1/s) })
  },
)

test("an age that is ambiguous, impossible, ahead or given twice is an error", async () => {
  const { run, state } = withSessions(2)
  const before = textsIn(state)
  for (const given of [["3m"], ["2026-02-31"], ["2999-01-01"], ["1h", "--before", "1w"]])
    expect([given, (await run("prune", "--before", ...given)).code]).toEqual([given, 2])
  expect((await run("prune", "--before", "3mo")).code).toBe(0)
  expect(textsIn(state)).toEqual(before)
  expect((await run("prune", "--before", "90min", "--json")).json().sessions).toEqual(["ses_1"])
})

test("stray files and another user's folders are skipped, and never deleted", async () => {
  const { runWithout, state, folder } = withSessions(2)
  const strays = [join(state, "worktrees"), folder, join(folder, "ses_lead")].map((each) => join(each, "desktop.ini"))
  for (const path of [...strays, join(folder, "ses_lead/notes.text")]) writeFileSync(path, "Not ours.")
  const closed = join(folder, "ses_1")
  const audit = runWithout(closed, "audit", "--all", "--records-only", "--json")
  expect([audit.stderr, JSON.parse(audit.stdout || "{}").sessions]).toEqual(["", ["ses_lead"]])
  expect(runWithout(closed, "prune", "--all", "--receipts").code).toBe(0)
  expect([readdirSync(join(folder, "ses_lead")), textsIn(closed).length > 0, strays.every(existsSync)]).toEqual([
    ["desktop.ini", "notes.text"],
    true,
    true,
  ])
})

test("the cap bounds the whole folder, and keeps the latest text", async () => {
  const { run, state, folder } = withSessions(150, '{ "retention_mb": 2 }')
  await run("prune")
  const onDisk = filesUnder(state).reduce((sum, path) => sum + statSync(path).blocks * 512, 0)
  expect([onDisk <= 2e6, onDisk > 1.5e6, textsIn(join(folder, "ses_lead")).length > 0]).toEqual([true, true, true])
})

test("the cap holds after a sweep by a clock that was a year ahead", async () => {
  const { state, folder } = withSessions(2)
  appendFileSync(textsIn(join(folder, "ses_1"))[0], Buffer.alloc(2e6))
  writeFileSync(join(state, ".next-search"), String(Date.now() + 365 * 86_400_000))
  await enforceCap(state, 1)
  expect(textsIn(join(folder, "ses_1"))).toEqual([])
})

test("no page, export or report replaces a file that we did not write", async () => {
  const { run, cwd } = withSessions(1)
  const theirs = {
    "results/report.html": "<h1>Mine</h1>",
    "a.html": "<!doctype html>\n<p>Mine",
    "a.jsonl": '{"type":"mine"}\n',
  }
  writeTree(cwd, { ...theirs, "empty.jsonl": "" })
  const [page, lines] = [
    ["audit", "--records-only", "--html"],
    ["export", "--records-only", "--out"],
  ]
  for (const args of [
    [...page, "a.html"],
    [...lines, "a.jsonl"],
    ["experiment", join(root, "fixtures/experiments/scope"), "--host", "none", "--out", "results"],
  ])
    expect(await run(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining("not written by Waybill") })
  for (const [path, text] of Object.entries(theirs)) expect(readFileSync(join(cwd, path), "utf8")).toBe(text)
  for (const args of [
    [...page, "b.html"],
    [...lines, "empty.jsonl"],
  ])
    expect([(await run(...args)).stderr, (await run(...args)).stderr]).toEqual(["", ""])
})

test.each(["lm//Users/Ana Bell/lm/q.gguf", "lm/C:\\\\Users\\\\Ana Bell\\\\q.gguf", "lm/~/Ana Bell/q.gguf"])(
  "a model named %s is shared without its folders",
  async (model) => {
    const { run, cwd, folder } = withSessions(1)
    for (const path of filesUnder(folder).filter((each) => each.endsWith(".jsonl")))
      writeFileSync(
        path,
        readFileSync(path, "utf8").replace(
          /"(model|wire)":"[^"]*"/g,
          (_, key) => `"${key}":"${key === "wire" ? model.slice(3) : model}"`,
        ),
      )
    await run("audit", "--records-only", "--html", "a.html")
    for (const shared of [
      readFileSync(join(cwd, "a.html"), "utf8"),
      (await run("export", "--records-only", "--out", "-")).stdout,
    ])
      expect([shared.includes("q.gguf"), shared.includes("but the request names"), /Ana|Bell/.test(shared)]).toEqual([
        true,
        true,
        false,
      ])
  },
)
