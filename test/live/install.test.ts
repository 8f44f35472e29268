import { execFile } from "node:child_process"
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { promisify } from "node:util"
import { globSync } from "tinyglobby"
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest"
import { ADAPTERS } from "../../qualification/hosts/driver.ts"
import { installEnvironment } from "../../qualification/user-setup.ts"
import { root } from "../support/command.ts"
import { blocksIn, LINES, openStage, RULE } from "../support/stage.ts"
import { hasTmux, openTerminal } from "../support/terminal.ts"

const outside = mkdtempSync(join(tmpdir(), "waybill-install-"))
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd })).stdout
const repository = join(outside, "repository")
const gitUrl = `git+file://${repository}`
const commandFrom = (form) => join(outside, form, "node_modules", ".bin", "waybill")

beforeAll(async () => {
  // A repository of the files as they are now, so that uncommitted work is tested too.
  const files = (await run(root, "git", "ls-files", "--cached", "--others", "--exclude-standard")).trim().split("\n")
  for (const file of files.filter((each) => existsSync(join(root, each))))
    cpSync(join(root, file), join(repository, file))
  await run(repository, "git", "init")
  await run(repository, "git", "add", "--all")
  await run(repository, "git", "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "--message=All")
  // Packing in the checkout would rebuild dist/ under the other tests.
  cpSync(join(root, "dist"), join(repository, "dist"), { recursive: true })
  await run(repository, "npm", "pack", "--ignore-scripts", "--pack-destination", outside)
  const install = (form, spec) => run(outside, "npm", "install", "--prefer-offline", "--prefix", form, spec)
  await install("pack", join(outside, "opencode-waybill-0.1.0.tgz"))
  await install("git", gitUrl)
})
afterAll(() => rmSync(outside, { recursive: true, force: true }))

/** A host that can install packages. */
async function openOutside(line, plugins = []) {
  const env = { ...installEnvironment(), npm_config_prefer_offline: "true" }
  const stage = await openStage(line, { plugins, env, timeout: 200_000 })
  onTestFinished(stage.close)
  return stage
}

test.each(["pack", "git"])(
  "installed from %s, Node imports the library and the plugin, as the desktop app does",
  async (form) => {
    const script = `
    const [{ compile }, { default: plugin }] = await Promise.all([import("opencode-waybill"), import("opencode-waybill/server")])
    console.log(typeof compile, Object.keys(await plugin.server({ directory: ".", client: {} })).includes("chat.params"))`
    const options = { cwd: join(outside, form), env: { PATH: process.env.PATH, HOME: join(outside, `home-${form}`) } }
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], options)
    expect(stdout).toBe("function true\n")
  },
)

test("two hosts that start at once on an unbuilt copy both come up", async () => {
  const stages = await Promise.all(LINES.map((line) => openOutside(line)))
  const files = { ...RULE, "opencode.json": JSON.stringify({ plugin: [stages[0].copyOfPackage("unbuilt")] }) }
  await Promise.all(stages.map((stage) => stage.run(stage.project("app", files), "Hello", { title: "Test" })))
  expect(stages.map(({ provider }) => provider.requests.map(blocksIn))).toEqual([[1], [1]])
})

describe.each(LINES)("on %s", (line) => {
  test.each([
    ["pack", []],
    // As `init` spells a remote repository that has another name than ours.
    ["git", ["--plugin", `opencode-waybill@${gitUrl}`]],
  ])("installed from %s, with %j: init, work, audit and uninstall", async (form, flags) => {
    const stage = await openOutside(line)
    const cwd = stage.project("app", RULE)
    const waybill = async (...args) =>
      (await promisify(execFile)(commandFrom(form), args, { cwd, env: stage.env })).stdout

    await waybill("init", ...flags)
    await stage.run(cwd, "Hello", { title: "Test" })
    expect(await waybill("audit")).toMatch(/^PASS {2}1 call: 1 delivered/)
    await waybill("init", "--remove")
    await stage.run(cwd, "Hello", { title: "Test" })
    expect(stage.provider.requests.map(blocksIn)).toEqual([1, 0])
  })

  test("a copy that the host installed from git builds its bundle once, and the next start uses that", async () => {
    const stage = await openOutside(line, [`opencode-waybill@${gitUrl}`])
    const cwd = stage.project("app", RULE)
    const builtAt = () =>
      globSync("**/opencode-waybill/dist/server/index.mjs", { cwd: stage.root, dot: true, absolute: true }).map(
        (path) => statSync(path).mtimeMs,
      )
    await stage.run(cwd, "Hello", { title: "Test" })
    const first = builtAt()
    await stage.run(cwd, "Hello", { title: "Test" })
    expect([first.length, builtAt(), stage.provider.requests.map(blocksIn)]).toEqual([1, first, [1, 1]])
    expect((await stage.audit(cwd, undefined, { all: true })).verdict).toBe("pass")
  })

  test("the walkthrough's commands give what it shows", async () => {
    const stage = await openOutside(line)
    const write = (error) => ({ calls: [stage.tools.write("src/api/orders.ts", `throw new ${error}("todo")\n`)] })
    const mend = (request) => (request.raw.includes("line 1 breaks") ? write("ApiError") : "Not told.")
    stage.replies["Add a handler"] = [write("Error"), write("Error"), mend, "Done."]
    const page = readFileSync(join(root, "docs/walkthrough.md"), "utf8").replaceAll(
      "git+https://HOST/OWNER/waybill.git",
      gitUrl,
    )
    const blocks = (kind) =>
      Array.from(page.matchAll(new RegExp(`\`\`\`${kind}\\n(.*?)\`\`\``, "gs")), ([, text]) => text)
    // V2 would leave its shared service running.
    const script = blocks("sh")
      .join("")
      .replace("opencode run", `opencode run ${ADAPTERS[line].standalone.join(" ")} </dev/null`)
    const prefix = join(stage.root, "global")
    const env = {
      ...stage.env,
      npm_config_prefix: prefix,
      PATH: [join(prefix, "bin"), dirname(stage.host.binary), stage.env.PATH].join(":"),
    }
    const { stdout } = await promisify(execFile)("sh", ["-ec", script], { cwd: stage.env.HOME, env })
    for (const shown of blocks("text")) expect(stdout).toContain(shown)
  })

  test.skipIf(!hasTmux && !process.env.CI)(
    "the terminal shows the rules in force and a fault, at no model call",
    async () => {
      const stage = await openStage(line, { plugins: [] })
      onTestFinished(stage.close)
      const cwd = stage.project("app", RULE)
      await promisify(execFile)(commandFrom("pack"), ["init", "--global"], { cwd, env: stage.env })
      const terminal = await openTerminal(stage, cwd, ...ADAPTERS[line].standalone)
      await terminal.enter("Hello")
      await terminal.shows(/Waybill: 1 rule, delivered/)
      const sent = stage.provider.requests.length
      await terminal.enter("/waybill", "Waybill: rules in force")
      await terminal.shows(/delivered\. It arrived unchanged.*Sent whole:.*style\.md.*waybill audit ses_/s)
      expect(stage.provider.requests.length).toBe(sent)
      terminal.press("Escape")
      await expect.poll(terminal.screen, { timeout: 10_000 }).not.toContain("Sent whole")

      stage.replies.Again = [{ status: 401 }]
      await terminal.enter("Again")
      await terminal.shows(/Waybill: 1 rule, rejected/)
      expect(terminal.screen().match(/Waybill: /g)).toHaveLength(1)
    },
  )
})
