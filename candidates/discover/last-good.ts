// A rule can break under a running session, as in a rebase or when `node_modules` is deleted. If that stopped the
// session, the agent could not mend it.
import { posix } from "node:path"
import { Warning } from "../../workspace/problem.ts"
import type { Override } from "../../workspace/settings.ts"
import { isRequired, ownerName, type Rule } from "../parse/rule.ts"
import type { LastGood } from "../types.ts"
import { concerns, isPin } from "./overrides.ts"

export const KEPT = "This session goes on with what it said before."

const GONE = "It is gone, though a pin in `rules` or a required rule names it. Restore it, or mend that name."

const stemOf = (name: string): string => posix.basename(name.replace(":", "/")).replace(/\.md$/, "")

/** Tells the rules that a required one names in `depends_on`, by their file's name alone. */
export function neededBy(rules: readonly Rule[]): (rule: Rule) => boolean {
  const names = new Set(rules.filter(isRequired).flatMap(({ dependsOn = [] }) => dependsOn.map(stemOf)))
  return (rule) => names.has(stemOf(ownerName(rule)))
}

/** The rules, with their last good text for those that have broken or gone. Nothing if there is none to keep. */
export function keepLastGood(
  rules: readonly Rule[],
  overrides: readonly Override[],
  last: LastGood,
): Rule[] | undefined {
  const good = last.rules.filter(({ broken }) => !broken)
  const sound = new Set(rules.filter(({ broken }) => !broken).map(({ name }) => name))
  const lost = good.filter((old) => !sound.has(ownerName(old)))

  /** A broken rule may stand for a whole folder, source or layer. */
  function replacements(rule: Rule): Rule[] {
    const folder = rule.name.endsWith(":") ? rule.name : `${rule.name}/`
    const kept = lost.filter((old) => ownerName(old) === rule.name || old.name.startsWith(folder))
    const wasSound = kept.length > 0 || last.settings.sources.some(({ path }) => path === rule.name)
    if (!wasSound) return [rule]
    const problems = rule.problems.map(({ message, line }) => new Warning(`${message} ${KEPT}`, line))
    const [own] = kept
    if (own?.name === rule.name) return kept.with(0, { ...own, problems })
    return [{ ...rule, requirement: "PREFERRED", problems }, ...kept]
  }

  const mended = rules.flatMap((rule) => (rule.broken ? replacements(rule) : rule))
  const names = new Set(mended.map(({ name }) => name))
  const lostPins = overrides.filter((each) => isPin(each) && !mended.some((rule) => concerns(each, rule)))
  const isNeeded = neededBy(mended)
  const gone = lost
    .filter((old) => !names.has(old.name) && (isNeeded(old) || lostPins.some((pin) => concerns(pin, old))))
    .map((old) => ({ ...old, problems: old.included ? [] : [new Warning(`${GONE} ${KEPT}`)] }))
  const isSame = gone.length === 0 && mended.every((rule, at) => rule === rules[at])
  return isSame ? undefined : [...mended, ...gone]
}
