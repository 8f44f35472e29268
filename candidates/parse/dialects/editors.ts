import type { Fields } from "../fields.ts"
import { gate } from "../gates.ts"
import type { Dialect, Rule } from "../item.ts"

/** A description decides no scope, so one in an odd shape costs the rule nothing. */
export function describe(fields: Fields): string | undefined {
  const values = ["description", "title", "name"].map((key) => fields.get(key)?.value)
  return values.find((value): value is string => typeof value === "string" && value.trim() !== "")
}

/** Always on, as in its own tool, with a word of warning when the author tried to scope it by another tool's key. */
export function unscoped(fields: Fields, tool: string, key: string): Rule {
  const stray = ["globs", "paths", "applyTo", "fileMatchPattern"].find((other) => {
    const patterns = [fields.get(other)?.value ?? []].flat()
    return patterns.some((pattern) => typeof pattern !== "string" || !/^[*/]*$/.test(pattern))
  })
  const problem =
    stray && fields.problem(stray, `does not scope this rule in ${tool}, so it is always on. Use \`${key}\`.`)
  return { activation: "always", description: describe(fields), problem: problem || undefined }
}

function byPaths(fields: Fields, key: string): Rule {
  const globs = fields.filled(key)
  if (!globs) throw fields.problem(fields.get("trigger") ? "trigger" : "inclusion", `needs \`${key}\`. Add it.`)
  return { activation: "paths", globs, description: describe(fields) }
}

function onRequest(fields: Fields): Rule {
  return { activation: "on-request", description: describe(fields) }
}

export const cursor: Dialect = {
  name: "cursor",
  places: [".cursor/rules"],
  nested: true,
  files: /\.mdc?$/i,
  read(fields, { name }) {
    if (!/\.mdc$/i.test(name)) return { activation: "inactive", gate: gate("not_mdc") }
    if (fields.flag("alwaysApply")) return { activation: "always", description: describe(fields) }
    return fields.globs("globs")?.length ? byPaths(fields, "globs") : onRequest(fields)
  },
}

export const copilot: Dialect = {
  name: "copilot",
  places: [".github/copilot-instructions.md", ".github/instructions"],
  files: /\.instructions\.md$/i,
  read(fields, { name }) {
    const excluded = fields.globs("excludeAgent")
    const agents = excluded?.length ? excluded.map((agent) => `!${agent}`) : undefined
    const globs = fields.globs("applyTo") ?? []
    const everything =
      globs.some((glob) => /^(?:\*|\*\*|\*\*\/\*)$/.test(glob)) && !globs.some((glob) => glob[0] === "!")
    if (everything || name === ".github/copilot-instructions.md") {
      return { activation: "always", description: describe(fields), agents }
    }
    return { ...(globs.length > 0 ? byPaths(fields, "applyTo") : onRequest(fields)), agents }
  },
}

export const claude: Dialect = {
  name: "claude",
  places: [".claude/rules"],
  nested: true,
  files: /\.md$/i,
  read: (fields) => (fields.get("paths") ? byPaths(fields, "paths") : unscoped(fields, "Claude Code", "paths")),
}

export const windsurf: Dialect = {
  name: "windsurf",
  places: [".devin/rules", ".windsurf/rules"],
  nested: true,
  files: /\.md$/i,
  read(fields) {
    const trigger = fields.choice("trigger", ["always_on", "glob", "model_decision", "manual"])
    if (trigger === "always_on") return { activation: "always", description: describe(fields) }
    return trigger === "glob" ? byPaths(fields, "globs") : onRequest(fields)
  },
}

export const cline: Dialect = {
  name: "cline",
  places: [".clinerules"],
  // Cline keeps commands and scripts in these three folders.
  files: /^(?!(?:workflows|hooks|skills)\/).*\.(?:md|txt)$/i,
  read(fields) {
    const globs = fields.globs("paths")
    if (!globs) return unscoped(fields, "Cline", "paths")
    if (globs.length === 0) return { activation: "inactive", gate: gate("no_paths") }
    return { ...byPaths(fields, "paths"), rooted: true }
  },
}

export const kiro: Dialect = {
  name: "kiro",
  places: [".kiro/steering"],
  files: /\.md$/i,
  read(fields) {
    const inclusion = fields.choice("inclusion", ["always", "fileMatch", "manual", "auto"])
    if (!inclusion) return unscoped(fields, "Kiro", "inclusion: fileMatch")
    if (inclusion === "always") return { activation: "always", description: describe(fields) }
    return inclusion === "fileMatch" ? byPaths(fields, "fileMatchPattern") : onRequest(fields)
  },
}
