import { describe, expect, test, vi } from "vitest"
import { Stop } from "../../plugin/context.ts"
import plugin from "../../plugin/server.ts"
import { startParts } from "../../plugin/start.ts"
import { scratch } from "../support/command.ts"
import { standIn } from "../support/stand-ins.ts"

const RULE = { ".waybill/context/style.md": "Use tabs." }
const HELLO = [{ id: "m1", prompt: "Hello" }]

function start(parts) {
  vi.stubEnv("XDG_STATE_HOME", scratch())
  return startParts(
    { line: "v1", version: "1.0.0", directory: scratch(), instance: {}, notify: async () => {} },
    {},
    parts,
    {
      prompt: "prompt",
      stopping: [],
    },
  )
}

const failing = (error) => () => Promise.reject(error)

test("a part that fails to start, or in a hook, leaves the others running in their order", async () => {
  const ran = []
  const hooks = await start({
    observer: failing(new Error("Broken")),
    injector: async () => ({ step: failing(new Error("Broken too")), other: () => ran.push("injector") }),
    background: async () => ({ step: () => ran.push("step"), other: () => ran.push("background") }),
  })
  await hooks.step()
  await hooks.other()
  expect(ran).toEqual(["step", "injector", "background"])
})

test("only a deliberate stop leaves a hook", async () => {
  const hooks = await start({ injector: async () => ({ step: failing(new Stop("Stopped.")) }) })
  await expect(hooks.step()).rejects.toThrow("Stopped.")
})

test("V1's call of `setup` starts nothing", async () => expect(await plugin.setup({})).toBeUndefined())

describe.each(["v1", "v2"])("on %s", (line) => {
  test("a second copy stays idle and says so once, until the first has gone", async () => {
    const first = await standIn(line, RULE)
    const beside = { directory: first.directory, home: first.home, client: first.client }
    const second = await standIn(line, {}, beside)
    for (const id of ["m1", "m2"]) await second.prompt("ses", id, "Hello")
    expect([...first.world.notices, ...second.world.notices]).toEqual([expect.stringContaining("loaded twice")])
    expect((await second.call(HELLO))[0].content).not.toContain("Use tabs.")
    await first.close()
    const third = await standIn(line, {}, beside)
    expect((await third.call(HELLO))[0].content).toContain("Use tabs.")
  })

  test("`inject: false` runs the observer alone", async () => {
    const host = await standIn(line, RULE, { options: { inject: false } })
    expect((await host.call(HELLO))[0].content).not.toContain("Use tabs.")
    expect(await host.receipts()).toMatchObject([{ code: "no_dispatch" }])
  })
})
