import { join } from "node:path"
import { isFolder } from "../../workspace/disk.ts"
import { PROJECT_SETTINGS } from "../../workspace/folders.ts"
import { memoByObject } from "../../workspace/memo.ts"
import type { Problem } from "../../workspace/problem.ts"
import type { Override } from "../../workspace/settings.ts"
import { oneLine } from "../../workspace/text.ts"
import { ruleMatcher } from "../contracts/files.ts"
import { CHECK_KEYS, type Check, toPattern } from "../parse/checks.ts"
import { describeGate, type Gate, gate } from "../parse/gates.ts"
import { withCompanions } from "../parse/links.ts"
import { isRequired, ownerName, type Rule } from "../parse/rule.ts"

const matcherOf = memoByObject(({ glob }: Override) => ruleMatcher([glob]))

const names = (override: Override, rule: Rule): boolean => [ownerName(rule), rule.name].some(matcherOf(override))

/** A repository has no say over the user's layers. */
export function concerns(override: Override, rule: Rule): boolean {
  return !rule.layer && names(override, rule)
}

export const isPin = ({ requirement = "PREFERRED", enabled }: Override): boolean =>
  isRequired({ requirement }) && enabled !== false

/** A rule as the project's `rules` leave it. Where entries disagree, the later one counts. */
export function applyOverrides(overrides: readonly Override[], rule: Rule): Rule {
  const own = overrides.filter((override) => concerns(override, rule))
  if (own.length === 0) return rule
  const given: Partial<Override> = Object.assign({}, ...own)
  const last = own.findLast(({ enabled }) => enabled !== undefined)
  if (last?.enabled === false) return turnedOff(rule, gate("disabled", oneLine(last.glob)))
  const scoped = given.paths ? { ...rule, ...OWN_PATHS, globs: given.paths } : rule
  const { activation, requirement } = standingOf(scoped, given)
  const checks = [...(rule.checks ?? []), ...(rule.included ? [] : own.flatMap(checksIn))]
  const priority = given.priority ?? rule.priority
  return { ...scoped, requirement, priority, activation, checks: checks.length > 0 ? checks : undefined }
}

/** `paths` takes the place of a rule's globs, and of its tool's way of reading them. */
const OWN_PATHS = {
  globsLine: undefined,
  impliedGlobs: undefined,
  rooted: undefined,
  anyCase: undefined,
  anyBinding: undefined,
}

function standingOf(rule: Rule, given: Partial<Override>): Pick<Rule, "activation" | "requirement"> {
  const wasOffered = rule.activation === "on-request"
  // A reference cannot stand for a required rule.
  const isOffered = !isRequired({ ...rule, ...given }) && (given.on_request ?? (wasOffered && !given.paths))
  const changed =
    isOffered === wasOffered || isRequired(rule) ? rule.requirement : isOffered ? "DISCRETIONARY" : "PREFERRED"
  const sent = rule.globs ? "paths" : wasOffered ? "always" : rule.activation
  const activation = rule.activation === "inactive" ? "inactive" : isOffered ? "on-request" : sent
  return { activation, requirement: given.requirement ?? changed }
}

/** Without a gate it stays as it is. */
export function turnedOff(rule: Rule, gate: Gate | undefined): Rule {
  return gate ? { ...rule, activation: "inactive", gate, broken: false, hasScope: false, problems: [] } : rule
}

/** The rules as the user's own `rules` leave them. Those have no say over a required rule, or over what one needs. */
export function applyUserOverrides(overrides: readonly Override[], rules: Rule[]): Rule[] {
  if (overrides.length === 0) return rules
  const needed = withCompanions(rules.filter(isRequired), rules)
  return rules.map((rule) => {
    const own = needed.has(rule) ? [] : overrides.filter((override) => names(override, rule))
    const last = own.findLast(({ enabled }) => enabled !== undefined)
    const priority = own.findLast((each) => each.priority !== undefined)?.priority
    // It keeps its activation, since a contract may still hand it over.
    if (last?.enabled === false && !rule.gate) return { ...rule, gate: gate("disabled_by_user", oneLine(last.glob)) }
    return priority === undefined ? rule : { ...rule, priority }
  })
}

function checksIn(override: Override): Check[] {
  const place = { path: PROJECT_SETTINGS, line: override.line }
  return CHECK_KEYS.flatMap((key) =>
    [override[key] ?? []].flat().map((text) => ({ key, ...toPattern(text), ...place })),
  )
}

/** The entries that name no rule. Unless `isWhole`, subfolders may hold rules that are not among these. */
export function findIdle(
  worktree: string,
  overrides: readonly Override[],
  rules: readonly Rule[],
  isWhole: boolean,
): { problems: Problem[]; isPinLost: boolean } {
  const isCertain = ({ glob }: Override): boolean => {
    const first = /^(?:\.?\/)?([^/*?{]+)\//.exec(glob)?.[1]
    return isWhole || (first !== undefined && (first.startsWith(".") || !isFolder(join(worktree, first))))
  }
  const idle = overrides.filter((override) => !rules.some((rule) => concerns(override, rule)) && isCertain(override))
  const problems = idle.map((override): Problem => {
    const message = `\`rules\` names "${oneLine(override.glob)}", which matches no rule. Mend or remove it.`
    return { path: PROJECT_SETTINGS, line: override.line, message, ...(!isPin(override) && { severity: "warning" }) }
  })
  const dormant = rules.filter(
    (rule) =>
      rule.gate &&
      !rule.broken &&
      !/^(?:disabled|only_includes)$/.test(rule.gate.code) &&
      isRequired(rule) &&
      overrides.some((override) => isPin(override) && concerns(override, rule)),
  )
  for (const { name, gate } of dormant)
    problems.push({
      path: name,
      severity: "warning",
      message: `\`rules\` pins it, but it stays out: ${gate && describeGate(gate)}.`,
    })
  return { problems, isPinLost: idle.some(isPin) }
}
