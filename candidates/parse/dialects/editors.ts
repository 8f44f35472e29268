import type { Fields } from "../fields.ts"
import { gate } from "../gates.ts"
import type { Dialect, Rule } from "../item.ts"

/** A description decides no scope, so one in an odd shape costs the rule nothing. */
export function describe(fields: Fields): string | undefined {
  const values = ["description", "title", "name"].map((key) => fields.get(key)?.value)
  return values.find((value): value is string => typeof value === "string" && value.trim() !== "")
}

export function always(fields: Fields): Rule {
  return { activation: "always", description: describe(fields) }
}

function byPaths(fields: Fields, key: string): Rule {
  const globs = fields.filled(key)
  if (!globs) throw fields.problem(fields.get("trigger") ? "trigger" : "inclusion", `needs \`${key}\`. Add it.`)
  return { activation: "paths", globs, globsLine: fields.get(key)?.line, description: describe(fields) }
}

function onRequest(fields: Fields): Rule {
  return { activation: "on-request", description: describe(fields) }
}

export const cursor: Dialect = {
  name: "cursor",
  tool: "Cursor",
  scopedBy: "globs",
  places: [".cursor/rules"],
  nested: true,
  files: /\.mdc?$/i,
  ending: ".mdc",
  read(fields, { name }) {
    if (!/\.mdc$/i.test(name)) return { activation: "inactive", gate: gate("not_mdc") }
    if (fields.flag("alwaysApply")) return always(fields)
    return fields.globs("globs")?.length ? byPaths(fields, "globs") : onRequest(fields)
  },
}

export const copilot: Dialect = {
  name: "copilot",
  tool: "Copilot",
  scopedBy: "applyTo",
  places: [".github/copilot-instructions.md", ".github/instructions"],
  files: /\.instructions\.md$/i,
  ending: ".instructions.md",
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
  tool: "Claude Code",
  scopedBy: "paths",
  places: [".claude/rules"],
  nested: true,
  files: /\.md$/i,
  read: (fields) => (fields.get("paths") ? byPaths(fields, "paths") : always(fields)),
}

export const windsurf: Dialect = {
  name: "windsurf",
  tool: "Windsurf",
  scopedBy: "globs",
  places: [".devin/rules", ".windsurf/rules"],
  nested: true,
  files: /\.md$/i,
  read(fields) {
    const trigger = fields.choice("trigger", ["always_on", "glob", "model_decision", "manual"])
    if (trigger === "always_on") return always(fields)
    return trigger === "glob" ? byPaths(fields, "globs") : onRequest(fields)
  },
}

export const cline: Dialect = {
  name: "cline",
  tool: "Cline",
  scopedBy: "paths",
  places: [".clinerules"],
  // Cline keeps commands and scripts in these three folders.
  ignores: /^(?:workflows|hooks|skills)\//i,
  files: /\.(?:md|txt)$/i,
  read(fields) {
    const globs = fields.globs("paths")
    if (!globs) return always(fields)
    if (globs.length === 0) return { activation: "inactive", gate: gate("no_paths") }
    return { ...byPaths(fields, "paths"), rooted: true }
  },
}

export const kiro: Dialect = {
  name: "kiro",
  tool: "Kiro",
  scopedBy: "fileMatchPattern",
  places: [".kiro/steering"],
  files: /\.md$/i,
  read(fields) {
    const inclusion = fields.choice("inclusion", ["always", "fileMatch", "manual", "auto"])
    if (!inclusion) return always(fields)
    if (inclusion === "always") return always(fields)
    return inclusion === "fileMatch" ? byPaths(fields, "fileMatchPattern") : onRequest(fields)
  },
}
