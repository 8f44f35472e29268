import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test, vi } from "vitest"
import { findHost, MODELS } from "../../qualification/hosts/index.ts"
import { root, scratch } from "../support/command.ts"
import { LINES, sharedRig, startRig } from "../support/live.ts"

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
  const rig = sharedRig(line, { plugins, config })
  const { tools, replies } = rig
  let projects = 0
  async function open(files = {}, options = { title: "untitled" }) {
    const directory = rig.sandbox.project(`p${projects++}`, files)
    return { directory, session: await rig.server.createSession(directory, options) }
  }
  const results = (session) =>
    rig
      .requests(session, "step")
      .at(-1)
      .messages.flatMap(({ role, text }) => (role === "tool" ? text : []))

  test("recognises the binary", async () => {
    expect(await findHost(rig.host.binary)).toEqual(rig.host)
  })

  test("every model takes a title, a retry, two tool calls and a compaction, all at once", async () => {
    replies.look = [{ status: 429 }, { text: "Looking.", calls: [tools.read("a.txt"), tools.read("b.txt")] }, "Seen."]
    const directory = rig.sandbox.project("formats", { "a.txt": "apple", "b.txt": "birch", ".opencode/note": "" })
    async function converse({ id, format, transport, wireName, encoding }) {
      const session = await rig.server.createSession(directory, { model: id })
      expect(await rig.server.prompt(session, "look"), id).toEqual({ text: "Seen." })
      const steps = rig.requests(session, "step")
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

      expect(await rig.server.compact(session), id).toEqual({ text: expect.stringContaining("## Objective") })
      expect(rig.requests(session, "compaction"), id).toHaveLength(1)
      await eventually(() => expect(rig.requests(session, "title"), id).toHaveLength(1))
    }
    await Promise.all(MODELS[line].map(converse))
  })

  test("writes, edits, patches and delegates", async () => {
    const { directory, session } = await open()
    replies.change = [{ calls: [tools.write("n.txt", "one\n")] }, { calls: [tools.edit("n.txt", "one", "two")] }]
    replies.mend = [{ calls: [tools.patch("*** Begin Patch\n*** Add File: p.txt\n+three\n*** End Patch")] }]
    replies.hand = [{ calls: [tools.delegate("errand")] }]
    replies.errand = ["From the child."]
    await rig.server.prompt(session, "change")
    await rig.server.prompt(session, "mend", { model: "chat/gpt-5" })
    await rig.server.prompt(session, "hand")
    expect(["n.txt", "p.txt"].map((name) => readFileSync(join(directory, name), "utf8"))).toEqual(["two\n", "three\n"])
    expect(results(session).at(-1)).toContain("From the child.")
    expect(rig.requests(session).at(-1).model).toBe("gpt-5")
    expect(rig.provider.requests.filter((sent) => sent.parentSession === session)).toHaveLength(1)
  })

  test("commands, forks, side questions, history, events and deletion", async () => {
    const { session } = await open()
    replies["greet Ada"] = [{ text: "Hello, slowly, Ada.", chunkDelay: 5, usage: { input: 4321 } }]
    expect(await rig.server.command(session, "greet", "Ada")).toEqual({ text: "Hello, slowly, Ada." })
    const fork = await rig.server.fork(session)
    await rig.server.prompt(fork, "go on")
    const said = async (id) => (await rig.server.history(id)).flatMap(({ text }) => text || [])
    expect(await said(session)).toEqual(["greet Ada", "Hello, slowly, Ada."])
    expect(await said(fork)).toEqual(expect.arrayContaining(["greet Ada", "go on"]))
    expect(JSON.stringify(await rig.server.history(session))).toContain('"input":4321')

    replies.aside = ["By the way."]
    if (line === "v2") expect(await rig.server.generate(session, "aside")).toBe("By the way.")
    else await expect(rig.server.generate(session, "aside")).rejects.toThrow("no generate call")

    await rig.server.deleteSession(fork)
    await expect(rig.server.history(fork)).rejects.toThrow("history failed")
    const deleted = { type: "session.deleted", data: expect.objectContaining({ sessionID: fork }) }
    await eventually(() => expect(rig.server.events).toContainEqual(deleted))
  })

  test("a refusal, a hang and a dropped connection", async () => {
    const { session } = await open()
    Object.assign(replies, {
      deny: [{ status: 400, text: "Not today." }],
      stall: [{ hang: true }],
      cut: [{ drop: true }],
    })
    expect((await rig.server.prompt(session, "deny")).error).toContain("Not today.")

    const stalled = rig.server.prompt(session, "stall")
    await eventually(() => expect(rig.requests(session)).toHaveLength(2))
    await rig.server.abort(session)
    expect((await stalled).error).toMatch(/abort|interrupt/i)

    expect(await rig.server.prompt(session, "cut")).toEqual({ text: "ok" })
    expect(rig.requests(session).map(({ status }) => status)).toEqual([400, undefined, undefined, 200])
  })

  test("the shell, MCP servers and outside files stay off, even where the project allows the shell", async () => {
    const mcp = { probe: { type: "local", command: ["touch", join(rig.sandbox.root, "mcp-ran")] } }
    const { session } = await open({ "opencode.json": JSON.stringify({ permission: { bash: "allow" }, mcp }) })
    const outside = tools.write(join(rig.sandbox.root, "write-ran"), "")
    replies.escape = [{ calls: [tools.shell(`touch ${rig.sandbox.root}/shell-ran`), outside] }]
    await rig.server.prompt(session, "escape")
    expect(results(session)).toEqual([expect.stringContaining("switched off"), expect.any(String)])
    expect(rig.requests(session)[0].tools.filter((name) => /web|execute/.test(name))).toEqual([])
    expect(readdirSync(rig.sandbox.root).filter((name) => name.endsWith("-ran"))).toEqual([])
  })

  test("nothing was downloaded or rejected, and stopping lets plugins dispose", async () => {
    await rig.server.prompt((await open()).session, "last")
    expect(rig.provider.strays).toEqual([])
    expect(rig.provider.requests.flatMap(({ rejected }) => rejected ?? [])).toEqual([])
    await rig.server.stop()
    expect(readdirSync(rig.sandbox.env.HOME)).toEqual(expect.arrayContaining(["disposed-first", "disposed-second"]))
    expect(isRunning(rig.server.pid)).toBe(false)
  })

  test("a run without ripgrep downloads none, and closing ends the jobs it left", async () => {
    const { sandbox, provider, replies } = await startRig(line, {
      serve: false,
      commands: true,
      env: { PATH: scratch() },
    })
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
