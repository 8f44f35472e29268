// The one live test that `npm test` runs.
import { expect, onTestFinished, test } from "vitest"
import { API, copiesIn, PATH_RULES, prefixBreaks } from "../support/late-rules.ts"
import { LINES, openStage, RULE } from "../support/stage.ts"

test.each(LINES)("on %s, the provider gets each rule once, and the audit proves it", async (line) => {
  const stage = await openStage(line)
  onTestFinished(stage.close)
  const directory = stage.project("app", { ...RULE, ...PATH_RULES })
  stage.replies["Look around"] = [{ calls: [stage.tools.read("src/api/a.ts")] }, "Done."]
  await stage.run(directory, "Look around", { title: "Test" })

  const { requests } = stage.provider
  expect(requests.map((request) => [copiesIn(request, "Use tabs"), copiesIn(request, API)])).toEqual([
    [1, 0],
    [1, 1],
  ])
  expect(prefixBreaks(requests)).toEqual([])
  expect((await stage.waybill(directory, "audit", "--records-only")).stdout).toMatch(/^PASS {2}2 calls: 2 delivered/)
})
