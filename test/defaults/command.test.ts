import { execFileSync, spawnSync } from "node:child_process"
import { chmodSync, cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { git } from "../../workspace/git.ts"
import { root, scratch, waybill } from "../support/command.ts"
import { homeWith } from "./support.ts"

/** A checkout whose command has been built once. */
function checkout() {
  const folder = scratch()
  const { files } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
  for (const part of ["package.json", ...files.filter((each) => each !== "dist")])
    cpSync(join(root, part), join(folder, part), { recursive: true })
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"))
  const options = { cwd: scratch(), env: { HOME: scratch(), PATH: process.env.PATH }, encoding: "utf8" }
  const run = (...args) => spawnSync(process.execPath, [join(folder, "bin/waybill.js"), ...args], options)
  const edit = (path, from, to) =>
    writeFileSync(join(folder, path), readFileSync(join(folder, path), "utf8").replace(from, to))
  return { folder, run, edit }
}

test("a checkout's command follows its source", () => {
  const { run, edit } = checkout()
  expect(run("list").stdout).toContain("No rules found")
  edit("cli/commands/list.ts", "No rules found", "Pulled since")
  expect(run("list").stdout).toContain("Pulled since")
})

test("a crash has its own message and code", () => {
  const { run, edit } = checkout()
  edit("cli/commands/list.ts", "await openPreview", "null.view ?? await openPreview")
  expect(run("list")).toMatchObject({
    status: 4,
    stderr: expect.stringMatching(/no fault in what you gave it.*TypeError/s),
  })
  expect(run("why").status).toBe(2)
})

test("`init --remove` finds a repository of any name", async () => {
  const local = scratch({ "package.json": '{ "name": "opencode-waybill" }' })
  for (const args of [["init"], ["add", "--all"], ["commit", "--message=All"]]) git(local, ...args)
  execFileSync("git", ["clone", "--quiet", "--bare", local, join(local, "wb.git")])
  const { run } = homeWith()
  for (const url of [`git+file://${local}/wb.git`, "https://git.example/team/wb.git"]) {
    const actions = []
    for (const args of [["--plugin", url], [], ["--remove"]])
      actions.push((await run("init", ...args, "--json")).json().action)
    expect(actions).toEqual(["added", "unchanged", "removed"])
  }
})

test("`init --global` writes where OPENCODE_CONFIG_DIR points", async () => {
  const { home, cwd } = homeWith()
  await waybill(["init", "--global"], { cwd, env: { HOME: home, OPENCODE_CONFIG_DIR: join(home, "own") } })
  expect([existsSync(join(home, "own/opencode.json")), existsSync(join(home, ".config/opencode"))]).toEqual([
    true,
    false,
  ])
})

test("a host that is too old to load the plugin is named, with the version needed", async () => {
  const folder = scratch({ ".git/HEAD": "", "bin/opencode": "#!/bin/sh\necho opencode v2.1.2\n" })
  chmodSync(join(folder, "bin/opencode"), 0o755)
  const { code, stdout } = await waybill(["audit"], { cwd: folder, env: { HOME: folder, PATH: join(folder, "bin") } })
  expect([code, stdout]).toEqual([3, expect.stringMatching(/2\.1\.2 is too old.*2\.2\.0 or later/)])
})
