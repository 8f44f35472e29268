import { findNodeAtLocation, getNodeValue } from "jsonc-parser"
import { PROJECT_SETTINGS } from "./folders.ts"
import { asMeant as globAsMeant, globProblem, splitCommas } from "./globs.ts"
import type { HiddenSetting } from "./hidden-settings.ts"
import { findHidden } from "./hidden-settings.ts"
import { lineAt, parseJsonc } from "./jsonc.ts"
import { ProblemError } from "./problem.ts"
import { projectSettingsSchema, userSettingsSchema, type WrittenSettings } from "./settings-schema.ts"
import { oneLine } from "./text.ts"

/** One settings file: the keys that hold, and those that a problem leaves in doubt. */
export interface CheckedFile {
  valid: WrittenSettings
  problems: ProblemError[]
  hidden: HiddenSetting[]
  /** The line of each entry of `layers`, by its name, and of `rules`. */
  layerLines?: Record<string, number>
  ruleLines?: Record<string, number>
}

/** A choice in another letter case, or a number in quotes, has only one reading. */
function asMeant(key: string, value: unknown): unknown {
  if (typeof value !== "string") return value
  if (/^(?:budget|priority|retention_mb)$/.test(key) && /^\d+$/.test(value)) return Number(value)
  return /^(?:requirement|kind|late_rules|hold|threads)$/.test(key) ? value.trim().toLowerCase() : value
}

export const toGlobs = (paths: string | string[]): string[] => [paths].flat().flatMap(splitCommas).map(globAsMeant)

export function checkSettingsFile(text: string, owner: "project" | "user"): CheckedFile {
  const { root: tree, error } = parseJsonc(text)
  const written: Record<string, unknown> =
    tree?.type === "object" ? JSON.parse(JSON.stringify(getNodeValue(tree), asMeant)) : {}
  const schema = owner === "user" ? userSettingsSchema : projectSettingsSchema
  const problems: ProblemError[] = []

  if (error || (tree && tree.type !== "object")) {
    const { cause = "object expected", offset = 0 } = error ?? {}
    problems.push(new ProblemError(`It is not valid JSON (${cause}). Mend it.`, lineAt(text, offset)))
    const budget = schema.shape.budget.safeParse(written.budget).data
    return { valid: { budget }, problems, hidden: findHidden(text) }
  }

  const refused = new Set<string>()
  const refuse = (path: PropertyKey[], complaint: string, offset?: number): void => {
    const steps = path as (string | number)[]
    const node = tree && (findNodeAtLocation(tree, steps) ?? findNodeAtLocation(tree, steps.slice(0, -1)))
    problems.push(
      new ProblemError(
        `\`${oneLine(path.map((step) => (/^\w+$/.test(String(step)) ? step : JSON.stringify(step))).join("."))}\` ${complaint}`,
        lineAt(text, offset ?? node?.offset ?? 0),
      ),
    )
    refused.add(path.slice(0, path[0] === "layers" || path[0] === "rules" ? 2 : 1).join("."))
  }
  const ruleLines: Record<string, number> = {}
  for (const { children: [key] = [], offset } of (tree && findNodeAtLocation(tree, ["rules"])?.children) ?? []) {
    if (typeof key?.value !== "string") continue
    const complaint = Object.hasOwn(ruleLines, key.value) ? "is given twice. Keep one" : globProblem(key.value)
    if (complaint) refuse(["rules", key.value], `${complaint}.`, offset)
    ruleLines[key.value] = lineAt(text, offset)
  }
  const keys = new Set<string>()
  for (const { children, offset } of tree?.children ?? []) {
    const key: string = children?.[0]?.value
    if (keys.has(key)) refuse([key], "is given twice. Keep one.", offset)
    keys.add(key)
  }
  for (const issue of schema.safeParse(written).error?.issues ?? []) {
    if (issue.code !== "unrecognized_keys") refuse(issue.path, `must be ${issue.message}.`)
    for (const key of issue.code === "unrecognized_keys" ? issue.keys : []) {
      const other = owner === "user" ? projectSettingsSchema : userSettingsSchema
      const moved =
        owner === "user"
          ? `has no effect in your own config. Move it to ${PROJECT_SETTINGS}.`
          : "has no effect in a project. Move it to your own config."
      const complaint =
        issue.path.length === 0 && Object.hasOwn(other.shape, key) ? moved : "is not a known key. Mend or remove it."
      refuse([...issue.path, key], complaint)
    }
  }

  const valid: WrittenSettings = Object.fromEntries(Object.entries(written).filter(([key]) => !refused.has(key)))
  const names = valid.layers?.map((layer) => layer?.name) ?? []
  const layerLines: Record<string, number> = {}
  for (const [at, name] of names.entries()) {
    layerLines[name] ??= lineAt(text, (tree && findNodeAtLocation(tree, ["layers", at, "path"]))?.offset ?? 0)
    if (name && names.indexOf(name) < at) refuse(["layers", at, "name"], "is taken by another layer. Rename one.")
  }
  for (const [glob, entry] of Object.entries(valid.rules ?? {})) {
    const paths = refused.has(`rules.${glob}`) ? undefined : entry.paths
    const complaint =
      paths && (toGlobs(paths).length > 0 ? toGlobs(paths).map(globProblem).find(Boolean) : "names nothing. Remove it")
    if (complaint) refuse(["rules", glob, "paths"], `has a pattern that ${complaint}.`)
  }
  valid.rules &&= Object.fromEntries(Object.entries(valid.rules).filter(([glob]) => !refused.has(`rules.${glob}`)))
  valid.layers &&= valid.layers.filter((_, at) => !refused.has(`layers.${at}`))

  const unknown = [...keys].filter(
    (key) => ![userSettingsSchema, projectSettingsSchema].some(({ shape }) => Object.hasOwn(shape, key)),
  )
  // What was refused may have set more than its key says, as `rules` with a misspelt requirement would.
  const refusedTexts = [...refused].map((key) =>
    JSON.stringify({ [key]: written[key] ?? (written.rules as typeof written)?.[key.slice("rules.".length)] ?? "" }),
  )
  // Any unknown key may be the audience, misspelt.
  const isAudienceKnown = unknown.length === 0 && !refused.has("audience")
  return {
    valid,
    problems,
    layerLines,
    ruleLines,
    hidden: findHidden(refusedTexts.join()).filter((key) => key !== "audience" || !isAudienceKnown),
  }
}
