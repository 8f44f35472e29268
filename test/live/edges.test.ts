import { execFileSync } from "node:child_process"
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { blocksIn, LINES, RULE, useStage, WAYBILL } from "../support/stage.ts"

/** Loaded before Waybill. The project's name picks what it does. */
const EARLIER = `
export default {
  id: "earlier",
  server: async ({ directory }) => ({
    async "experimental.chat.system.transform"(_, { system }) {
      if (directory.endsWith("trimmed")) system[0] = system[0].replace(/<env>.*<.env>/s, "")
    },
  }),
  async setup({ session, location }) {
    if (!session?.hook || !location.directory.endsWith("fallback")) return
    await session.hook("http.response", async (event) => {
      if (event.response.status !== 429) return
      const body = await event.request.clone().json()
      body.messages[0].content = "A short prompt."
      const headers = { "content-type": "application/json", "x-opencode-session-id": event.sessionID }
      event.response = await fetch(event.request.url, { method: "POST", headers, body: JSON.stringify(body) })
    })
  },
}`

/** Loaded after Waybill. It holds a call up for as long as the file "hold" is there, and says so. */
const LATER = `
import { existsSync, writeFileSync } from "node:fs"
const hold = (directory) => async () => {
  while (existsSync(directory + "/hold")) {
    writeFileSync(directory + "/held", "")
    await new Promise((resolve) => setTimeout(resolve, 20))
  }
}
export default {
  id: "later",
  server: async ({ directory }) => ({ "experimental.chat.system.transform": hold(directory) }),
  setup: async ({ session, location }) => void (await session?.hook?.("context", hold(location.directory))),
}`

const AGENTS = "Always run the linter before you commit anything at all."

describe.each(LINES)("on %s", (line) => {
  const config = { provider: { anthropic: { options: { apiKey: undefined } } } }
  const stage = useStage(line, { plugins: [{ source: EARLIER }, WAYBILL, { source: LATER }], config, commands: true })
  const witnessed = (directory, id, more = {}) => stage.verdicts(directory, id, { recordsOnly: false, ...more })
  const post = (id, action, body) => stage.server.request("POST", `/api/session/${id}/${action}`, body)
  const idle = (id) => stage.server.request("POST", `/api/experimental/session/${id}/wait`)

  test("an abort while a later plugin holds the call up is unsent", async () => {
    const directory = stage.project("held", RULE)
    const id = await stage.session(directory, "Hello")
    writeFileSync(join(directory, "hold"), "")
    const turn = stage.server.prompt(id, "Again")
    await expect.poll(() => existsSync(join(directory, "held")), { timeout: 15_000 }).toBe(true)
    await stage.server.abort(id)
    await turn
    rmSync(join(directory, "hold"))
    await expect.poll(() => stage.verdicts(directory, id)).toEqual(["delivered", "unsent"])
    expect(stage.requestsOf(id)).toHaveLength(1)
  })

  test("an expected text is an echo in a fork's prompts and in a summary", async () => {
    const directory = stage.project("retold", { ...RULE, "AGENTS.md": AGENTS })
    const id = await stage.session(directory, `Why this? ${AGENTS}`)
    const fork = await stage.server.fork(id)
    stage.replies.Read = [{ calls: [stage.tools.read("AGENTS.md")] }, "Seen."]
    await stage.server.prompt(fork, "Read it")
    for (const _ of [1, 2]) {
      await stage.server.compact(fork)
      await stage.server.prompt(fork, "Go on")
    }
    expect(stage.requestsOf(fork)[0].raw.split(AGENTS)).toHaveLength(3)
    expect((await stage.audit(directory, fork, { recordsOnly: false, expect: AGENTS })).verdict).toBe("pass")
  })

  test.runIf(line === "v1")(
    "a step gets the block after an earlier plugin cut its <env>, and no other call does",
    async () => {
      const directory = stage.project("trimmed", RULE)
      const id = await stage.server.createSession(directory)
      await stage.server.prompt(id, "Hello")
      await stage.server.compact(id)
      const sent = stage
        .requestsOf(id)
        .map((request) => [request.purpose, blocksIn(request), request.raw.includes("<env>")])
      expect(sent.sort()).toEqual([
        ["compaction", 0, false],
        ["step", 1, false],
        ["title", 0, false],
      ])
    },
  )

  test.runIf(line === "v1")("a call without a key is unsent", async () => {
    const directory = stage.project("keyless", RULE)
    const id = await stage.session(directory, "Hello", { model: "anthropic/m1" })
    await expect.poll(() => stage.verdicts(directory, id)).toEqual(["unsent"])
    expect(stage.requestsOf(id)).toEqual([])
  })

  describe.runIf(line === "v2")("which alone can do this", () => {
    test("a plugin's own fallback request keeps the audit from passing", async () => {
      const directory = stage.project("fallback", RULE)
      stage.replies.Limited = [{ status: 429 }, "From the fallback."]
      const id = await stage.session(directory, "Limited")
      expect([stage.requestsOf(id).map(blocksIn), await witnessed(directory, id)]).toEqual([
        [1, 0],
        ["delivered", "unproven"],
      ])
    })

    test("a block in an attachment, a shell's output or a side question is an echo", async () => {
      const directory = stage.project("echoes", RULE)
      const id = await stage.session(directory, "Hello")
      const block = /\[waybill v1 begin.*\]/s.exec(stage.requestsOf(id)[0].system.join())[0]
      writeFileSync(join(directory, "block.txt"), block)
      await post(id, "shell", { command: "cat block.txt" })
      await post(id, "prompt", { text: "See", files: [{ uri: `file://${directory}/block.txt` }] })
      await idle(id)
      await stage.server.generate(id, `What is ${block}?`)
      expect(stage.requestsOf(id).map(blocksIn)).toEqual([1, 3, 4])
      await expect.poll(() => stage.verdicts(directory, id)).toEqual(Array(3).fill("delivered"))
    })

    test("a session that moves to another worktree keeps its path rules and its proof", async () => {
      const directory = stage.project("moving", {
        ...RULE,
        ".waybill/context/css.md": "---\npaths: '*.css'\n---\nSort the CSS.",
        "a.css": "a {}",
      })
      const other = join(stage.root, "projects", "moved")
      execFileSync("git", ["worktree", "add", "--quiet", "-b", "other", other], { cwd: directory, env: stage.env })
      stage.replies.Style = [{ calls: [stage.tools.read(join(directory, "a.css"))] }, "Seen."]
      const id = await stage.session(directory, "Style")
      await post(id, "move", { directory: other })
      await idle(id)
      await stage.server.prompt(id, "Go on")
      expect(stage.requestsOf(id).map(({ raw }) => raw.includes("Sort the CSS."))).toEqual([false, true, true])
      for (const from of [directory, other]) expect(await witnessed(from, id)).toEqual(Array(3).fill("delivered"))
    })
  })

  test("a compaction while the plugin was not loaded is unproven", async () => {
    const directory = stage.project("unloaded", RULE)
    const id = await stage.session(directory, "Hello")
    await stage.server.stop()
    const file = join(stage.env.XDG_CONFIG_HOME, "opencode", "opencode.json")
    writeFileSync(file, readFileSync(file, "utf8").replace(`"${WAYBILL}",`, ""))
    await stage.start()
    await stage.server.compact(id)
    expect([stage.requestsOf(id).map(blocksIn), await witnessed(directory, id)]).toEqual([
      [1, 0],
      ["delivered", "unproven"],
    ])
  })
})
