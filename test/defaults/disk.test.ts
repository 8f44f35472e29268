import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { Notebook } from "../../plugin/injector/notes/notebook.ts"
import { worktreeFolder } from "../../records/folders.ts"
import { explainDiskError } from "../../workspace/disk-errors.ts"
import { git } from "../../workspace/git.ts"
import { UserError } from "../../workspace/problem.ts"
import { writeSuite } from "../experiment/support.ts"
import { scratch, waybill } from "../support/command.ts"
import { authorOf } from "../support/recording.ts"
import { homeWith } from "./support.ts"

const OTHER = { "other/.git/HEAD": "", "other/.waybill/context/money.md": "Use cents.\n" }
const TRANSFER = ["transfer", "../other/.waybill/context/money.md", "--reason", "Shared"]
const NEW_SUITE = ["--rule", "a.md", "--prompt", "Go", "--check", "reply: ok"]
const RULE = { ".waybill/context/a.md": "Use tabs.\n" }

/** One line that holds these words, and no stack. */
function expectAdvice({ code, stderr }, words) {
  expect([code, stderr.trimEnd().split("\n").at(-1)]).toEqual([2, expect.stringContaining(words)])
  expect(stderr).not.toMatch(/^\s+at /m)
}

/** The arguments for an experiment, on a host that only tells its version. */
function experiment(...more) {
  const binary = join(scratch(), "opencode")
  writeFileSync(binary, "#!/bin/sh\necho opencode v2.2.5\n", { mode: 0o755 })
  return ["experiment", writeSuite(), "--host", binary, ...more]
}

test("transfer names a file, a dead link or a closed folder in its way", async () => {
  const { cwd, run, runWithout } = homeWith({ ".waybill": "" }, OTHER)
  const folder = join(cwd, ".waybill")
  expectAdvice(await run(...TRANSFER), `${folder} is not a folder`)
  rmSync(folder)
  symlinkSync("nowhere", folder)
  expectAdvice(await run(...TRANSFER), `${folder} is not a folder`)
  rmSync(folder)
  mkdirSync(folder)
  expectAdvice(runWithout(folder, ...TRANSFER), "Check its permissions")
})

test("promote and prune name what is in their way", async () => {
  const { cwd, state, run, runWithout } = homeWith({ ".waybill": "" })
  const folder = worktreeFolder(state, cwd)
  const context = { state, worktree: cwd, author: (writer) => authorOf(folder, writer) }
  new Notebook(context, "ses_a").write("decision", "Use cents.", {})
  const [{ id }] = (await run("promote", "--json")).json()
  expectAdvice(await run("promote", id), `${join(cwd, ".waybill")} is not a folder`)

  const runs = join(state, "experiments/0123456789abcdef/runs")
  mkdirSync(runs, { recursive: true })
  writeFileSync(join(runs, "a.diff"), "")
  expectAdvice(runWithout(runs, "prune", "--all"), "Check its permissions")
  mkdirSync(join(state, "waybill.log"))
  expectAdvice(await run("prune", "--all", "--receipts"), "waybill.log is a folder")
})

test("an experiment checks its suite and the place for its results before any run", async () => {
  const { cwd, run, runWithout } = homeWith({ ...RULE, file: "", "out/report.json/a": "", "shut/a": "" })
  expectAdvice(await run("experiment", "file/suite", ...NEW_SUITE), "file is not a folder")
  expectAdvice(await run(...experiment("--out", "file")), "file is not a folder")
  expectAdvice(await run(...experiment("--out", "out")), "report.json is a folder")
  expectAdvice(runWithout(join(cwd, "shut"), ...experiment("--out", "shut")), "Check its permissions")
  expectAdvice(await homeWith({}, { ".local": "" }).run(...experiment()), ".local is not a folder")
  const suite = writeSuite()
  expectAdvice(runWithout(join(suite, "experiment.yaml"), "experiment", suite), "Check its permissions")
})

test("a cache folder that cannot be made, a missing temporary folder and a missing git are named", async () => {
  const { cwd, home } = homeWith({}, { ".cache": "" })
  const run = (args, env) => waybill(args, { cwd, env: { HOME: home, PATH: scratch(), ...env } })
  expectAdvice(await run(["qualify"]), ".cache is not a folder")
  expectAdvice(await run(experiment(), { TMPDIR: join(home, "absent") }), "absent does not exist")
  expect(await run(experiment())).toMatchObject({ code: 2, stderr: expect.stringContaining("git") })
})

test("init, export and audit say where they cannot write", async () => {
  const { run } = homeWith({ "opencode.json/a": "", file: "" }, { ".config": "" })
  expectAdvice(await run("init"), "opencode.json cannot be read")
  expectAdvice(await run("init", "--global"), "cannot be written")
  for (const place of ["opencode.json", "file/a"]) {
    expectAdvice(await run("export", "--records-only", "--out", place), "cannot be written")
    expectAdvice(await run("audit", "--records-only", "--html", place), "cannot be written")
  }
})

test.each(["list", "preview", "check", "init", "promote", "prune", "show", "audit"])(
  "%s blames no fault on itself where the state and the cache are files",
  async (name) => {
    const { cwd, run } = homeWith(RULE, { ".cache/waybill": "", ".local/state/waybill": "" })
    git(cwd, "init")
    const { code, stderr } = await run(name)
    expect([code, stderr]).toEqual([{ show: 2, audit: 3 }[name] ?? 0, expect.not.stringMatching(/^\s+at /m)])
  },
)

test("a read-only or full disk is the user's to mend, and a file that we expected to find is not", () => {
  const explain = (code, syscall, path) => explainDiskError(Object.assign(new Error(code), { code, syscall, path }))
  expect(explain("EROFS", "open", "/a")).toMatchObject({ message: expect.stringContaining("/a lies on a read-only") })
  expect(explain("ENOSPC", "write")).toBeInstanceOf(UserError)
  expect(explain("ENOENT", "open", "/a")).not.toBeInstanceOf(UserError)
  expect(explain("EPERM", "kill")).not.toBeInstanceOf(UserError)
})
