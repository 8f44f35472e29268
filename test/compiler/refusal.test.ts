import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { compile } from "../../compiler/compile.ts"
import { parseInput } from "../../compiler/parse.ts"
import { crowdedRooms } from "../../fixtures/compiler/search-limit.ts"
import { root } from "../support/command.ts"
import { bundleOf, entryOf, input, item } from "./support.ts"

const fixture = (reason) =>
  parseInput(readFileSync(join(root, "fixtures/compiler", `${reason.toLowerCase().replaceAll("_", "-")}.json`), "utf8"))

test.each([
  ["REQUIRED_SOURCE_UNAVAILABLE", ["security"]],
  ["NO_LEGAL_REPRESENTATION", ["licence"]],
  ["REQUIRED_INELIGIBLE", ["freeze"]],
  ["UNSATISFIED_DEPENDENCY", ["release"]],
  ["UNRESOLVED_REQUIRED_GROUP", ["claim", "exception"]],
  ["INSUFFICIENT_BUDGET", ["security"]],
])("%s names %j", (reason, blocking) => {
  expect(compile(fixture(reason))).toMatchObject({ ok: false, reason, blocking })
})

test("a refusal's trace names the dependency at fault", () => {
  const entry = entryOf(compile(fixture("UNSATISFIED_DEPENDENCY")), "release")
  expect(entry).toMatchObject({ reason: "dependency_blocked", detail: "checklist" })
})

test("SEARCH_LIMIT is said only when the search proves nothing", () => {
  expect(compile(parseInput(crowdedRooms(4, 9000))).reason).toBe("UNSATISFIED_DEPENDENCY")
  expect(compile(parseInput(crowdedRooms(12, 9000))).reason).toBe("SEARCH_LIMIT")
  const starved = compile(parseInput(crowdedRooms(12, 10)))
  expect(starved.reason).toBe("INSUFFICIENT_BUDGET")
  expect(starved).not.toHaveProperty("minimum_budget")
})

test("a hard part does not use up the search of an easy one", () => {
  const { candidates } = crowdedRooms(12, 0)
  const outdoors = item("outdoors", 5000, { content_identity: "talk 9" })
  const late = [item("z", 1e6, { requirement: "REQUIRED" }), item("z?", 1, { content_identity: "z", form_rank: 0 })]
  expect(bundleOf(input(9000, [...candidates, outdoors, ...late])).admitted).toContain("z?")
})

test("of several causes, the first that is met is named", () => {
  const stale = item("b", 1, { requirement: "MANDATORY", freshness_eligible: false })
  const large = (id, requirement) => item(id, 900, { requirement })
  expect(compile(input(50, [stale], ["ghost"])).reason).toBe("REQUIRED_SOURCE_UNAVAILABLE")
  expect(compile(input(50, [stale, large("a", "REQUIRED")])).reason).toBe("REQUIRED_INELIGIBLE")
  expect(compile(input(50, [stale, large("c", "MANDATORY")])).reason).toBe("REQUIRED_INELIGIBLE")
  expect(compile(input(50, [stale, large("a", "MANDATORY")])).reason).toBe("INSUFFICIENT_BUDGET")
})

test("two required ids of one content have no legal form", () => {
  const given = input(900, [item("a", 1), item("b", 1, { content_identity: "a" })], ["a", "b"])
  expect(compile(given)).toMatchObject({ reason: "NO_LEGAL_REPRESENTATION", blocking: ["a", "b"] })
})

test("in unparsed input, a dependency without a candidate blocks what needs it", () => {
  const { request, candidates } = input(900, [item("a", 1)])
  const result = bundleOf({ request, candidates: [{ ...candidates[0], depends_on: ["ghost"] }] })
  expect(entryOf(result, "a")).toMatchObject({ reason: "dependency_blocked", detail: "ghost" })
})
