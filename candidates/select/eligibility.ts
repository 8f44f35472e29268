import { type Matcher, nameMatcher } from "../../workspace/globs.ts"
import { memoByObject } from "../../workspace/memo.ts"
import type { Settings } from "../../workspace/settings.ts"
import { oneLine } from "../../workspace/text.ts"
import { host } from "../parse/dialects/index.ts"
import { type Gate, gate } from "../parse/gates.ts"
import { isRequired, type Rule } from "../parse/rule.ts"
import type { Facts } from "../types.ts"
import { unmetConditions } from "./conditions.ts"

const HOSTS_OWN = gate("host_file")

/** The first reason for a rule to stay out, taken by itself. */
export function findGate(rule: Rule, facts: Facts, settings: Settings, isTouched: boolean): Gate | undefined {
  return (
    (rule.hasScope ? undefined : rule.gate) ??
    (rule.dialect === host && !facts.opened ? HOSTS_OWN : undefined) ??
    scope(rule, facts, isTouched) ??
    expiry(rule, facts) ??
    audience(rule, facts, settings) ??
    rule.gate ??
    verification(rule, facts) ??
    budget(rule, settings)
  )
}

const names = memoByObject((patterns: readonly string[]): Matcher => nameMatcher(patterns))
const models = memoByObject((patterns: readonly string[]): Matcher => nameMatcher(patterns, { lastPart: true }))
const shown = (patterns: readonly string[]): string => oneLine(patterns.join(", "), 200)

// It names no touched path, so that one which changes nothing leaves the view as it was.
const untouched = memoByObject(({ globs = [], base }: Rule): Gate => gate("paths", shown(globs), base))

function scope(rule: Rule, facts: Facts, isTouched: boolean): Gate | undefined {
  const { agent, model, branch, opened } = facts
  const failed: Gate[] = []
  if (rule.agents && !(agent && names(rule.agents)(agent))) failed.push(gate("agents", shown(rule.agents), agent))
  if (rule.models && !(model && models(rule.models)(model))) failed.push(gate("models", shown(rule.models), model))
  if (rule.branches && !(branch && names(rule.branches)(branch)))
    failed.push(gate("branches", shown(rule.branches), branch ?? ""))
  if (!rule.handedOver) {
    const isUntouched = (rule.globs || rule.base) && !isTouched
    if (isUntouched) failed.push(untouched(rule))
    else if (rule.waitsForOpen && opened?.has(rule.base) === false) failed.push(gate("unopened", rule.base))
    // A file's path and its text are one condition.
    for (const each of unmetConditions(rule, facts)) if (!(isUntouched && each.code === "contains")) failed.push(each)
  }
  const [first, ...also] = failed
  if (!first || !rule.anyBinding) return first
  const { contains, ...others } = rule.conditions ?? {}
  const bindings = [rule.agents, rule.models, rule.branches, rule.globs ?? contains, ...Object.values(others)].filter(
    Boolean,
  )
  return failed.length < bindings.length ? undefined : { ...first, also }
}

function expiry({ expires }: Rule, { now }: Facts): Gate | undefined {
  if (expires === undefined || now < expires) return undefined
  return gate("expired", new Date(expires).toISOString().replace(".000", ""))
}

export function isPersonal(rule: Rule): boolean {
  return rule.isPersonal || rule.layer?.kind === "personal"
}

function audience(rule: Rule, { shared }: Facts, settings: Settings): Gate | undefined {
  const { readers, layer } = rule
  if (shared && isPersonal(rule)) return gate("shared_personal")
  if (!readers) return undefined
  if (shared) return gate("shared_readers")
  if (!settings.audience || (layer && !settings.audienceFromUser))
    return gate("audience_unknown", layer ? "your own" : "a valid")
  const outsiders = settings.audience.filter((member) => !readers.includes(member))
  return outsiders.length > 0 ? gate("outsiders", shown(outsiders)) : undefined
}

function verification(rule: Rule, { unverified }: Facts): Gate | undefined {
  const path = unverified.get(rule.name)
  return path === undefined ? undefined : gate("unverified", oneLine(path, 200))
}

function budget(rule: Rule, settings: Settings): Gate | undefined {
  return settings.budget === "unknown" && !isRequired(rule) ? gate("budget_unknown") : undefined
}
