// What a session's paths say of each path rule.

import { findLinks } from "../parse/links.ts"
import { isRequired, type Rule } from "../parse/rule.ts"
import { rulesByPath } from "../parse/scope.ts"
import type { Facts } from "../types.ts"

export interface Touched {
  /** For each rule that is due by its paths, how lately one was touched. Higher is later. */
  due: Map<Rule, number>
  /** Those of them whose files are being written. */
  written: Set<Rule>
  /** Those that a hint points to, or has brought. */
  hinted: Set<Rule>
  retired: ReadonlySet<Rule>
}

export function findTouched(rules: readonly Rule[], facts: Facts): Touched {
  const matching = (paths: Iterable<string> = []): Rule[] => [...paths].flatMap(rulesByPath(rules))
  const named = (names?: ReadonlySet<string>): Rule[] =>
    names?.size ? rules.filter(({ name }) => names.has(name)) : []
  // If a linked rule came and went by itself, it could stop a call, or take back another rule.
  const { linked } = findLinks(rules)
  const retired = new Set([...matching(facts.retired?.paths), ...named(facts.retired?.rules)])
  const kept = [...retired].filter((rule) => isRequired(rule) || linked.has(rule))
  const due = new Map([...kept, ...named(facts.touchedRules)].map((rule) => [rule, 0]))
  for (const [at, path] of [...facts.paths].entries())
    for (const rule of rulesByPath(rules)(path)) due.set(rule, at + 1)
  const hinted = [...named(new Set(facts.hinted)), ...matching(facts.hints)].filter((rule) => !linked.has(rule))
  return { due, written: new Set(matching(facts.writing)), hinted: new Set(hinted), retired }
}
