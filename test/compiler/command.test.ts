import { spawnSync } from "node:child_process"
import { readFileSync, truncateSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { compile } from "../../compiler/compile.ts"
import { parseInput } from "../../compiler/parse.ts"
import { command, root, scratch, waybill } from "../support/command.ts"
import { item } from "./support.ts"

const read = (path) => readFileSync(join(root, path), "utf8")

test("the manual shows what the command prints", async () => {
  const { code, stdout } = await waybill(["compile", "fixtures/compiler/bundle.json"], { cwd: root })
  expect(code).toBe(0)
  expect(read("docs/reference.md")).toContain(`$ waybill compile fixtures/compiler/bundle.json\n${stdout}\`\`\``)
})

test("--json prints the library's result, from standard input with a BOM", () => {
  const text = read("fixtures/compiler/bundle.json")
  const { stdout } = spawnSync(process.execPath, [...command, "compile", "-", "--json"], { input: `\uFEFF${text}` })
  expect(JSON.parse(stdout)).toEqual(compile(parseInput(text)))
})

test("a refusal exits 1 and gives the budget that would do", async () => {
  const { code, stdout } = await waybill(["compile", "fixtures/compiler/insufficient-budget.json"], { cwd: root })
  expect(code).toBe(1)
  expect(stdout).toMatch(/INSUFFICIENT_BUDGET\nBlocked by: security\n.*\n.*would do is 4\d\d tokens/)
})

test("text from the document cannot drive the terminal", async () => {
  const document = { request: { usable_token_budget: 90 }, candidates: [item("\u001b[2J", 1)] }
  const { stdout } = await waybill(["compile", "in.json"], { cwd: scratch({ "in.json": JSON.stringify(document) }) })
  expect(stdout).toContain("Text of \\u{1b}[2J")
  expect(stdout).not.toContain("\u001b")
})

test.each([
  ["empty.json", "request"],
  ["absent.json", "Cannot read absent.json"],
  ["latin1.json", "Give UTF-8"],
  ["huge.json", "too large"],
])("%s exits 2 and says why", async (file, message) => {
  const cwd = scratch({ "empty.json": "{}", "latin1.json": Buffer.from('"é"', "latin1"), "huge.json": "" })
  truncateSync(join(cwd, "huge.json"), 129 * 2 ** 20)
  const { code, stdout, stderr } = await waybill(["compile", file], { cwd })
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" })
  expect(stderr).toContain(message)
})
