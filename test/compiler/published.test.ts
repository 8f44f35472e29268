import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { compile } from "../../compiler/compile.ts"
import { parseInput } from "../../compiler/parse.ts"
import { root } from "../support/command.ts"
import { bundleOf } from "./support.ts"

const folder = join(root, "../shared/compiler-cases")
const read = (...path) => JSON.parse(readFileSync(join(folder, ...path), "utf8"))

if (existsSync(folder)) {
  for (const name of readdirSync(folder).filter((entry) => existsSync(join(folder, entry, "expected.json")))) {
    test.each(Object.entries(read(name, "expected.json")))(`${name}, %s`, (_, expected) => {
      const { request_id, usable_token_budget } = expected
      const input = parseInput({
        request: { ...read(name, "request.json"), request_id, usable_token_budget },
        candidates: read(name, "candidates.json").candidates,
        policy: read(name, "policy.json"),
      })
      if (expected.success) bundleOf(input)
      else expect(compile(input)).toMatchObject({ reason: expected.reason, blocking: expected.failure.blocking_ids })
    })
  }

  test.each(Object.entries(read("counterexamples.json")))("%s", (_, { request, candidates, legal_sets }) => {
    const input = parseInput({ request, candidates })
    if (legal_sets.length === 0) expect(compile(input).ok).toBe(false)
    else expect(legal_sets.map((ids) => ids.toSorted())).toContainEqual(bundleOf(input).admitted.toSorted())
  })
} else test.skip("the published cases need ../shared/compiler-cases")
