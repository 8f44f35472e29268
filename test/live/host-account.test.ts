import { spawnSync } from "node:child_process"
import { chmodSync, mkdirSync, readFileSync, rmSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { pruneText } from "../../audit/retention.ts"
import { stateFolder, worktreeFolder } from "../../records/folders.ts"
import { isDeleted } from "../../records/reader.ts"
import { listSessions } from "../../records/sessions.ts"
import { scratch } from "../support/command.ts"
import { LINES, openStage, RULE, useStage } from "../support/stage.ts"

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line)
  const audit = (directory, more) => stage.audit(directory, undefined, { recordsOnly: false, ...more })

  test("the latest session is the one audited, even if the folder that it ran in has gone", async () => {
    const directory = stage.project("gone", RULE)
    await stage.session(directory, "Hello")
    mkdirSync(join(directory, "part"))
    const latest = await stage.session(join(directory, "part"), "Hello")
    rmSync(join(directory, "part"), { recursive: true })
    expect((await audit(directory)).sessions).toEqual([latest])
  })

  test("deleting a session whose text was pruned before spoils no audit", async () => {
    const directory = stage.project("pruned", RULE)
    const folder = worktreeFolder(stateFolder(stage.env), directory)
    const id = await stage.session(directory, "Hello")
    await expect.poll(() => pruneText(folder, id, "cap", true)).toBe(true)
    await stage.server.deleteSession(id)
    await expect.poll(() => listSessions(folder).map(isDeleted), { timeout: 10_000 }).toEqual([true])
    expect(await audit(directory, { all: true })).toMatchObject({ verdict: "pass", gaps: [] })
  })

  test("a host that is started through a launcher ends with the audit", async () => {
    const directory = stage.project("launcher", RULE)
    await stage.session(directory, "Hello")
    const folder = scratch({
      opencode: `#!/bin/sh\nexec 3<&0\n"${stage.host.binary}" "$@" <&3 &\necho $! >"$0.pid"\nwait\n`,
    })
    chmodSync(join(folder, "opencode"), 0o755)
    expect((await audit(directory, { host: { line, binary: join(folder, "opencode") } })).verdict).toBe("pass")
    const pid = readFileSync(join(folder, "opencode.pid"), "utf8").trim()
    const state = () => spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout
    await expect.poll(state, { timeout: 10_000 }).toMatch(/^\s*(?:Z|$)/)
  })
})

test("after a change from V1 to a V2 that lacks the plugin, the audit does not pass on V1's sessions", async () => {
  const before = await openStage("v1")
  onTestFinished(before.close)
  const after = await openStage("v2", { plugins: [], env: { XDG_DATA_HOME: before.env.XDG_DATA_HOME } })
  onTestFinished(after.close)
  const directory = before.project("app", RULE)
  await before.run(directory, "Hello", { title: "Test" })
  await after.run(directory, "Hello", { title: "Test" })
  const env = { ...before.env, PATH: `${dirname(after.host.binary)}:${before.env.PATH}` }
  const { verdict, gaps } = await before.audit(directory, undefined, { recordsOnly: false, env })
  expect([verdict, gaps]).toEqual(["unproven", [expect.stringContaining("no records of this session")]])
})
