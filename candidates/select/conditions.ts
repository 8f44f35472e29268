import { memoByObject } from "../../workspace/memo.ts"
import { oneLine } from "../../workspace/text.ts"
import { type Gate, gate } from "../parse/gates.ts"
import type { Conditions, Rule } from "../parse/rule.ts"
import type { Facts } from "../types.ts"

const keywordPattern = memoByObject((keywords: readonly string[]) => {
  const escaped = keywords.map((keyword) => keyword.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"))
  return new RegExp(`(?<!\\w)(?:${escaped.join("|")})`, "i")
})

function isCommand(prompt: string, name: string): boolean {
  return prompt.trim().split(/\s/, 1)[0] === name.replace(/^\/?/, "/")
}

/** A gate for each of a rule's conditions that does not hold. */
export function unmetConditions({ name: rule, conditions }: Rule, facts: Facts): Gate[] {
  if (!conditions) return []
  const { prompts = [], tools = [], projects, containing, earlier } = facts
  const wasMet = earlier?.has(rule) ?? false
  const tests: Record<keyof Conditions, (wanted: readonly string[]) => boolean> = {
    keywords: (wanted) => wasMet || prompts.some((prompt) => keywordPattern(wanted).test(prompt)),
    commands: (wanted) => wasMet || prompts.some((prompt) => wanted.some((name) => isCommand(prompt, name))),
    tools: (wanted) => wanted.some((name) => tools.includes(name)),
    projects: (wanted) => wanted.some((kind) => projects.includes(kind.toLowerCase())),
    contains: () => wasMet || containing.includes(rule),
  }
  return (Object.keys(tests) as (keyof Conditions)[]).flatMap((name) => {
    const wanted = conditions[name]
    return !wanted || tests[name](wanted) ? [] : gate(name, oneLine(wanted.join(" or "), 200))
  })
}
