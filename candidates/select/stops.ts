import { describeProblem } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import { describeGate, type GateCode } from "../parse/gates.ts"
import { ownerName } from "../parse/rule.ts"
import type { RuleSet } from "../types.ts"
import type { Gates } from "./links.ts"

/** The key of a header at which to mend each cause. */
const KEYS: Partial<Record<GateCode, string>> = {
  unverified: "verified",
  audience_unknown: "readers",
  missing_dependency: "dependson",
}

/** The file and line at which a rule, or a settings file, stops a call, and what is wrong there. */
export function describeStop(name: string, { rules, problems }: RuleSet, gates: Gates): string {
  const problem = problems.find(({ path, severity }) => path === name && !severity)
  if (problem) return oneLine(describeProblem(problem), 600)
  const rule = rules.find((each) => each.name === name)
  const gate = rule && gates.get(rule)
  const line = rule?.lines?.[(gate && KEYS[gate.code]) ?? "requirement"] ?? 1
  const message = gate ? `${describeGate(gate)}.` : "This call needs it."
  return oneLine(describeProblem({ path: rule ? ownerName(rule) : name, line, message }), 600)
}
