import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { pinnedHost } from "../../qualification/hosts/index.ts"
import { command, scratch, waybill } from "../support/command.ts"
import { installed } from "../support/installed.ts"
import { blocksIn, EARLY, LINES, openStage, RULE, WAYBILL } from "../support/stage.ts"

const failed = ({ checks }) => checks.filter(({ verdict }) => verdict === "fail").map(({ name }) => name)

/** The processes whose environment names this folder. */
function processesIn(folder) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8").includes(folder)
    } catch {
      return false
    }
  })
}

describe.each(LINES)("on %s", (line) => {
  async function qualify(files, ...flags) {
    const [cwd, home] = [scratch({ ".git/HEAD": "ref: refs/heads/topic\n", ...files }), scratch()]
    const result = await waybill(["qualify", "--json", "--host", (await pinnedHost(line)).binary, ...flags], {
      cwd,
      env: { HOME: home },
    })
    return { code: result.code, ...result.json(), home }
  }

  test("the instrument qualifies, and leaves only a mark in the user's home", async () => {
    const result = await qualify({})
    expect([result.code, result.verdict, failed(result), result.checks.length]).toEqual([0, "pass", [], 15])
    expect(result.calls.filter(({ verdict }) => verdict === "altered")).toHaveLength(2)
    const left = readdirSync(result.home, { recursive: true }).filter(
      (path) => !".local/state/waybill/qualified".startsWith(path),
    )
    expect(left).toEqual([expect.stringMatching(/qualified.opencode-\d/)])
  })

  test("--project goes through the project's own plugins and rules", async () => {
    const rules = {
      ...RULE,
      ".cursor/rules/a.mdc": "---\nalwaysApply: true\n---\nBe brief.",
      ".waybill/context/topic.md": "---\nbranches: topic\n---\nOn topic.",
    }
    const result = await qualify(
      { ...rules, "opencode.jsonc": `// Ours\n${JSON.stringify({ plugin: [WAYBILL] })}` },
      "--project",
    )
    expect([result.code, failed(result)]).toEqual([0, []])
    expect(result.calls.find(({ verdict }) => verdict === "delivered").items).toEqual(
      expect.arrayContaining(Object.keys(rules).filter((path) => path.startsWith("."))),
    )
  })

  test.runIf(line === "v1")("--project reads the file that `init --global` writes to", async () => {
    const [cwd, home] = [
      scratch({ ".git/HEAD": "", ...RULE }),
      scratch({ ".config/opencode/config.json": '{ "plugin": [] }' }),
    ]
    const run = (...args) => waybill([...args, "--json"], { cwd, env: { HOME: home } })
    expect((await run("init", "--global")).json().file).toMatch(/opencode.config\.json$/)
    expect(failed((await run("qualify", "--project", "--host", (await pinnedHost(line)).binary)).json())).toEqual([])
  })

  test.each([
    ["no Waybill", [], "plugin loaded"],
    ["a wrapper beneath it", [[EARLY, { wrap: true }], WAYBILL], "tool loop"],
  ])("--project with %s fails, and names the broken link", async (_, plugin, link) => {
    const result = await qualify({ ...RULE, "opencode.json": JSON.stringify({ plugin }) }, "--project")
    expect([result.code, failed(result)[0], existsSync(join(result.home, ".local"))]).toEqual([1, link, false])
  })

  test("--model makes one call through the user's own set-up", async () => {
    const stage = await openStage(line)
    onTestFinished(stage.close)
    const directory = stage.project("bare")
    const { code, json } = await stage.waybill(
      directory,
      "qualify",
      "--json",
      "--model",
      "anthropic/m1",
      "--host",
      (await pinnedHost(line)).binary,
    )
    expect([code, failed(json()), existsSync(join(directory, ".waybill"))]).toEqual([0, [], false])
    expect(stage.provider.requests.map((request) => [request.format, blocksIn(request)])).toEqual([["anthropic", 1]])
  })

  test.runIf(process.platform === "linux")("Ctrl-C leaves no process and no folder", async () => {
    const [home, temporary] = [scratch(), scratch()]
    const args = [...command, "qualify", "--host", (await pinnedHost(line)).binary]
    const child = spawn(process.execPath, args, {
      cwd: home,
      env: { PATH: process.env.PATH, HOME: home, TMPDIR: temporary },
      stdio: "ignore",
    })
    await expect.poll(() => processesIn(`${temporary}/waybill-sandbox-`).length, { timeout: 60_000 }).toBeGreaterThan(0)
    await new Promise((resolve) => setTimeout(resolve, 700))
    child.kill("SIGINT")
    await once(child, "exit")
    await expect.poll(() => processesIn(temporary)).toEqual([])
    expect(readdirSync(temporary).filter((name) => name.startsWith("waybill"))).toEqual([])
  })
})

test("Kilo's CLI, a fork of V1, qualifies", async () => {
  const name = `@kilocode/cli-${process.platform}-${process.arch}`
  const binary = join(installed("kilo", `${name}@7.7.9`), name, "bin/kilo")
  const { stdout } = await waybill(["qualify", "--host", binary], { cwd: scratch(), env: { HOME: scratch() } })
  expect(stdout).toMatch(/PASS {2}OpenCode 7\.7\.9 is qualified/)
})
