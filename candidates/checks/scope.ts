// Which checks a file is held to.
import { PROJECT_SETTINGS } from "../../workspace/folders.ts"
import { pathMatcher } from "../../workspace/globs.ts"
import { memoByObject } from "../../workspace/memo.ts"
import type { Check } from "../parse/checks.ts"
import type { Rule } from "../parse/rule.ts"
import { matcherOf } from "../parse/scope.ts"
import type { View } from "../types.ts"

/** Under these gates a rule is in force, though its text goes another way or not yet. */
const IN_FORCE = /^(?:host_loads|host_file|duplicate|only_includes|unopened|)$/

const narrowing = memoByObject(({ globs }: Check) => (globs ? pathMatcher(globs) : () => true))

export const rulesWithChecks = memoByObject((rules: readonly Rule[]) => rules.filter(({ checks }) => checks))

export const isInForce = ({ name }: Rule, { gates }: View): boolean => IN_FORCE.test(gates.get(name) ?? "")

/** A rule's checks of one file. The files that spell its patterns out are not held to them. */
export function checksOfFile(rule: Rule, file: string): Check[] {
  if (file === rule.name || file === PROJECT_SETTINGS || !matcherOf(rule)(file)) return []
  return rule.checks?.filter((check) => check.key !== "forbid_command" && narrowing(check)(file)) ?? []
}
