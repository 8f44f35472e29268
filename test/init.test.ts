import { execFileSync } from "node:child_process"
import {
  chmodSync,
  existsSync,
  lstatSync,
  readFileSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { parse } from "jsonc-parser"
import { describe, expect, test } from "vitest"
import { addPlugin, projectConfigs, removePlugin } from "../cli/init/edit.ts"
import { ConfigFile } from "../workspace/opencode/config-file.ts"
import { command, root, scratch, waybill } from "./support/command.ts"

const HERE = realpathSync(root)
const GIT = "git+https://example.com/team/opencode-waybill.git"
const W = JSON.stringify(GIT)
const COPY = JSON.stringify({ name: "opencode-waybill" })
const read = (folder, name = "opencode.json") => readFileSync(join(folder, name), "utf8")

describe("editing a config", () => {
  test.each([
    ["opencode.json", "opencode.json"],
    [".opencode", ""],
  ])("refuses where %s links out of the worktree", (name, target) => {
    const [folder, outside] = [scratch(), scratch({ "opencode.json": "{}" })]
    symlinkSync(join(outside, target), join(folder, name))
    expect(() => addPlugin(projectConfigs(folder), GIT)).toThrow(/leads outside the worktree through a link/)
    expect(read(outside)).toBe("{}")
  })

  test.each([
    ["one line", '{ "plugin": ["a"] }', `{ "plugin": [${W}, "a"] }`],
    ["no list", '{\n\t"model": "m"\n}', `{\n\t"plugin": [${W}],\n\t"model": "m"\n}`],
    ["only a schema", '{\n  "$schema": "s"\n}\n', `{\n  "$schema": "s",\n  "plugin": [${W}]\n}\n`],
    ["nothing", "{}", `{"plugin": [${W}]}`],
    ["V2's key", '{\n  "plugins": ["a"]\n}', `{\n  "plugin": [${W}],\n  "plugins": ["a"]\n}`],
    [
      "a BOM, CRLF, comments and trailing commas",
      '\uFEFF{\r\n  "plugin": [ // ours\r\n    // about a\r\n    "a", /* b */\r\n  ],\r\n}',
      `\uFEFF{\r\n  "plugin": [ // ours\r\n    ${W},\r\n    // about a\r\n    "a", /* b */\r\n  ],\r\n}`,
    ],
  ])("adds once and takes out again, to the byte: %s", (_, before, after) => {
    const folder = scratch({ "opencode.json": before })
    expect(addPlugin(projectConfigs(folder), GIT).action).toBe("added")
    expect(addPlugin(projectConfigs(folder)).action).toBe("unchanged")
    expect(read(folder)).toBe(after)
    expect(removePlugin(projectConfigs(folder)).action).toBe("removed")
    expect(read(folder)).toBe(before)
  })

  test("no layout loses a comment or another value", () => {
    const gap = fc.constantFrom("", " ", "\n  ", "\r\n\t", " // note, ]\n", "/* note, */")
    const names = fc.shuffledSubarray(['"a"', '["b", {}]', '"ours"'])
    const file = new ConfigFile(join(scratch(), "opencode.json"))
    const property = fc.property(names, fc.infiniteStream(gap), fc.boolean(), (items, gaps, trailing) => {
      const list = items.join("_,_") + (trailing && items.length > 0 ? "_," : "")
      const before = `_{_"$schema":_"s"_,_"plugin":_[_${list}_]_}_`.replace(/_/g, () => gaps.next().value)
      file.text = before
      file.removeAll(({ spec }) => spec === "ours", true)
      file.addFirst("ours")
      const others = parse(before).plugin.filter((item) => item !== "ours")
      const errors = []
      expect(parse(file.text, errors, { allowTrailingComma: true })).toEqual({
        $schema: "s",
        plugin: ["ours", ...others],
      })
      expect(errors).toEqual([])
      expect(file.text.match(/note/g)).toEqual(before.match(/note/g))
    })
    fc.assert(property, { seed: 1, numRuns: 1000 })
  })

  test.each([
    ["a git URL", { plugin: ["a", [`${GIT}#v1`, { inject: false }]] }, `${GIT}#v1`],
    ["V2's form", { plugin: ["a"], plugins: [{ package: "./vendor", options: { inject: false } }] }, "./vendor"],
    ["a file URL", { plugin: ["a", [`file://${HERE}`, { inject: false }]] }, `file://${HERE}`],
    ["the entry file", { plugin: ["a", [`${HERE}/plugin/server.ts`, { inject: false }]] }, HERE],
    ["a folder that has gone", { plugin: ["a", ["/gone/opencode-waybill", { inject: false }]] }, HERE],
  ])("moves %s first, with its options", (_, config, spec) => {
    const folder = scratch({ "opencode.json": JSON.stringify(config), "vendor/package.json": COPY })
    expect(addPlugin(projectConfigs(folder)).action).toBe("updated")
    const { plugin, plugins = [] } = parse(read(folder))
    expect([...plugin, ...plugins]).toEqual([[spec, { inject: false }], "a"])
  })

  test("leaves plugins with similar names alone", () => {
    const plugin = ["waybill-extras", "not-waybill", "@waybill/other", "./waybill"]
    const folder = scratch({ "opencode.json": JSON.stringify({ plugin }), "waybill/index.js": "" })
    expect(removePlugin(projectConfigs(folder)).action).toBe("absent")
  })

  test("goes into the file whose plugins load first", () => {
    const folder = scratch({
      "opencode.jsonc": '{"plugin":["a"]}',
      ".opencode/opencode.json": '{"plugin":["../vendor","b"]}',
      "vendor/package.json": COPY,
    })
    addPlugin(projectConfigs(folder))
    expect(parse(read(folder, "opencode.jsonc")).plugin).toEqual(["./vendor", "a"])
    expect(parse(read(folder, ".opencode/opencode.json")).plugin).toEqual(["b"])
    expect(existsSync(join(folder, "opencode.json"))).toBe(false)
  })

  test("keeps a link and the file's mode", () => {
    const folder = scratch({ "real.json": "// none yet" })
    chmodSync(join(folder, "real.json"), 0o600)
    symlinkSync("real.json", join(folder, "opencode.json"))
    addPlugin(projectConfigs(folder), GIT)
    expect(parse(read(folder, "real.json")).plugin).toEqual([GIT])
    expect(lstatSync(join(folder, "opencode.json")).isSymbolicLink()).toBe(true)
    expect(statSync(join(folder, "real.json")).mode & 0o777).toBe(0o600)
  })

  test.each([
    ['{\n"a": 1\n"b": 2}', "opencode.json:3: comma expected"],
    ["[]", "opencode.json:1: the config must be an object"],
    ['{\n"plugin": "a"}', 'opencode.json:2: "plugin" must be a list'],
    ['{"plugin": [],\n"plugin": []}', 'opencode.json:2: "plugin" is given twice'],
    [`{"plugin": [[${W}, {"a":1}], [${W}, {"a":2}]]}`, "different options"],
    [Buffer.from("\uFEFF{}", "utf16le"), "is not UTF-8"],
  ])("leaves a broken config untouched (%#)", (content, message) => {
    const folder = scratch({ "opencode.json": content })
    expect(() => addPlugin(projectConfigs(folder))).toThrow(message)
    expect(readFileSync(join(folder, "opencode.json"))).toEqual(Buffer.from(content))
  })
})

describe("waybill init", () => {
  test("edits the worktree's config, and says what it found and what it records", async () => {
    const folder = scratch({
      "opencode.json": "{}",
      ".waybill/context/a.md": "A.",
      ".cursor/rules/b.mdc": "B.",
      "src/x": "",
    })
    execFileSync("git", ["init", "--quiet"], { cwd: folder })
    execFileSync("git", ["add", "opencode.json"], { cwd: folder })
    const where = { cwd: join(folder, "src"), env: { HOME: scratch() } }
    const { code, stdout } = await waybill(["init"], where)
    expect(code).toBe(0)
    expect(parse(read(folder)).plugin).toEqual([HERE])
    const records = join(where.env.HOME, ".local/state/waybill")
    for (const said of [/Waybill +1 /, /Cursor +1 /, "Git tracks", records, "prune --all", "waybill audit"]) {
      expect(stdout).toMatch(said)
    }
    const shared = await waybill(["init", "--json", "--plugin", GIT.slice("git+".length)], where)
    expect(shared.json()).toMatchObject({ action: "updated", plugin: GIT, warnings: [] })
  })

  test("--global joins the one list that V1 keeps, warns of npx's cache, and can be undone", async () => {
    const [first, last] = [".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"]
    const HOME = scratch({ [first]: "{}", [last]: '{"plugin":["a"]}', "_npx/1/copy/package.json": COPY })
    const where = { cwd: scratch(), env: { HOME } }
    const copy = join(HOME, "_npx/1/copy")
    const added = await waybill(["init", "--global", "--json", "--plugin", copy], where)
    expect(added.json().warnings).toEqual([expect.stringContaining("npx")])
    expect(parse(read(HOME, last)).plugin).toEqual([copy, "a"])
    expect((await waybill(["init", "--global", "--remove"], where)).stdout).toContain("Removed Waybill")
    expect([read(HOME, first), read(HOME, last)]).toEqual(["{}", '{"plugin":["a"]}'])
  })

  test("refuses a folder that is not Waybill", async () => {
    const cwd = scratch()
    const { code, stderr } = await waybill(["init", "--plugin", "nowhere"], { cwd, env: { HOME: scratch() } })
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("nowhere is not a folder") })
    expect(existsSync(join(cwd, "opencode.json"))).toBe(false)
  })
})

describe("the sidebar's entry", () => {
  const init = (cwd, ...flags) => waybill(["init", "--plugin", GIT, ...flags], { cwd, env: { HOME: cwd } })

  test.each([
    ["is made in a new file, which goes with it", {}],
    ["joins the user's own", { "tui.json": '{\n  // Mine.\n  "theme": "dark",\n  "plugin": ["a"]\n}\n' }],
  ])("%s", async (_, files) => {
    const folder = scratch({ ".git/HEAD": "", ...files })
    await init(folder)
    await init(folder)
    expect(parse(read(folder, "tui.json")).plugin).toEqual([GIT, ...(files["tui.json"] ? ["a"] : [])])
    await init(folder, "--remove")
    expect(existsSync(join(folder, "tui.json")) ? read(folder, "tui.json") : undefined).toBe(files["tui.json"])
  })

  test("is left out, with a warning, where that file is broken", async () => {
    const folder = scratch({ ".git/HEAD": "", "tui.json": "{ broken" })
    expect(await init(folder)).toMatchObject({ code: 0, stdout: expect.stringMatching(/Warning.*tui\.json:1/) })
    expect([parse(read(folder)).plugin, read(folder, "tui.json")]).toEqual([[GIT], "{ broken"])
  })
})

describe("the cost of each tool", () => {
  const shared = Array.from({ length: 9 }, (_, at) => `Name each thing for what it does, in case ${at}.`).join("\n")
  const files = {
    ".git/HEAD": "",
    ".kiro/steering/a.md": `${shared}\n${"Kiro says more. ".repeat(50)}`,
    ".kiro/steering/must.md": "Pinned.",
    "GEMINI.md": `${shared}\nGemini too.`,
    ".waybill/config.json": '{\n  // Ours.\n  "rules": { "**/must.md": { "requirement": "required" } }\n}\n',
  }
  const sent = async (cwd, env) =>
    (await waybill(["preview", "--json"], { cwd, env })).json().block.match(/(?<=source=")[^"]+/g)

  test("is shown with the overlap, and without a terminal all are kept", async () => {
    const [cwd, env] = [scratch(files), { HOME: scratch() }]
    const { stdout } = await waybill(["init"], { cwd, env })
    expect(stdout).toMatch(
      /1 +Kiro +2 +4\d\d\n2 +Gemini CLI +1 +1\d\d\n\nGemini CLI and Kiro overlap by about \d+ tokens, which every call pays for twice/,
    )
    expect(await sent(cwd, env)).toHaveLength(3)
    writeFileSync(join(cwd, ".waybill/config.json"), `{${/Gemini CLI: (.*)/.exec(stdout)[1]}}`)
    expect(await sent(cwd, env)).toEqual([".kiro/steering/a.md", ".kiro/steering/must.md"])
  })

  test.skipIf(process.platform !== "linux")("is a choice in a terminal, which spares what is pinned", async () => {
    const [cwd, env] = [scratch(files), { HOME: scratch(), PATH: process.env.PATH }]
    const init = [process.execPath, ...command, "init"].map((word) => `'${word}'`).join(" ")
    const screen = execFileSync("script", ["-qec", init, "/dev/null"], { cwd, env, input: "7\n", encoding: "utf8" })
    expect(screen).toContain('"7" is no tool')
    execFileSync("script", ["-qec", init, "/dev/null"], { cwd, env, input: "1, 2\n" })
    expect([await sent(cwd, env), read(cwd, ".waybill/config.json")]).toEqual([
      [".kiro/steering/must.md"],
      expect.stringContaining("// Ours."),
    ])
  })
})
