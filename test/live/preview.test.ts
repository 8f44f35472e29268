import { describe, expect, test } from "vitest"
import { LINES, RULE, useStage } from "../support/stage.ts"

const FILES = {
  ...RULE,
  "AGENTS.md": "Be brief.",
  ".cursor/rules/same.mdc": "---\nalwaysApply: true\n---\nBe brief.",
  ".waybill/context/css.md": "---\npaths: '*.css'\n---\nSort the CSS.",
}
const CONTRACT = "---\nagent: general\nreceives: css.md\nwrites: src/**\n---\nBuild it."
const blockOf = ({ system }) => /\[waybill v1 begin (\w+)\].*\[waybill v1 end \1\]/s.exec(system.join("\n"))[0]

describe.each(LINES)("on %s, preview prints the very block that is sent", (line) => {
  const stage = useStage(line)
  async function expectPrinted(directory, request, ...flags) {
    expect((await stage.waybill(directory, "preview", "--json", ...flags)).json().block).toBe(blockOf(request))
    expect((await stage.waybill(directory, "preview", ...flags)).stdout).toContain(`${blockOf(request)}\n`)
  }

  test("without contracts", async () => {
    const directory = stage.project("plain", FILES)
    await expectPrinted(directory, stage.requestsOf(await stage.session(directory, "Hello"))[0])
    await expectPrinted(
      directory,
      stage.requestsOf(await stage.session(directory, "Make src/a.css"))[0],
      "--path",
      "src/a.css",
    )
  })

  test("with contracts: to the lead, to a child under one, and to a child without", async () => {
    const directory = stage.project("contracts", { ...FILES, ".waybill/contracts/api.md": CONTRACT })
    stage.replies.Delegate = ["contract: api\nGo", "Look around"].map((prompt) => ({
      calls: [stage.tools.delegate(prompt)],
    }))
    const id = await stage.session(directory, "Delegate")
    const [lead] = stage.requestsOf(id)
    const [bound, free] = stage.provider.requests.filter(({ parentSession }) => parentSession === id)
    expect([lead, bound, free].map((each) => /contract: NAME|Build it/.exec(blockOf(each))?.[0])).toEqual([
      "contract: NAME",
      "Build it",
      undefined,
    ])
    await expectPrinted(directory, lead)
    await expectPrinted(directory, bound, "--contract", "api")
    await expectPrinted(directory, free, "--sub-agent", "--agent", "general")
  })
})
