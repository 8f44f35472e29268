import { expect, onTestFinished, test } from "vitest"
import { LINES, openStage, WAYBILL } from "../support/stage.ts"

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
  const stage = await openStage(line, { plugins: [WAYBILL, { source: CLOCK }] })
  onTestFinished(stage.close)
  await stage.start()
  const directory = stage.project("app", {
    ".waybill/context/style.md": "Use tabs.\n",
    "AGENTS.md": "Be brief.\n",
    "note.txt": "A note.\n",
  })
  const usage = { input: 11, output: 5, cacheRead: 700, cacheWrite: 0 }
  stage.replies.Read = [{ calls: [stage.tools.read("note.txt")] }, { text: "Done.", usage }]
  const session = await stage.server.createSession(directory, { title: "Test", model: "anthropic/m1" })
  await stage.server.prompt(session, "Read the note")
  await stage.server.stop()

  const { raw } = stage.requestsOf(session)[1]
  expect((await stage.waybill(directory, "show", session, "2", "--raw")).stdout).toBe(raw)

  const shown = (await stage.waybill(directory, "show", session, "2", "--json")).json()
  const bytesOf = (wanted) => shown.sources.find(({ source, name }) => (name ?? source) === wanted)?.bytes
  expect(shown.sources.map(({ source, name }) => name ?? source)).toEqual([
    ...["tools", "host", "AGENTS.md", ".waybill/context/style.md", "delimiters", "other"],
    ...["history", "results", "structure"],
  ])
  const { system, messages } = stage.requestsOf(session)[1]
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
