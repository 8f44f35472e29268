import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { rule } from "../candidates/support.ts"
import { writeTree } from "../support/command.ts"
import { copiesIn, delivered, prefixBreaks, stepsOf } from "../support/late-rules.ts"
import { LINES, useStage } from "../support/stage.ts"

const MCP_SERVER = `import { createInterface } from "node:readline"
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  const hello = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: method === "initialize" ? hello : { tools: [] } }))
}`

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line, { commands: true })
  const read = (path) => ({ calls: [stage.tools.read(path)] })

  /** How often each step had each text. No step may break the cache. */
  async function copies(directory, id, ...texts) {
    const steps = stepsOf(stage, id)
    await delivered(stage, directory, id)
    expect(prefixBreaks(steps)).toEqual([])
    return texts.map((text) => steps.map((step) => copiesIn(step, text)))
  }

  test.each([
    ["alone", {}],
    ["beside AGENTS.md", { "AGENTS.md": "SHARED text." }],
  ])("CLAUDE.md and what it includes arrive once, %s", async (name, files) => {
    const directory = stage.project(name, {
      "CLAUDE.md": "OWN text. @docs/a.md @AGENTS.md",
      "docs/a.md": "INCLUDED text.",
      ...files,
    })
    const id = await stage.session(directory, "Hello")
    expect(await copies(directory, id, "OWN text", "INCLUDED text", "SHARED text")).toEqual([
      [1],
      [1],
      [Object.keys(files).length],
    ])
  })

  test("a subfolder's files arrive once after a read beneath them, whoever sends them", async () => {
    const both = { "both/AGENTS.md": "BOTH text.", "both/CLAUDE.md": "BOTH text.", "both/deep/a.ts": "" }
    const directory = stage.project("nested", { ...both, "one/CLAUDE.md": "ONE text.", "one/a.ts": "" })
    stage.replies["Look at"] = [read("one/a.ts"), read("both/deep/a.ts"), "Done."]
    const id = await stage.session(directory, "Look at one/a.ts and both/deep/a.ts")
    await stage.server.stop()
    await stage.start()
    await stage.server.prompt(id, "Again")
    expect(await copies(directory, id, "ONE text", "BOTH text")).toEqual([
      [0, 1, 1, 1],
      [0, 0, 1, 1],
    ])
  })

  test("a write waits for the AGENTS.md that the host has not sent", async () => {
    const directory = stage.project("written", { "pkg/AGENTS.md": "NESTED text." })
    const write = { calls: [stage.tools.write("pkg/new.ts", "")] }
    stage.replies.Write = [write, write, "Done."]
    const id = await stage.session(directory, "Write")
    expect(await copies(directory, id, "NESTED text", "repeat this call")).toEqual([
      [0, 1, 1],
      [0, 1, 1],
    ])
  })

  test("an edit to AGENTS.md is left to the host", async () => {
    const directory = stage.project("edited", { "AGENTS.md": "Old text." })
    const id = await stage.session(directory, "Hello")
    writeTree(directory, { "AGENTS.md": "New text." })
    await stage.server.prompt(id, "Again")
    expect((await stage.audit(directory, id)).calls.map(({ items }) => items)).toEqual([[], []])
  })

  test("started in a subfolder, a session has that folder's rules at once", async () => {
    const directory = stage.project("inner", {
      "pkg/CLAUDE.md": "INNER text.",
      "pkg/.cursor/rules/a.mdc": rule("alwaysApply: true", "CURSOR text."),
    })
    const id = await stage.session(join(directory, "pkg"), "Hello")
    expect(await copies(directory, id, "INNER text", "CURSOR text")).toEqual([[1], [1]])
  })

  test("opencode-rules' keywords and tools are tested against the real session", async () => {
    const directory = stage.project("conditions", {
      "opencode.json": JSON.stringify({ mcp: { notes: { type: "local", command: [process.execPath, "server.mjs"] } } }),
      "server.mjs": MCP_SERVER,
      ".opencode/rules/word.md": rule("keywords: [release]", "WORD text."),
      ".opencode/rules/tool.md": rule("tools: [read]", "TOOL text."),
      ".opencode/rules/mcp.md": rule("tools: [mcp_notes]", "MCP text."),
      ".opencode/rules/none.md": rule("tools: [mcp_other]", "NONE text."),
    })
    const id = await stage.session(directory, "Hello")
    await stage.server.prompt(id, "Prepare the Release")
    expect(await copies(directory, id, "WORD text", "TOOL text", "NONE text")).toEqual([
      [0, 1],
      [1, 1],
      [0, 0],
    ])
    await expect
      .poll(async () => (await stage.server.prompt(id, "Again")) && copiesIn(stepsOf(stage, id).at(-1), "MCP text"), {
        timeout: 20_000,
      })
      .toBe(1)
  })

  test("the user's own folders arrive once", async () => {
    writeTree(stage.env.HOME, { ".claude/CLAUDE.md": "HOME text.", ".claude/rules/a.md": "RULES text." })
    writeTree(stage.env.XDG_CONFIG_HOME, { "opencode/rules/a.md": "GLOBAL text." })
    const directory = stage.project("home")
    const id = await stage.session(directory, "Hello")
    expect(await copies(directory, id, "HOME text", "RULES text", "GLOBAL text")).toEqual([[1], [1], [1]])
  })
})
