import { execFileSync, spawnSync } from "node:child_process"
import { mkdirSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { root, scratch } from "../support/command.ts"
import { API, copiesIn, DB, delivered, PATH_RULES, prefixBreaks, stepsOf } from "../support/late-rules.ts"
import { LINES, openStage, RULE } from "../support/stage.ts"

/** The last commit that wrote format 1. A shallow clone lacks it. */
const RELEASED = "a52462b"
const hasHistory = spawnSync("git", ["cat-file", "-e", RELEASED], { cwd: root }).status === 0

test.runIf(hasHistory).each(LINES)("on %s, a session that the last release began goes on", async (line) => {
  const plugin = join(scratch(), "waybill")
  mkdirSync(plugin)
  execFileSync("git", ["archive", "--output", join(plugin, "release.tar"), RELEASED], { cwd: root })
  execFileSync("tar", ["-xf", "release.tar"], { cwd: plugin })
  symlinkSync(join(root, "node_modules"), join(plugin, "node_modules"))
  const stage = await openStage(line, { plugins: [plugin] })
  onTestFinished(stage.close)
  const directory = stage.project("upgraded", { ...RULE, ...PATH_RULES })
  const read = (path) => [{ calls: [stage.tools.read(path)] }, "Done."]
  Object.assign(stage.replies, { Before: read("src/api/a.ts"), After: read("db/a.sql") })

  await stage.start()
  const id = await stage.session(directory, "Before")
  await stage.server.stop()
  rmSync(plugin, { recursive: true })
  symlinkSync(root, plugin)
  await stage.start()
  await stage.server.prompt(id, "After")

  const steps = stepsOf(stage, id)
  expect(steps.map((step) => [copiesIn(step, API), copiesIn(step, DB)].join())).toEqual(["0,0", "1,0", "1,0", "1,1"])
  expect(prefixBreaks(steps)).toEqual([1, 2])
  const receipts = await delivered(stage, directory, id)
  expect(receipts.map(({ fold, supplements }) => fold ?? supplements?.length)).toEqual([
    undefined,
    undefined,
    "start",
    1,
  ])
})
