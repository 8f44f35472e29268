import type { View } from "../candidates/types.ts"
import { check } from "../compiler/check.ts"
import { compile } from "../compiler/compile.ts"
import type { Result } from "../compiler/types.ts"
import { DELIMITER_TOKENS } from "./block.ts"

/** Compiles a view into the room that its budget leaves beside the delimiters, and has the checker confirm it. */
export function compileView(view: View): Result {
  const request = { usable_token_budget: Math.max(0, view.budget - DELIMITER_TOKENS), required_ids: view.requiredIds }
  const input = { request, candidates: view.candidates }
  const result = compile(input)
  const violations = result.ok ? check(input, result) : []
  if (violations.length > 0) throw new Error(`The compiler made an illegal bundle: ${JSON.stringify(violations)}`)
  return result
}
