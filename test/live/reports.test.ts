import { expect, test } from "vitest"
import { root } from "../support/command.ts"
import { LINES, startRig } from "../support/live.ts"

/** Puts a clock at the start of the system text, on either line. */
const CLOCK = `
let ticks = 0
const now = () => "It is 10:0" + ticks++ + ".\\n"
export default {
  id: "clock",
  server: async () => ({
    "experimental.chat.system.transform": async (_, { system }) => void (system[0] = now() + system[0]),
  }),
  async setup(ctx) {
    await ctx.session?.hook?.("context", ({ system }) => void system.unshift({ type: "text", text: now() }))
  },
}`

test.each(LINES)("on %s, show gives back what the provider got, by source, and finds a clock", async (line) => {
  const rig = await startRig(line, { plugins: [root, { source: CLOCK }] })
  const directory = rig.sandbox.project("app", {
    ".waybill/context/style.md": "Use tabs.\n",
    "AGENTS.md": "Be brief.\n",
    "note.txt": "A note.\n",
  })
  const usage = { input: 11, output: 5, cacheRead: 700, cacheWrite: 0 }
  rig.replies.Read = [{ calls: [rig.tools.read("note.txt")] }, { text: "Done.", usage }]
  const session = await rig.server.createSession(directory, { title: "Test", model: "anthropic/m1" })
  await rig.server.prompt(session, "Read the note")
  await rig.server.stop()

  const { raw } = rig.requests(session)[1]
  expect((await rig.waybill(["show", session, "2", "--raw"], directory)).stdout).toBe(raw)

  const shown = (await rig.waybill(["show", session, "2", "--json"], directory)).json()
  const bytesOf = (wanted) => shown.sources.find(({ source, name }) => (name ?? source) === wanted)?.bytes
  expect(shown.sources.map(({ source, name }) => name ?? source)).toEqual([
    ...["tools", "host", "AGENTS.md", ".waybill/context/style.md", "delimiters", "other"],
    ...["history", "results", "structure"],
  ])
  const { system, messages } = rig.requests(session)[1]
  const inSystem = ["host", "AGENTS.md", ".waybill/context/style.md", "delimiters", "other"].map(bytesOf)
  expect(inSystem.reduce((sum, bytes) => sum + bytes)).toBe(Buffer.byteLength(system.join("")))
  expect(bytesOf("results")).toBe(Buffer.byteLength(messages.at(-1).text))
  expect(bytesOf("AGENTS.md")).toBeLessThan(`Instructions from: ${directory}/AGENTS.md\nBe brief.\n`.length + 3)
  expect(shown).toMatchObject({
    verdict: "delivered",
    usage: { input: 11, read: 700 },
    cacheBreak: { against: 1, source: "other", place: "system[0]", offset: "It is 10:0".length },
  })
})
