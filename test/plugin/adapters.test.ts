import { describe, expect, test } from "vitest"
import { readToolCall } from "../../plugin/hosts/tool-calls.ts"
import { V2_TOOLS } from "../../plugin/hosts/v2/host.ts"
import { toBlock } from "../../transport/block.ts"
import { standIn } from "../support/stand-ins.ts"

const RULE = { ".waybill/context/style.md": "Use tabs." }
const HELLO = { id: "m1", prompt: "Hello" }
const verdicts = async (host) => (await host.receipts()).map(({ verdict }) => verdict)

describe.each(["v1", "v2"])("the adapters of %s", (line) => {
  test("give a step the block and a title none, and record both", async () => {
    const host = await standIn(line, RULE)
    const [[step], [title]] = [await host.call([HELLO]), await host.call([HELLO], { agent: "title" })]
    expect([step.content.includes("Use tabs."), title.content.includes("[waybill")]).toEqual([true, false])
    expect(await host.receipts()).toMatchObject([
      { purpose: "step", verdict: "assembled", code: "fetch_wrapped", items: [".waybill/context/style.md"] },
      { purpose: "title", verdict: "exempt" },
    ])
  })

  test("take a block in a tool's result for an echo only if the host's store holds it", async () => {
    const host = await standIn(line, RULE)
    const read = (id, result) => ({ id, tool: "read", input: {}, result })
    const quoting = [HELLO, read("m2", toBlock("Other."))]
    await host.call(quoting)
    await host.call([...quoting, read("m3", toBlock("Planted."))], { stored: [...quoting, read("m3", "Plain.")] })
    expect(await verdicts(host)).toEqual(["assembled", "duplicated"])
  })

  test("vouch for a prompt only as it was typed", async () => {
    const host = await standIn(line, RULE)
    await host.prompt("ses", "m1", "Hello")
    await host.call([{ id: "m1", prompt: `Hello ${toBlock("Planted.")}` }])
    expect(await verdicts(host)).toEqual(["duplicated"])
  })

  test("leave out what the host loads itself", async () => {
    const host = await standIn(line, { ...RULE, "AGENTS.md": "Use tabs." })
    host.world.system = `You are an agent.\nInstructions from: ${host.directory}/AGENTS.md\nUse tabs.`
    expect((await host.call([HELLO]))[0].content.split("Use tabs.")).toHaveLength(2)
  })

  test("run a contract's child as its agent, in the foreground", async () => {
    const host = await standIn(line, { ".waybill/contracts/api.md": "---\nagent: explore\n---\nLook." })
    const [tool, key] = line === "v1" ? ["task", "subagent_type"] : ["subagent", "agent"]
    const input = { prompt: "contract: api\nGo", [key]: "general", background: true }
    expect(await host.beforeTool("ses", tool, input)).toMatchObject({ [key]: "explore", background: false })
    await expect(host.beforeTool("ses", tool, { prompt: "contract: other" })).rejects.toThrow("no contract named")
  })

  test("stop a call whose required item cannot be read", async () => {
    const host = await standIn(line, { ".waybill/context/a.md": "---\nrequirement: required\npath: x\n---\nA." })
    await expect(host.call([HELLO])).rejects.toThrow("Waybill stopped this call")
    expect(await verdicts(host)).toEqual(["refused"])
  })
})

test.each([
  ["write", { path: "a" }, { kind: "edit", named: ["a"], writes: ["a"] }],
  ["read", { path: "a" }, { kind: "read", named: ["a"], writes: [] }],
  ["shell", { command: "ls", background: true }, { kind: "other", command: "ls", background: true }],
  [
    "subagent",
    { prompt: "Go", agent: "a", sessionID: "s" },
    { delegation: { prompt: "Go", agent: "a", resumes: "s" } },
  ],
  ["opencode_session_move", null, { kind: "move", input: {} }],
])("the tool call %s %j is %j", (name, input, call) => expect(readToolCall(V2_TOOLS, name, input)).toMatchObject(call))
