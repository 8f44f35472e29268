import { expect, test } from "vitest"
import { table } from "../cli/terminal.ts"

test("columns line up beside wide letters", () =>
  expect(
    table([
      ["規則.md", "a"],
      ["rule.md", "b"],
      ["x", "c"],
    ]),
  ).toBe("規則.md  a\nrule.md  b\nx        c"))
