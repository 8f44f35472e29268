import fc from "fast-check"
import picomatch from "picomatch"
import { expect, test } from "vitest"
import { stringify } from "yaml"
import { Fields } from "../../candidates/parse/fields.ts"
import { readHeader } from "../../candidates/parse/header.ts"
import { globProblem, nameMatcher, pathMatcher } from "../../workspace/globs.ts"
import { ProblemError } from "../../workspace/problem.ts"

const fieldsOf = (header) => new Fields(readHeader(`---\n${header}\n---\nBody`))

function faultOf(read) {
  try {
    read()
  } catch (error) {
    expect(error).toBeInstanceOf(ProblemError)
    return error
  }
  throw new Error("It was accepted.")
}

test.each([
  "globs: *.ts, src/**/*.{js,jsx}",
  "globs: *.ts,src/**/*.{js,jsx}, # why",
  'globs: "*.ts, src/**/*.{js,jsx}"',
  "globs: '*.ts,src/**/*.{js,jsx}'",
  'globs: "*.ts", "src/**/*.{js,jsx}"',
  'globs: ["*.ts", "src/**/*.{js,jsx}"]',
  "globs: [*.ts, src/**/*.{js,jsx}]",
  "globs: [“*.ts”, “src/**/*.{js,jsx}”]",
  'globs: [\n  "*.ts",\n  "src/**/*.{js,jsx}",\n]',
  "globs:\n- *.ts\n- src/**/*.{js,jsx}",
  "globs:\n\t- '*.ts' # why\n\n\t# more\n\t- src/**/*.{js,jsx}",
  "globs: |\n  *.ts\n  src/**/*.{js,jsx}",
  "globs: >-\n  *.ts,\n  src/**/*.{js,jsx}",
  "  Globs :*.ts, src/**/*.{js,jsx}",
])("reads the list in %j", (header) => {
  expect(fieldsOf(header).globs("globs")).toEqual(["*.ts", "src/**/*.{js,jsx}"])
})

test.each([
  "\uFEFF---\r\npaths: a\r\n---\r\n\r\n  One\r\nTwo\r\n",
  "\n\n--- \npaths: a\n---\t\n  One\nTwo",
  "---\npaths:\n---\n\n---\npaths: a\n---\n  One\nTwo",
])("parts header from body in %j", (text) => {
  const document = readHeader(text)
  expect([document.fields.get("paths").value, document.body]).toEqual(["a", "  One\nTwo"])
})

test("keeps prose that YAML would stumble over", () => {
  for (const text of [
    "Use this: always",
    "[WIP] Rules for tests",
    '"Fast" means measured',
    "*Never* guess",
    "C# rules",
  ]) {
    expect(fieldsOf(`description: ${text}`).text("description")).toBe(text)
  }
})

test.each([
  ["---\npaths: a\nBody", 1, "never closed"],
  ["---\npaths: a\nPaths: b\n---\n", 3, "twice"],
  ["---\npaths: a\nloose words\n---\n", 3, "key: value"],
  ['---\nx: 1\npaths: ["a", "b"\n---\n', 3, "cannot be understood"],
  ["# Title\n---\npaths: a\n---\n", 3, "very top"],
  ["paths: a\n---\nBody", 1, "very top"],
  ['+++\npaths = ["a"]\n+++\n', 2, "very top"],
  ["---\na: &a [x, x]\nb: &b [*a, *a]\n---\n", 2, "aliases"],
  ["---\nbomb:\n  a: &a [x, x]\n  b: &b [*a, *a]\n---\n", 2, "aliases"],
  [`---\n${"# note\n".repeat(10_000)}---\n`, 1, "64 KB"],
])("names line and cause of fault %#", (text, line, cause) => {
  expect(faultOf(() => readHeader(text))).toMatchObject({ line, message: expect.stringContaining(cause) })
})

test("reads a date in any spelling that means one day", () => {
  for (const date of ["2030-03-01", '"2030/3/1"', "1 March 2030", "Mar 1st, 2030", "2030-03-02T02:00:00+02:00"]) {
    expect(fieldsOf(`expires: ${date}`).deadline("expires")).toBe(Date.UTC(2030, 2, 2))
  }
  for (const date of ["01/03/2030", "2030-02-30", "soon", "2030"]) {
    expect(faultOf(() => fieldsOf(`expires: ${date}`).deadline("expires")).line).toBe(2)
  }
})

test("agrees with a YAML writer", () => {
  const text = fc.string({ minLength: 1, maxLength: 120 })
  const values = fc.record({ one: text, many: fc.array(text, { minLength: 1, maxLength: 3 }) })
  const property = fc.property(values, fc.constantFrom("block", "flow"), (written, style) => {
    const many = stringify(written.many, { collectionStyle: style }).replace(/^/gm, "  ")
    const { fields } = readHeader(`---\n${stringify({ one: written.one })}many:\n${many}\n---\n`)
    expect({ one: fields.get("one").value, many: fields.get("many").value }).toEqual(written)
  })
  fc.assert(property, { seed: 4, numRuns: 1000 })
})

test.each([
  ["*.py", ["a.py", "deep/er/a.py", ".hidden/a.py"], ["a.pyc"]],
  ["src/*.ts", ["src/a.ts"], ["src/x/a.ts", "lib/src/a.ts"]],
  ["/*.md", ["a.md"], ["docs/a.md"]],
  ["./src/", ["src/x/a.ts"], ["srcs/a.ts", "lib/src/a.ts"]],
  ["docs", ["docs/a.md", "web/docs/a.md"], ["docs.md"]],
  ["src\\api\\**", ["src/api/a.ts"], ["src/a.ts"]],
  ["/(app|pages)/api/**/*.(ts|js)", ["pages/api/a.js"], ["lib/api/a.js"]],
  ["app/(auth)/[id]/**", ["app/(auth)/[id]/page.tsx"], ["app/auth/[id]/page.tsx"]],
  ["**/*.js !**/dist/**", ["src/a.js"], ["web/dist/a.js"]],
  ["caf\u00e9/**", ["cafe\u0301/a.js"], ["cafe/a.js"]],
  ["!*.md", ["a.ts"], ["docs/a.md"]],
  ["c++/*.+(h|cc)", ["c++/a.cc"], ["c/a.cc"]],
])("matches %s", (globs, yes, no) => {
  expect([...yes, ...no].filter(pathMatcher(globs.split(" ")))).toEqual(yes)
})

test("the shortcut before a glob is compiled loses no match", () => {
  const part = fc.constantFrom(
    "a",
    "b.ts",
    "*",
    "**",
    "*.ts",
    "?.ts",
    "{a,b}",
    "*.{ts,js}",
    "[ab]",
    "@(a|b)",
    "{a/b,c}",
    "!(a)",
  )
  const path = fc.array(fc.constantFrom("a", "b", "c", "b.ts", "c.js"), { minLength: 1, maxLength: 4 })
  const property = fc.property(fc.array(part, { minLength: 1, maxLength: 3 }), path, (parts, folders) => {
    const [glob, file] = [parts.join("/"), folders.join("/")]
    return !picomatch.isMatch(file, glob, { dot: true }) || pathMatcher([`/${glob}`])(file)
  })
  fc.assert(property, { seed: 4, numRuns: 3000 })
})

test("refuses globs that leave the worktree, are unfinished or would run away", () => {
  for (const glob of ["../x/**", "~/x", "C:\\x", "*.{ts", "*a*a*a*a*a*a*b"]) expect(globProblem(glob)).toBeDefined()
})

test("matches names in any case, and across a slash", () => {
  expect(["Release/1/x", "main"].filter(nameMatcher(["release/*"]))).toEqual(["Release/1/x"])
  const models = nameMatcher(["large*", "!other/*"], { lastPart: true })
  expect(["acme/large-2", "other/large-2", "acme/small"].filter(models)).toEqual(["acme/large-2"])
})
