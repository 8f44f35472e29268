import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { writeTree } from "../support/command.ts"
import { blocksIn, LINES, openStage, RULE, WAYBILL } from "../support/stage.ts"

// The two plugins take about 500 MB, so this runs only on request: see docs/architecture.md.
const folder = process.env.WAYBILL_NEIGHBOURS
const [DCP, OMO] = ["@tarquinen/opencode-dcp", "oh-my-opencode"].map((name) => join(folder ?? "", "node_modules", name))

describe.runIf(folder).each(LINES)("on %s", (line) => {
  test.each([
    ["first", [WAYBILL, DCP, OMO]],
    ["last", [DCP, OMO, WAYBILL]],
  ])("listed %s beside two popular plugins, all keep working and the verdicts are true", async (_, plugins) => {
    const env = { OMO_DISABLE_POSTHOG: "1", OMO_SEND_ANONYMOUS_TELEMETRY: "0" }
    const stage = await openStage(line, { plugins, env })
    onTestFinished(stage.close)
    writeTree(join(stage.env.XDG_CONFIG_HOME, "opencode"), {
      "dcp.json": JSON.stringify({ autoUpdate: false }),
      "oh-my-opencode.json": JSON.stringify({
        auto_update: false,
        disabled_mcps: ["websearch", "context7", "grep_app"],
      }),
    })
    const directory = stage.project("app", RULE)
    await stage.start()
    const read = { calls: [stage.tools.read("note.txt")] }
    stage.replies.Work = [read, { status: 500 }, read, "Done."]
    const id = await stage.server.createSession(directory)
    expect(await stage.server.prompt(id, "Work")).toEqual({ text: "Done." })
    await stage.server.compact(id)
    await stage.server.prompt(id, "Go on")
    await stage.server.stop()

    const requests = stage.requestsOf(id)
    const isDue = ({ purpose }) => purpose === "step" || (purpose === "compaction" && line === "v2")
    expect(requests.map((request) => [blocksIn(request), request.rejected])).toEqual(
      requests.map((request) => [isDue(request) ? 1 : 0, undefined]),
    )
    const { verdict, calls } = await stage.audit(directory, id, { recordsOnly: false })
    expect(calls.map((call) => call.verdict).sort()).toEqual(
      requests.map((request) => (isDue(request) ? "delivered" : "exempt")).sort(),
    )
    expect(verdict).toBe("pass")

    // Both are written for V1, and V2 does not load them.
    const { raw, tools } = requests.find(({ purpose }) => purpose === "step")
    expect([raw.includes("dcp-message-id"), tools.includes("compress"), /Sisyphus/.test(raw)]).toEqual(
      Array(3).fill(line === "v1"),
    )
  })
})
