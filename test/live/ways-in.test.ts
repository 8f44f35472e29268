// Each way in which people run OpenCode. The terminal is in install.test.ts, and `run` and `serve` are everywhere.
import { execFile, spawn } from "node:child_process"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { promisify } from "node:util"
import { expect, onTestFinished, test } from "vitest"
import { root } from "../support/command.ts"
import { API, copiesIn, PATH_RULES } from "../support/late-rules.ts"
import { LINES, openStage, RULE } from "../support/stage.ts"

const copiesSent = ({ provider }) =>
  provider.requests
    .filter(({ purpose }) => purpose === "step")
    .map((request) => [copiesIn(request, "Use tabs"), copiesIn(request, API)])

/** Speaks the Agent Client Protocol to a host, as an editor does. */
function openEditor({ host, env }, cwd) {
  const agent = spawn(host.binary, ["acp"], { cwd, env, stdio: ["pipe", "pipe", "ignore"] })
  onTestFinished(() => agent.kill("SIGKILL"))
  const waiting = []
  createInterface({ input: agent.stdout }).on("line", (line) => {
    const { id, method, result, error } = JSON.parse(line)
    if (!method) waiting[id](result ?? Promise.reject(new Error(JSON.stringify(error))))
  })
  return {
    ask: (method, params) =>
      new Promise((resolve) => {
        agent.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: waiting.push(resolve) - 1, method, params })}\n`)
      }),
  }
}

test.each(LINES)("on %s, an editor that uses ACP gets each rule once", async (line) => {
  const stage = await openStage(line)
  onTestFinished(stage.close)
  const cwd = stage.project("app", { ...RULE, ...PATH_RULES })
  stage.replies["Look around"] = [{ calls: [stage.tools.read("src/api/a.ts")] }, "Done."]
  const editor = openEditor(stage, cwd)
  await editor.ask("initialize", { protocolVersion: 1, clientCapabilities: {} })
  const { sessionId } = await editor.ask("session/new", { cwd, mcpServers: [] })
  await editor.ask("session/prompt", { sessionId, prompt: [{ type: "text", text: "Look around" }] })
  expect(copiesSent(stage)).toEqual([
    [1, 0],
    [1, 1],
  ])
  await expect.poll(async () => (await stage.audit(cwd, sessionId)).verdict, { timeout: 10_000 }).toBe("pass")
})

test("under Node with the desktop app's environment, calls are delivered, and the commands find the records", async () => {
  const stage = await openStage("v1")
  onTestFinished(stage.close)
  const cwd = stage.project("app", RULE)
  const own = { OPENCODE_CLIENT: "desktop", XDG_STATE_HOME: join(stage.env.XDG_CONFIG_HOME, "ai.opencode.desktop") }
  const args = [join(root, "test/rig/node-host.js"), stage.provider.url]
  await promisify(execFile)(process.execPath, args, { cwd, env: { ...stage.env, ...own } })
  expect(stage.provider.requests.map((request) => copiesIn(request, "Use tabs"))).toEqual([1])

  const { calls } = await stage.audit(cwd, undefined, {
    onCall: ({ call }) => expect(call.journal.header.host.binary).toBe(""),
  })
  expect(calls).toMatchObject([{ verdict: "delivered" }])
  expect((await stage.waybill(cwd, "prune", "--all", "--json")).json().sessions).toEqual(["ses_desktop"])
})
