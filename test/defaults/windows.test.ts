// What differs on Windows and macOS, with that system's part played by a mock.
import fs from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { readToolCall } from "../../plugin/hosts/tool-calls.ts"
import { V1_TOOLS } from "../../plugin/hosts/v1/host.ts"
import { writtenBy } from "../../plugin/injector/signals/paths.ts"
import { scratch } from "../support/command.ts"

/** Imports one of our files anew, with some exports of a built-in module replaced. */
async function importWith(module, changes, path) {
  vi.resetModules()
  vi.doMock(module, async (original) => ({ ...(await original()), ...changes }))
  onTestFinished(() => vi.doUnmock(module))
  return import(path)
}

test("git is never given the system's null device, which Git for Windows refuses", async () => {
  const { git } = await importWith("node:os", { devNull: "\\\\.\\nul" }, "../../workspace/git.ts")
  expect(git(scratch(), "-c", "alias.told=!printenv GIT_CONFIG_GLOBAL", "told")).toBe("/dev/null\n")
})

test("on a disk that ignores case, a path counts as the disk spells it", async () => {
  const worktree = scratch({ "src/api/o.ts": "" })
  const onDisk = (path) => worktree + path.slice(worktree.length).toLowerCase()
  const realpathSync = Object.assign((path) => fs.realpathSync(onDisk(path)), { native: (path) => realpathSync(path) })
  const changes = { existsSync: (path) => fs.existsSync(onDisk(path)), realpathSync }
  const signals = await importWith("node:fs", changes, "../../plugin/injector/signals/paths.ts")
  const written = (filePath) => signals.writtenBy(readToolCall(V1_TOOLS, "write", { filePath }), worktree, worktree)
  expect([written("SRC/Api/O.ts"), written("SRC/Api/New.ts")]).toEqual([["src/api/o.ts"], ["src/api/New.ts"]])
})

test("a path with backslashes is never read as another", () => {
  const worktree = scratch()
  const call = readToolCall(V1_TOOLS, "bash", { command: "echo x > src\\api\\o.ts" })
  expect(writtenBy(call, worktree, worktree)).toEqual(["src/api/o.ts"])
})

test("a file URL with a drive names that drive", async () => {
  const { win32 } = await import("node:path")
  const { localPath } = await importWith("node:path", { resolve: win32.resolve }, "../../cli/init/spec.ts")
  expect(localPath("file:///C:/tools/my%20waybill", "D:\\app")).toBe("C:\\tools\\my waybill")
})

test("npm's opencode.cmd is found on PATH", async () => {
  const folder = scratch({ "opencode.cmd": "#!/bin/sh\necho opencode v2.2.5" })
  fs.chmodSync(join(folder, "opencode.cmd"), 0o755)
  const real = Object.getOwnPropertyDescriptor(process, "platform")
  const asOnWindows = { sync: (name) => [name, `${name}.cmd`].map((each) => join(folder, each)).find(fs.existsSync) }
  await import("../../qualification/hosts/find.ts")
  Object.defineProperty(process, "platform", { value: "win32" })
  const importing = importWith("which", { default: asOnWindows }, "../../qualification/hosts/find.ts")
  const { findHost } = await importing.finally(() => Object.defineProperty(process, "platform", real))
  expect(await findHost()).toMatchObject({ binary: join(folder, "opencode.cmd"), line: "v2" })
})
