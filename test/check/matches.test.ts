import fc from "fast-check"
import { expect, test } from "vitest"
import { matcherOf } from "../../candidates/parse/scope.ts"
import { FileMatches } from "../../cli/check/file-matches.ts"

const name = fc.constantFrom(
  "src",
  "lib",
  "a",
  "ab",
  "a.ts",
  "b.test.ts",
  "x-1",
  "(app)",
  "[id]",
  "café",
  "cafe\u0301",
  "a b",
)
const part = fc.oneof(
  name,
  fc.constantFrom(
    "*",
    "**",
    "*.ts",
    "a*",
    "*b",
    "?b",
    "{a,lib}",
    "*.{ts, js}",
    "(a|src)",
    "[ab]",
    "{a,src/a}",
    "@(a)b",
  ),
)
const path = (each) => fc.array(each, { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"))
const glob = fc
  .tuple(fc.constantFrom("", "", "", "!", "/", "./"), path(part), fc.constantFrom("", "", "/"))
  .map((pieces) => pieces.join(""))
const item = fc.record({
  globs: fc.array(glob, { minLength: 1, maxLength: 3 }),
  base: fc.constantFrom("", "", "src/", "(app)/"),
  rooted: fc.boolean(),
})

test("the index finds just the files that a session would match", () => {
  const property = fc.property(
    fc.array(path(name), { minLength: 30, maxLength: 60 }),
    fc.array(item, { minLength: 1, maxLength: 5 }),
    (files, items) => {
      const matches = new FileMatches(files, items)
      for (const each of items)
        expect(
          matches
            .of(each)
            .toSorted((a, b) => a - b)
            .map((at) => files[at]),
        ).toEqual(files.filter(matcherOf(each)))
    },
  )
  fc.assert(property, { seed: 14, numRuns: Number(process.env.WAYBILL_RUNS ?? 400) })
})
