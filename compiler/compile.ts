import { admitByRelevance, admitByValue, enrich } from "./admission.ts"
import { labelTokens } from "./label.ts"
import { compareText, LEVEL, Pool } from "./pool.ts"
import { refuse } from "./refusal.ts"
import { render } from "./render.ts"
import { cheapestCore, richestCore } from "./search.ts"
import { DEMAND, Selection } from "./selection.ts"
import { bundleTrace } from "./trace.ts"
import type { Candidate, Input, Policy, Result, TokenSource } from "./types.ts"

const DEFAULT_POLICY: Policy = {
  min_discretionary_relevance: 0.3,
  order_roles: ["instruction", "task", "state", "evidence", "support", "tool"],
  when_tight: "most_value",
}

const never = (): boolean => false

/** A legal bundle, or a refusal when there is none. The result does not depend on the order of the input. */
export function compile(input: Input): Result {
  const budget = input.request.usable_token_budget
  const threshold = input.policy?.min_discretionary_relevance ?? DEFAULT_POLICY.min_discretionary_relevance
  const pool = new Pool(input, (candidate) => candidate.token_count + labelTokens(candidate))
  if (pool.unavailable.length > 0) return refuse(input, null)

  const selection = new Selection(pool, budget)
  const mustHave = pool.mustHave()
  for (const content of mustHave) {
    selection.demand.set(content, DEMAND.wanted)
    selection.survey(content)
  }
  let core = richestCore(pool, mustHave, budget)
  if (!core) {
    const cheapest = cheapestCore(pool, mustHave)
    if (!cheapest.forms || cheapest.cost > budget) return refuse(input, cheapest)
    core = cheapest.forms
  }
  for (const form of core) selection.admit(form, never)

  enrich(pool.ofLevel(LEVEL.MANDATORY), selection)
  enrich(pool.ofLevel(LEVEL.REQUIRED), selection)
  const optional =
    (input.policy?.when_tight ?? DEFAULT_POLICY.when_tight) === "most_relevant"
      ? admitByRelevance(selection, threshold)
      : [LEVEL.PREFERRED, LEVEL.DISCRETIONARY].flatMap((level) => admitByValue(level, selection, threshold))

  const items = inBundleOrder(selection, input.policy?.order_roles ?? DEFAULT_POLICY.order_roles)
  const tokens = [...pool.sent].reduce((rest, form) => rest - pool.cost.get(form), budget - selection.room)
  return {
    ok: true,
    admitted: items.map((item) => item.candidate_id),
    tokens,
    token_source: leastCertain(items),
    label_tokens: items.reduce((rest, item) => rest - item.token_count, tokens),
    ...render(items),
    trace: bundleTrace(mustHave.concat(optional), selection, budget),
  }
}

/** By role, unlisted roles last, then by id. */
function inBundleOrder(selection: Selection, roles: readonly string[]): Candidate[] {
  const places = new Map(roles.map((role): [string, Candidate[]] => [role, []]))
  const unlisted: Candidate[] = []
  const { candidates, sent } = selection.pool
  for (const candidate of candidates.filter((_, form) => selection.holds(form) && !sent.has(form))) {
    const place = places.get(candidate.order_role) ?? unlisted
    place.push(candidate)
  }
  const sorted = (items: Candidate[]) => items.sort((a, b) => compareText(a.candidate_id, b.candidate_id))
  return [...places.values(), unlisted].flatMap(sorted)
}

function leastCertain(items: readonly Candidate[]): TokenSource {
  if (items.some((item) => item.token_source === "estimated")) return "estimated"
  return items.length > 0 && items.every((item) => item.token_source === "reported") ? "reported" : "declared"
}
