import { constants, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, onTestFinished, test } from "vitest"
import { isTroubled } from "../../cli/audit/words.ts"
import { pinnedHost } from "../../qualification/hosts/index.ts"
import { scratch } from "../support/command.ts"
import { LINES, openStage, RULE } from "../support/stage.ts"

describe.each(LINES)("the audit's host on %s", (line) => {
  test("is the one on PATH once the recorded one has gone, and is started once for all sessions", async () => {
    const [host, folder] = [await pinnedHost(line), scratch()]
    const [recorded, starts] = [join(folder, "old"), join(folder, "starts")]
    cpSync(host.binary, recorded, { mode: constants.COPYFILE_FICLONE })
    const stage = await openStage(line, { host: { ...host, binary: recorded } })
    onTestFinished(stage.close)
    await stage.start()
    const directory = stage.project("app", RULE)
    for (const prompt of ["One", "Two", "Three"]) await stage.session(directory, prompt)
    await stage.server.stop()
    rmSync(recorded)
    writeFileSync(join(folder, "opencode"), `#!/bin/sh\necho "$1" >> ${starts}\nexec ${host.binary} "$@"\n`, {
      mode: 0o755,
    })
    const env = { ...stage.env, PATH: `${folder}:${stage.env.PATH}` }
    const { verdict, sessions } = await stage.audit(directory, undefined, { env, all: true, recordsOnly: false })
    expect([verdict, sessions.length, readFileSync(starts, "utf8")]).toEqual(["pass", 3, "--version\nserve\n"])
  })
})

describe("the host's own account holds no phantom call", () => {
  const slowly = { text: "a b c d e f g h i j k", chunkDelay: 300 }
  async function begin(line, config) {
    const stage = await openStage(line, { config })
    onTestFinished(stage.close)
    await stage.start()
    const directory = stage.project("app", RULE)
    const id = await stage.session(directory, "Hello")
    const outcome = async () => {
      const { verdict, calls, gaps } = await stage.audit(directory, id, { recordsOnly: false })
      return [
        verdict,
        [...gaps, ...calls.filter(isTroubled).map(({ reason }) => reason)],
        calls.map(({ purpose }) => purpose).sort(),
      ]
    }
    const passes = () =>
      expect.poll(outcome, { timeout: 20_000 }).toEqual([
        "pass",
        [],
        stage
          .requestsOf(id)
          .map(({ purpose }) => purpose)
          .sort(),
      ])
    return { stage, id, passes }
  }

  test("after V2 is killed in the middle of an answer", async () => {
    const { stage, id, passes } = await begin("v2")
    stage.replies.Die = [() => sleep(900).then(stage.server.kill) && slowly]
    await stage.server.prompt(id, "Die").catch(() => undefined)
    await stage.start()
    await stage.server.prompt(id, "Again")
    await passes()
  })

  test("with two V1 hosts on one session", async () => {
    const { stage, id, passes } = await begin("v1")
    const second = await stage.serve()
    await second.prompt(id, "Warm")
    stage.replies.Slow = [slowly]
    await Promise.all([stage.server.prompt(id, "Slow"), sleep(600).then(() => second.prompt(id, "Quick"))])
    await passes()
  })

  test("when V2 compacts in the background", async () => {
    const limit = { context: 50_000, output: 4000 }
    const { stage, id, passes } = await begin("v2", {
      experimental: { background_compaction: true },
      provider: { chat: { models: { m1: { limit } } } },
    })
    const grow = (input) => ({ calls: [stage.tools.read("note.txt")], text: "x ".repeat(9000), usage: { input } })
    stage.replies.Grow = [...[20_000, 36_000, 40_000, 43_000, 47_000].map(grow), "Done."]
    await stage.server.prompt(id, "Grow")
    await stage.server.prompt(id, "More")
    expect(stage.requestsOf(id).map(({ purpose }) => purpose)).toContain("compaction")
    await passes()
  })
})
