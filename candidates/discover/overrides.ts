import { join } from "node:path"
import { isFolder } from "../../workspace/disk.ts"
import { PROJECT_SETTINGS } from "../../workspace/folders.ts"
import { memoByObject } from "../../workspace/memo.ts"
import type { Problem } from "../../workspace/problem.ts"
import type { Override } from "../../workspace/settings.ts"
import { oneLine } from "../../workspace/text.ts"
import { ruleMatcher } from "../contracts/files.ts"
import { CHECK_KEYS, type Check, toPattern } from "../parse/checks.ts"
import { describeGate, gate } from "../parse/gates.ts"
import { isRequired, ownerName, type Rule } from "../parse/rule.ts"

const matcherOf = memoByObject(({ glob }: Override) => ruleMatcher([glob]))

/** A repository has no say over the user's layers. */
export function concerns(override: Override, rule: Rule): boolean {
  return !rule.layer && (matcherOf(override)(ownerName(rule)) || matcherOf(override)(rule.name))
}

export const isPin = ({ requirement = "PREFERRED", enabled }: Override): boolean =>
  isRequired({ requirement }) && enabled !== false

/** A rule as the project's `rules` leave it. Where entries disagree, the later one counts. */
export function applyOverrides(overrides: readonly Override[], rule: Rule): Rule {
  const own = overrides.filter((override) => concerns(override, rule))
  if (own.length === 0) return rule
  const { requirement = rule.requirement, priority = rule.priority }: Partial<Override> = Object.assign({}, ...own)
  const last = own.findLast(({ enabled }) => enabled !== undefined)
  if (last?.enabled === false)
    return {
      ...rule,
      activation: "inactive",
      gate: gate("disabled", oneLine(last.glob)),
      broken: false,
      hasScope: false,
      problems: [],
    }
  // A reference cannot stand for a required rule.
  const activation = isRequired({ requirement }) && rule.activation === "on-request" ? "always" : rule.activation
  const checks = [...(rule.checks ?? []), ...(rule.included ? [] : own.flatMap(checksIn))]
  return { ...rule, requirement, priority, activation, checks: checks.length > 0 ? checks : undefined }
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
      rule.gate.code !== "disabled" &&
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
