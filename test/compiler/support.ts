import { expect } from "vitest"
import { check } from "../../compiler/check.ts"
import { compile } from "../../compiler/compile.ts"
import { parseInput } from "../../compiler/parse.ts"

export function item(id, tokens, fields = {}) {
  return { candidate_id: id, content: `Text of ${id}.`, token_count: tokens, ...fields }
}

/** A rule file as the plugin offers it. */
export function rule(name, tokens, fields = {}) {
  const form = (kind, count) =>
    item(`${name}#${kind}`, count, { content_identity: name, representation_id: kind, ...fields })
  return [form("full", tokens), form("summary", Math.ceil(tokens / 4)), form("reference", 15)]
}

export function input(budget, candidates, requiredIds = []) {
  return parseInput({ request: { usable_token_budget: budget, required_ids: requiredIds }, candidates })
}

/** Compiles, and insists on a legal bundle. */
export function bundleOf(given) {
  const result = compile(given)
  expect(result.reason).toBeUndefined()
  expect(check(given, result)).toEqual([])
  return result
}

export function entryOf(result, id) {
  return result.trace.find((entry) => entry.id === id)
}
