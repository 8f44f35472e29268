import { execFileSync, spawnSync } from "node:child_process"
import { mkdirSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { root, scratch } from "../support/command.ts"
import { API, copiesIn, DB, delivered, PATH_RULES, prefixBreaks, stepsOf } from "../support/late-rules.ts"
import { LINES, openStage, RULE } from "../support/stage.ts"

/** The release of each earlier format, with the steps that lose the cache and how each step got its rules. */
const RELEASES = [
  { commit: "a52462b", breaks: [1, 2], ways: [undefined, undefined, "start", 1] },
  { commit: "699ff91", breaks: [2], ways: ["start", 1, "edited", 1] },
  { commit: "f246223", breaks: [2], ways: ["start", 1, "edited", 1] },
]
/** A shallow clone lacks them, so CI checks out the whole history. */
const hasHistory = spawnSync("git", ["cat-file", "-e", RELEASES[0].commit], { cwd: root }).status === 0
const CASES = LINES.flatMap((line) => RELEASES.map((release) => ({ line, ...release })))

test.runIf(hasHistory).each(CASES)("on $line, a session that $commit began goes on", async (given) => {
  const { line, commit, breaks, ways } = given
  const plugin = join(scratch(), "waybill")
  mkdirSync(plugin)
  execFileSync("git", ["archive", "--output", join(plugin, "release.tar"), commit], { cwd: root })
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
  expect(prefixBreaks(steps)).toEqual(breaks)
  const receipts = await delivered(stage, directory, id)
  expect(receipts.map(({ fold, supplements }) => fold ?? supplements?.length)).toEqual(ways)
})
