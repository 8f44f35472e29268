import { findNodeAtLocation, getNodeValue } from "jsonc-parser"
import { lineAt, parseJsonc } from "./jsonc.ts"
import { ProblemError } from "./problem.ts"
import type { Doubt } from "./settings-doubts.ts"
import { doubtsIn } from "./settings-doubts.ts"
import { projectSettingsSchema, userSettingsSchema, type WrittenSettings } from "./settings-schema.ts"
import { oneLine } from "./text.ts"

/** One settings file: the keys that hold, and those that a problem leaves in doubt. */
export interface CheckedFile {
  valid: WrittenSettings
  problems: ProblemError[]
  doubtful: Doubt[]
}

export function checkSettingsFile(text: string, owner: "project" | "user"): CheckedFile {
  const { root: tree, error } = parseJsonc(text)
  const written: Record<string, unknown> = tree?.type === "object" ? getNodeValue(tree) : {}
  const schema = owner === "user" ? userSettingsSchema : projectSettingsSchema
  const problems: ProblemError[] = []

  if (error || (tree && tree.type !== "object")) {
    const { cause = "object expected", offset = 0 } = error ?? {}
    problems.push(new ProblemError(`It is not valid JSON (${cause}). Mend it.`, lineAt(text, offset)))
    const budget = schema.shape.budget.safeParse(written.budget).data
    return { valid: { budget }, problems, doubtful: doubtsIn(text) }
  }

  const refused = new Set<string>()
  const refuse = (path: PropertyKey[], complaint: string, offset?: number): void => {
    const steps = path as (string | number)[]
    const node = tree && (findNodeAtLocation(tree, steps) ?? findNodeAtLocation(tree, steps.slice(0, -1)))
    problems.push(
      new ProblemError(`\`${oneLine(path.join("."))}\` ${complaint}`, lineAt(text, offset ?? node?.offset ?? 0)),
    )
    refused.add(path.slice(0, path[0] === "layers" ? 2 : 1).join("."))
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
      const usersOwn = issue.path.length === 0 && Object.hasOwn(userSettingsSchema.shape, key)
      const complaint = usersOwn
        ? "has no effect in a project. Move it to your own config."
        : "is not a known key. Mend or remove it."
      refuse([...issue.path, key], complaint)
    }
  }

  const valid: WrittenSettings = Object.fromEntries(Object.entries(written).filter(([key]) => !refused.has(key)))
  const names = valid.layers?.map((layer) => layer?.name) ?? []
  for (const [at, name] of names.entries()) {
    if (name && names.indexOf(name) < at) refuse(["layers", at, "name"], "is taken by another layer. Rename one.")
  }
  valid.layers &&= valid.layers.filter((_, at) => !refused.has(`layers.${at}`))

  const unknown = [...keys].filter((key) => !Object.hasOwn(userSettingsSchema.shape, key))
  const inDoubt = [...refused].filter(
    (key) => owner === "user" || !Object.hasOwn(userSettingsSchema.shape, key) || key in schema.shape,
  )
  // Any unknown key may be the audience, misspelt.
  const isAudienceKnown = unknown.length === 0 && !refused.has("audience")
  const doubtful = doubtsIn(inDoubt.map((key) => `"${key}"`).join()).filter(
    (key) => key !== "audience" || !isAudienceKnown,
  )
  return { valid, problems, doubtful }
}
