import { join } from "node:path"
import { isFolder } from "../../workspace/disk.ts"
import { PROJECT_SETTINGS } from "../../workspace/folders.ts"
import { once } from "../../workspace/memo.ts"
import type { Problem } from "../../workspace/problem.ts"
import type { Override } from "../../workspace/settings.ts"
import { oneLine } from "../../workspace/text.ts"
import { itemMatcher } from "../contracts/files.ts"
import { describeGate, gate } from "../parse/gates.ts"
import { type Item, isRequired, ruleName } from "../parse/item.ts"

const matcherOf = once(({ glob }: Override) => itemMatcher([glob]))

/** A repository has no say over the user's layers. */
function concerns(override: Override, item: Item): boolean {
  return !item.layer && (matcherOf(override)(ruleName(item)) || matcherOf(override)(item.name))
}

const isPin = ({ requirement = "PREFERRED", enabled }: Override): boolean =>
  isRequired({ requirement }) && enabled !== false

/** An item as the project's `rules` leave it. Where entries disagree, the later one counts. */
export function applyOverrides(overrides: readonly Override[], item: Item): Item {
  const own = overrides.filter((override) => concerns(override, item))
  if (own.length === 0) return item
  const { requirement = item.requirement, priority = item.priority }: Partial<Override> = Object.assign({}, ...own)
  const last = own.findLast(({ enabled }) => enabled !== undefined)
  if (last?.enabled === false)
    return { ...item, activation: "inactive", gate: gate("disabled", oneLine(last.glob)), broken: false, problems: [] }
  // A reference cannot stand for a required rule.
  const activation = isRequired({ requirement }) && item.activation === "on-request" ? "always" : item.activation
  return { ...item, requirement, priority, activation }
}

/** The entries that name no item. Unless `isWhole`, subfolders may hold items that are not among these. */
export function findIdle(
  worktree: string,
  overrides: readonly Override[],
  items: readonly Item[],
  isWhole: boolean,
): { problems: Problem[]; isPinLost: boolean } {
  const isCertain = ({ glob }: Override): boolean => {
    const first = /^(?:\.?\/)?([^/*?{]+)\//.exec(glob)?.[1]
    return isWhole || (first !== undefined && (first.startsWith(".") || !isFolder(join(worktree, first))))
  }
  const idle = overrides.filter((override) => !items.some((item) => concerns(override, item)) && isCertain(override))
  const problems = idle.map((override): Problem => {
    const message = `\`rules\` names "${oneLine(override.glob)}", which matches no rule. Mend or remove it.`
    return { path: PROJECT_SETTINGS, line: override.line, message, ...(!isPin(override) && { severity: "warning" }) }
  })
  const dormant = items.filter(
    (item) =>
      item.gate &&
      !item.broken &&
      item.gate.code !== "disabled" &&
      isRequired(item) &&
      overrides.some((override) => isPin(override) && concerns(override, item)),
  )
  for (const { name, gate } of dormant)
    problems.push({
      path: name,
      severity: "warning",
      message: `\`rules\` pins it, but it stays out: ${gate && describeGate(gate)}.`,
    })
  return { problems, isPinLost: idle.some(isPin) }
}
