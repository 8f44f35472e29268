import { execSync } from "node:child_process"
import { linkSync, symlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { askedContract } from "../../candidates/contracts/request.ts"
import { readToolCall } from "../../plugin/hosts/tool-calls.ts"
import { V1_TOOLS } from "../../plugin/hosts/v1/host.ts"
import { staysInside } from "../../plugin/injector/contracts/boundary.ts"
import { ChangeWatcher } from "../../plugin/injector/contracts/changes.ts"
import { missingSections } from "../../plugin/injector/contracts/words.ts"
import { scratch } from "../support/command.ts"

const GIT = "git -c user.name=t -c user.email=t@localhost"

async function project({ git = true } = {}) {
  const worktree = scratch({ "a/x": "1", "b/x": "1", "top one": "1", dirty: "1", ".gitignore": "*.log\n" })
  const run = (command) =>
    execSync(command, { cwd: worktree, stdio: "pipe", env: { PATH: process.env.PATH, HOME: worktree } })
  if (git) run(`git init -q && git add -A && ${GIT} commit -qm one && echo 2 > dirty`)
  await sleep(50)
  const watcher = new ChangeWatcher({ worktree, report: (error) => expect.unreachable(String(error)) })
  /** Starts the child that may write the folder of its own name. Gives a function that ends it. */
  async function begin(id, hasShell = true) {
    const child = { id, binding: { name: id, session: id }, journal: { append() {} } }
    await Object.assign(
      watcher.watch(child, (path) => path.startsWith(`${id}/`)),
      { hasShell },
    ).before
    return async () => (await watcher.take((each) => each === child))[0]
  }
  return { run, begin, watcher }
}

test.each([
  ["echo 2 > a/x; cat dirty", undefined],
  [`${GIT} commit -qam two`, undefined],
  ["echo 3 > dirty", ["dirty"]],
  ["git checkout -q dirty", ["dirty"]],
  ["rm 'top one'", ["top one"]],
  ["echo 2 > test.log", undefined],
  [`echo 2 > b/x && ${GIT} commit -qam two`, ["b/x"]],
])("after `%s` the list is %j", async (command, files) => {
  const { run, begin } = await project()
  const end = await begin("a")
  run(command)
  expect((await end())?.files).toEqual(files)
})

test("a change is found outside git", async () => {
  const { run, begin } = await project({ git: false })
  const end = await begin("a")
  run("echo 2 > b/x")
  expect(await end()).toEqual({ files: ["b/x"], others: [], unchecked: false })
})

test("children that overlap each get the whole list, with who else ran, unless they had no shell", async () => {
  const { run, begin, watcher } = await project()
  const ends = [await begin("a"), await begin("b"), await begin("c", false)]
  watcher.onWrite({ id: "lead" })
  run("echo 2 | tee a/x b/x")
  expect(await Promise.all(ends.map((end) => end()))).toMatchObject([
    { files: ["b/x"], others: ["b (contract b)", "c (contract c)", "lead"] },
    { files: ["a/x"], others: ["a (contract a)", "c (contract c)", "lead"] },
    undefined,
  ])
})

test("a loop of links, a hard link and a way out of the temporary folder land nowhere that is allowed", () => {
  const folder = scratch({ "a/x": "1", outer: "1" })
  symlinkSync("loop", join(folder, "a/loop"))
  linkSync(join(folder, "outer"), join(folder, "a/hard"))
  const names = ["a/x", join(tmpdir(), "opencode/x"), "a/loop", "a/hard", `${tmpdir()}/opencode/../x`]
  const stays = (name) => staysInside(name, folder, folder, (path) => path.startsWith("a/"))
  expect(names.map(stays)).toEqual([true, true, false, false, false])
})

test.each([
  ["**Contract:** `API`.\nGo", { name: "API", isPlain: true }],
  ["Use contract: api\nGo", { name: "api", isPlain: true }],
  ["(contract: api)\nGo", { name: "api", isPlain: true }],
  ["contract = api.md", { name: "api.md", isPlain: true }],
  ["Contract: apo", { name: "apo", isPlain: true }],
  ["Add it (contract: api), please.", { name: "api", isPlain: false }],
  ["contract: api. Then add it.", { name: "api", isPlain: false }],
  ["Work under the `api` contract.", { name: "api", isPlain: false }],
  ["Go.\nFollow .waybill/contracts/api.md", { name: "api.md", isPlain: false }],
  ["Go.\ncontract: apii", { name: "apii", isPlain: true }],
  ...[
    "Use the contract named api.",
    "With contract api, add X",
    "Contract - api",
    "Contract name: api",
    "Your contract is api.",
    "## Contract\napi",
    "<contract>api</contract>",
  ].map((prompt) => [prompt, { name: "api", isPlain: false }]),
  ["Review the API contract of this service.\nContract: none is signed.", undefined],
])("%j asks for %j", (prompt, asked) => {
  expect([askedContract(prompt, [{ name: "api" }]), askedContract(prompt, [])]).toEqual([asked, undefined])
})

test.each([
  [["Changed", "Open risks"], "## Changed files\n**2. Risks that are still open**", []],
  [["Changed", "Risks"], "Files changed: a\nRisk - none", []],
  [["Changed"], "I changed nothing.\nNothing has changed in any of the files: sorry", ["Changed"]],
  [undefined, "Done.\n\n### Assumption\nNone.", ["Decisions"]],
  [[], "Done.", []],
])("of the sections %j, %j lacks %j", (returns, text, missing) =>
  expect(missingSections({ returns }, text)).toEqual(missing),
)

test.each([
  ["patch", { patchText: "  *** Add File:a\r\n*** Move to: b\u2028/../c" }, ["a", "b\u2028/../c"]],
  ["fs_moveFile", { source: "a", destination: "b" }, ["a", "b"]],
  ["fs_read_file", { path: "a" }, []],
])("%s with %j changes %j", (tool, input, files) => expect(readToolCall(V1_TOOLS, tool, input).writes).toEqual(files))
