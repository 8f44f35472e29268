import { readdirSync } from "node:fs"
import { delimiter, dirname, join, resolve } from "node:path"
import { expect, test } from "vitest"
import { serveHost } from "../../qualification/hosts/driver.ts"
import { platformPackage } from "../../qualification/hosts/find.ts"
import { writeFiles } from "../../qualification/hosts/home.ts"
import { findHost, packageFolder, pinnedHost } from "../../qualification/hosts/index.ts"
import { root, scratch } from "../support/command.ts"

function programs(scripts) {
  const folder = scratch()
  for (const [name, script] of Object.entries(scripts)) writeFiles(folder, { [name]: `#!/bin/sh\n${script}\n` }, 0o755)
  return folder
}

const withNpm = (script) => ({
  PATH: programs({ npm: script }) + delimiter + process.env.PATH,
  XDG_CACHE_HOME: scratch(),
})

test("names the platform packages", () => {
  expect(platformPackage("v1", "win32", "x64", false)).toBe("opencode-windows-x64")
  expect(platformPackage("v1", "linux", "arm64", true)).toBe("opencode-linux-arm64-musl")
  expect(platformPackage("v2", "darwin", "arm64", false)).toBe("@opencode/cli-darwin-arm64")
  expect(() => platformPackage("v1", "freebsd", "x64", false)).toThrow("no release for freebsd")
})

test("takes opencode from PATH", async () => {
  const PATH = programs({ opencode: "echo opencode v2.9.0" })
  const host = { binary: join(PATH, "opencode"), line: "v2", version: "2.9.0" }
  expect(await findHost(undefined, { env: { PATH } })).toEqual(host)
  expect(await findHost("opencode", { env: { PATH } })).toEqual(host)
})

test("says why a binary will not do", async () => {
  const folder = programs({ other: "echo 1.2.3", stub: "echo postinstall was not run >&2; exit 1" })
  await expect(findHost(join(folder, "absent"))).rejects.toThrow("does not exist")
  await expect(findHost(folder)).rejects.toThrow("is not an executable file")
  await expect(findHost(join(folder, "other"))).rejects.toThrow("does not answer as OpenCode does")
  await expect(findHost(join(folder, "stub"))).rejects.toThrow("postinstall was not run")
})

test("racing installations agree on one whole release, with scripts off", async () => {
  const env = withNpm(`case "$*" in *--ignore-scripts*) ;; *) exit 1;; esac
    bin="node_modules/$(echo "$2" | sed 's/@[0-9.]*$//')/bin"; mkdir -p "$bin"; touch "$bin/opencode"`)
  const messages = []
  const options = { env, progress: (message) => messages.push(message) }
  const [first, second] = await Promise.all([pinnedHost("v2", options), pinnedHost("v2", options)])
  expect(first).toEqual(second)
  expect(readdirSync(dirname(first.binary))).toEqual(["opencode"])
  expect(readdirSync(join(env.XDG_CACHE_HOME, "waybill/hosts"))).toHaveLength(1)
  expect(messages[0]).toContain("Installing OpenCode 2.2.5")
})

test("a failed installation quotes npm and leaves nothing", async () => {
  const env = withNpm("echo no network >&2; exit 1")
  await expect(pinnedHost("v1", { env })).rejects.toThrow(/npm could not install opencode-.*no network/s)
  expect(readdirSync(join(env.XDG_CACHE_HOME, "waybill/hosts"))).toEqual([])
})

test("a server that dies or never listens is reported with its last output", async () => {
  const folder = programs({ dies: "echo bad config >&2; exit 7", stalls: "echo thinking; sleep 300" })
  const serve = (name, timeout) => serveHost({ binary: join(folder, name), line: "v1" }, { env: process.env, timeout })
  await expect(serve("dies")).rejects.toThrow(/ended with code 7.*bad config/s)
  await expect(serve("stalls", 1000)).rejects.toThrow(/no result after 1 s.*thinking/s)
})

test("finds its own package", () => {
  expect(packageFolder()).toBe(resolve(root))
})
