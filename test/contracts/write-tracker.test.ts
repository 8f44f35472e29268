import { execSync } from "node:child_process"
import { linkSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { readToolCall } from "../../plugin/hosts/tool-calls.ts"
import { V1_TOOLS } from "../../plugin/hosts/v1/host.ts"
import { landings } from "../../plugin/injector/contracts/boundary.ts"
import { WriteTracker } from "../../plugin/injector/contracts/write-tracker.ts"
import { scratch } from "../support/command.ts"

const GIT = "git -c user.name=t -c user.email=t@localhost"

async function project({ git = true } = {}) {
  const folder = scratch({ "a/x": "1", "b/x": "1", "top one": "1", dirty: "1", ".gitignore": ".env\n", ".env": "1" })
  const run = (command) =>
    execSync(command, { cwd: folder, stdio: "pipe", env: { PATH: process.env.PATH, HOME: folder } })
  if (git) run(`git init -q && git add -A && ${GIT} commit -qm one && echo 2 > dirty`)
  await sleep(50)
  const reports = {}
  const tracker = new WriteTracker(folder, (error) => expect.unreachable(String(error)))
  /** Begins a shell call of the child that may write the folder of its own name. */
  async function begin(session, command, files = undefined) {
    const use = { session, id: command, ...readToolCall(V1_TOOLS, "bash", { command }) }
    const report = (breach) => Object.assign(reports, { [session]: breach })
    await tracker.begin(use, files, { session, mayWrite: (path) => path.startsWith(`${session}/`), report })
    return () => tracker.end(use)
  }
  return { run, begin, reports, tracker }
}

test.each([
  ["echo 2 > a/x; cat dirty", undefined],
  [`${GIT} commit -qam two`, undefined],
  ["echo 3 > dirty", ["dirty"]],
  ["git checkout -q dirty", ["dirty"]],
  ["rm 'top one'", ["top one"]],
  ["echo 2 > .env", [".env"]],
  [`echo 2 > b/x && ${GIT} commit -qam two`, ["b/x"]],
])("`%s` breaches %j", async (command, files) => {
  const { run, begin, reports } = await project()
  const end = await begin("a", command)
  run(command)
  await end()
  expect(reports.a?.files).toEqual(files)
})

test("a breach is found outside git, and after a detached command has returned", async () => {
  const { run, begin, reports, tracker } = await project({ git: false })
  await (await begin("a", "./later &"))()
  run("echo 2 > b/x")
  await tracker.onTurnEnd("a")
  expect(reports.a.files).toEqual(["b/x"])
})

test("of overlapping calls, none is blamed for another's own files, and a doubt is called one", async () => {
  const { run, begin, reports } = await project()
  const ends = [await begin("a", "make"), await begin("b", "make"), await begin("c", "", ["c"])]
  run("echo 2 | tee a/x b/x c new")
  for (const end of ends) await end()
  const doubt = { files: [], doubtful: ["new"], unchecked: false }
  expect(reports).toEqual({ a: doubt, b: doubt })
})

test("a loop of links and a hard link land nowhere that is allowed", () => {
  const folder = scratch({ "a/x": "1", outer: "1" })
  symlinkSync("loop", join(folder, "a/loop"))
  linkSync(join(folder, "outer"), join(folder, "a/hard"))
  const lands = (name) => landings(name, folder, folder)
  expect([lands("a/x"), lands("a/loop"), lands("a/hard")]).toEqual([["a/x"], ["a/loop", undefined], [undefined]])
})

test.each([
  ["patch", { patchText: "  *** Add File:a\r\n*** Move to: b\u2028/../c" }, ["a", "b\u2028/../c"]],
  ["fs_moveFile", { source: "a", destination: "b" }, ["a", "b"]],
  ["fs_read_file", { path: "a" }, []],
])("%s with %j changes %j", (tool, input, files) => expect(readToolCall(V1_TOOLS, tool, input).writes).toEqual(files))
