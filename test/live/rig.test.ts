import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { findHost, toolsFor } from "../../qualification/hosts/index.ts"
import { root, scratch } from "../support/command.ts"
import { MODELS } from "../support/models.ts"
import { LINES, openStage, useStage } from "../support/stage.ts"

const MARKER = `
import { writeFileSync } from "node:fs"
const farewell = ({ name }) => async () => writeFileSync(process.env.HOME + "/disposed-" + name, "")
export default {
  id: import.meta.url,
  server: async (_, options) => ({
    "experimental.chat.system.transform": async (_, { system }) => void (system[0] += " @" + options.name),
    dispose: farewell(options),
  }),
  async setup({ session, options }) {
    if (!session?.hook) return
    await session.hook("context", ({ system }) => void system.push({ type: "text", text: "@" + options.name }))
    return farewell(options)
  },
}`

const plugins = ["first", "second"].map((name) => ({ source: MARKER, options: { name } }))
const config = { command: { greet: { template: "greet $ARGUMENTS" } } }
const eventually = (check) => vi.waitFor(check, { timeout: 20_000 })

function isRunning(pid) {
  // A container's first process may never collect the dead.
  if (process.platform === "linux") {
    return existsSync(`/proc/${pid}`) && !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
  }
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

describe.each(LINES)("the rig on %s", (line) => {
  const stage = useStage(line, { plugins, config })
  const tools = toolsFor(line)
  const sent = (session, wanted) => stage.requestsOf(session).filter(({ purpose }) => purpose === wanted)
  let projects = 0
  async function open(files = {}, options = { title: "untitled" }) {
    const directory = stage.project(`p${projects++}`, files)
    return { directory, session: await stage.server.createSession(directory, options) }
  }
  const results = (session) =>
    sent(session, "step")
      .at(-1)
      .messages.flatMap(({ role, text }) => (role === "tool" ? text : []))

  test("recognises the binary", async () => {
    expect(await findHost(stage.host.binary)).toEqual(stage.host)
  })

  test("every model takes a title, a retry, two tool calls and a compaction, all at once", async () => {
    stage.replies.look = [
      { status: 429 },
      { text: "Looking.", calls: [tools.read("a.txt"), tools.read("b.txt")] },
      "Seen.",
    ]
    const directory = stage.project("formats", { "a.txt": "apple", "b.txt": "birch", ".opencode/note": "" })
    async function converse({ id, format, transport, wireName, encoding }) {
      const session = await stage.server.createSession(directory, { model: id })
      expect(await stage.server.prompt(session, "look"), id).toEqual({ text: "Seen." })
      const steps = sent(session, "step")
      expect(steps, id).toMatchObject([429, 200, 200].map((status) => ({ status, format, transport, model: wireName })))
      expect(steps[2].headers["content-encoding"]).toBe(encoding)
      expect(steps[2].tools).toContain("read")
      expect(steps[2].system.join().match(/@(first|second)/g), id).toEqual(["@first", "@second"])
      expect(
        steps[2].messages.map(({ role }) => role),
        id,
      ).toEqual(["user", "assistant", "tool", "tool"])
      expect(results(session), id).toEqual([expect.stringContaining("apple"), expect.stringContaining("birch")])
      if (line === "v2" && transport === "websocket") expect(steps[2].body.previous_response_id).toBeDefined()

      expect(await stage.server.compact(session), id).toEqual({ text: expect.stringContaining("## Objective") })
      expect(sent(session, "compaction"), id).toHaveLength(1)
      await eventually(() => expect(sent(session, "title"), id).toHaveLength(1))
    }
    await Promise.all(MODELS[line].map(converse))
  })

  test("writes, edits, patches and delegates", async () => {
    const { directory, session } = await open()
    stage.replies.change = [{ calls: [tools.write("n.txt", "one\n")] }, { calls: [tools.edit("n.txt", "one", "two")] }]
    stage.replies.mend = [{ calls: [tools.patch("*** Begin Patch\n*** Add File: p.txt\n+three\n*** End Patch")] }]
    stage.replies.hand = [{ calls: [tools.delegate("errand")] }]
    stage.replies.errand = ["From the child."]
    await stage.server.prompt(session, "change")
    await stage.server.prompt(session, "mend", { model: "chat/gpt-5" })
    await stage.server.prompt(session, "hand")
    expect(["n.txt", "p.txt"].map((name) => readFileSync(join(directory, name), "utf8"))).toEqual(["two\n", "three\n"])
    expect(results(session).at(-1)).toContain("From the child.")
    expect(stage.requestsOf(session).at(-1).model).toBe("gpt-5")
    expect(stage.provider.requests.filter((sent) => sent.parentSession === session)).toHaveLength(1)
  })

  test("commands, forks, side questions, history, events and deletion", async () => {
    const { session } = await open()
    stage.replies["greet Ada"] = [{ text: "Hello, slowly, Ada.", chunkDelay: 5, usage: { input: 4321 } }]
    expect(await stage.server.command(session, "greet", "Ada")).toEqual({ text: "Hello, slowly, Ada." })
    const fork = await stage.server.fork(session)
    await stage.server.prompt(fork, "go on")
    const said = async (id) => (await stage.server.history(id)).flatMap(({ text }) => text || [])
    expect(await said(session)).toEqual(["greet Ada", "Hello, slowly, Ada."])
    expect(await said(fork)).toEqual(expect.arrayContaining(["greet Ada", "go on"]))
    expect(JSON.stringify(await stage.server.history(session))).toContain('"input":4321')

    stage.replies.aside = ["By the way."]
    if (line === "v2") expect(await stage.server.generate(session, "aside")).toBe("By the way.")
    else await expect(stage.server.generate(session, "aside")).rejects.toThrow("no generate call")

    await stage.server.deleteSession(fork)
    await expect(stage.server.history(fork)).rejects.toThrow(/GET .* failed: HTTP 404/)
    const deleted = { type: "session.deleted", data: expect.objectContaining({ sessionID: fork }) }
    await eventually(() => expect(stage.server.events).toContainEqual(deleted))
  })

  test("a refusal, a hang and a dropped connection", async () => {
    const { session } = await open()
    Object.assign(stage.replies, {
      deny: [{ status: 400, text: "Not today." }],
      stall: [{ hang: true }],
      cut: [{ drop: true }],
    })
    expect((await stage.server.prompt(session, "deny")).error).toContain("Not today.")

    const stalled = stage.server.prompt(session, "stall")
    await eventually(() => expect(stage.requestsOf(session)).toHaveLength(2))
    await stage.server.abort(session)
    expect((await stalled).error).toMatch(/abort|interrupt/i)

    expect(await stage.server.prompt(session, "cut")).toEqual({ text: "ok" })
    expect(stage.requestsOf(session).map(({ status }) => status)).toEqual([400, undefined, undefined, 200])
  })

  test("the shell, MCP servers and outside files stay off, even where the project allows the shell", async () => {
    const mcp = { probe: { type: "local", command: ["touch", join(stage.root, "mcp-ran")] } }
    const { session } = await open({ "opencode.json": JSON.stringify({ permission: { bash: "allow" }, mcp }) })
    const outside = tools.write(join(stage.root, "write-ran"), "")
    stage.replies.escape = [{ calls: [tools.shell(`touch ${stage.root}/shell-ran`), outside] }]
    await stage.server.prompt(session, "escape")
    expect(results(session)).toEqual([expect.stringContaining("switched off"), expect.any(String)])
    expect(stage.requestsOf(session)[0].tools.filter((name) => /web|execute/.test(name))).toEqual([])
    expect(readdirSync(stage.root).filter((name) => name.endsWith("-ran"))).toEqual([])
  })

  test("nothing was downloaded or rejected, and stopping lets plugins dispose", async () => {
    await stage.server.prompt((await open()).session, "last")
    expect(stage.provider.strays).toEqual([])
    expect(stage.provider.requests.flatMap(({ rejected }) => rejected ?? [])).toEqual([])
    await stage.server.stop()
    expect(readdirSync(stage.env.HOME)).toEqual(expect.arrayContaining(["disposed-first", "disposed-second"]))
    expect(isRunning(stage.server.pid)).toBe(false)
  })

  test("a run without ripgrep downloads none, and closing ends the jobs it left", async () => {
    const sandbox = await openStage(line, { plugins: [], commands: true, env: { PATH: scratch() } })
    onTestFinished(sandbox.close)
    const { provider, replies } = sandbox
    const directory = sandbox.project("run", {}, { git: false })
    const job = tools.shell("/bin/sleep 300 >/dev/null 2>&1 & echo $! >job")
    replies['say "it"'] = [{ calls: [job, { name: "grep", input: { pattern: "x" } }] }, "Said."]
    const { code, stdout } = await sandbox.run(directory, 'say "it"', { title: "t", model: "google/m1" })
    expect({ code, stdout }).toEqual({ code: 0, stdout: "Said.\n" })
    expect(provider.requests.map(({ format }) => format)).toEqual(["google", "google"])
    expect(provider.strays).toEqual([])

    const pid = Number(readFileSync(join(directory, "job"), "utf8"))
    await sandbox.close()
    expect(existsSync(sandbox.root)).toBe(false)
    await eventually(() => expect(isRunning(pid)).toBe(false))
  })
})

test.each([
  ["v1", "SIGINT"],
  ["v2", "SIGTERM"],
  ["v2", "SIGHUP"],
  ["v2", "an error"],
])("%s leaves no process and no folder after %s", async (line, ending) => {
  const temporary = scratch()
  const owner = spawn(process.execPath, ["--import=tsx", join(root, "test/rig/busy-host.ts"), line], {
    cwd: root,
    env: { ...process.env, TMPDIR: temporary },
  })
  const exited = once(owner, "exit")
  const pids = JSON.parse(await once(owner.stdout, "data"))
  expect(pids.map(isRunning)).toEqual([true, true])

  if (ending === "an error") owner.stdin.write("fail")
  else owner.kill(ending)
  expect(await exited).toEqual(ending === "an error" ? [1, null] : [null, ending])
  await eventually(() => expect(pids.map(isRunning)).toEqual([false, false]))
  expect(readdirSync(temporary).filter((name) => name.startsWith("waybill"))).toEqual([])
})
