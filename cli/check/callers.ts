import type { Rule } from "../../candidates/parse/rule.ts"
import type { Facts } from "../../candidates/types.ts"
import { expandBraces } from "../../workspace/globs.ts"

export type Caller = Pick<Facts, "agent" | "model" | "branch">

const MOST_CALLERS = 256

export const USUAL_CALLER: Caller = { agent: "build", model: "any/model", branch: "main" }

/** A name that each pattern matches, and names that two with a wildcard match together. */
function samples(patterns: readonly string[]): string[] {
  const plain = [...new Set(patterns)].flatMap((pattern) => expandBraces(pattern.replace(/^!/, "")) ?? [])
  const [starts, ends] = [plain.filter((each) => each.endsWith("*")), plain.filter((each) => each.startsWith("*"))]
  const both = starts.slice(0, 8).flatMap((start) => ends.slice(0, 8).map((end) => start + end))
  return [...plain, ...both].map((pattern) => pattern.replace(/\*+|\?/g, "x"))
}

/** One call for each mix of the agents, models and branches that these rules tell apart. The usual one comes first. */
export function callersOf(rules: readonly Rule[]): Caller[] {
  const names = (key: "agents" | "models" | "branches", usual: string | null): string[] => {
    const named = samples(rules.flatMap((rule) => rule[key] ?? []))
    return [...new Set([usual ?? "", ...named, ...(named.length > 0 ? ["other"] : [])])]
  }
  const callers: Caller[] = []
  for (const branch of names("branches", USUAL_CALLER.branch))
    for (const model of names("models", USUAL_CALLER.model))
      for (const agent of names("agents", USUAL_CALLER.agent))
        if (callers.push({ agent, model, branch }) >= MOST_CALLERS) return callers
  return callers
}

/** Such as "for src/a.ts, with the agent plan". */
export function describeCall(file: string | undefined, caller: Caller): string {
  const unusual = (["agent", "model", "branch"] as const).filter((key) => caller[key] !== USUAL_CALLER[key])
  const whose = unusual.map((key) => `the ${key} ${caller[key]}`).join(" and ")
  return `${file === undefined ? "from the start" : `for ${file}`}${whose && `, with ${whose}`}`
}
