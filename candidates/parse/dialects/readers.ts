// The ways in which tools say when a rule applies. A dialect is one of these, and its places.
import type { Fields } from "../fields.ts"
import type { Dialect, RuleHeader } from "../rule.ts"

/** A description decides no scope, so one in an odd shape costs the rule nothing. */
export function describe(fields: Fields): string | undefined {
  const values = ["description", "title", "name"].map((key) => fields.get(key)?.value)
  return values.find((value): value is string => typeof value === "string" && value.trim() !== "")
}

export function always(fields: Fields): RuleHeader {
  return { activation: "always", description: describe(fields) }
}

export function onRequest(fields: Fields): RuleHeader {
  return { activation: "on-request", description: describe(fields) }
}

/** Undefined if the key names no glob. */
export function byPaths(fields: Fields, key: string): RuleHeader | undefined {
  const globs = fields.globs(key)
  if (!globs?.length) return undefined
  return { activation: "paths", globs, globsLine: fields.get(key)?.line, description: describe(fields) }
}

export function matchesEverything({ globs = [] }: RuleHeader): boolean {
  return globs.some((glob) => /^(?:\*|\*\*|\*\*\/\*)$/.test(glob)) && !globs.some((glob) => glob.startsWith("!"))
}

type Way = "always" | "on-request" | "paths"

/** For a header in which one key names the way, such as `trigger: glob`. */
export function byKey(
  key: string,
  ways: Record<string, Way>,
  unset: Way,
  scopedBy?: string,
): Pick<Dialect, "read" | "scopedBy"> {
  return {
    scopedBy,
    read(fields) {
      const way = ways[fields.choice(key, Object.keys(ways)) ?? ""] ?? unset
      if (way !== "paths") return way === "always" ? always(fields) : onRequest(fields)
      const rule = byPaths(fields, scopedBy ?? "")
      if (!rule) throw fields.problem(key, `needs \`${scopedBy}\`. Add it.`)
      return rule
    },
  }
}

/** For a header with `alwaysApply` and `globs`. Tools differ on what a rule with neither means. */
export function byAlwaysApply(withNeither: (fields: Fields) => RuleHeader): Pick<Dialect, "read" | "scopedBy"> {
  return {
    scopedBy: "globs",
    read(fields) {
      const isAlways = fields.flag("alwaysApply")
      if (isAlways) return always(fields)
      return byPaths(fields, "globs") ?? (isAlways === false ? onRequest : withNeither)(fields)
    },
  }
}

/** A folder of Markdown files. Without more, they are always on. */
export function folder(name: string, tool: string, places: readonly string[], more: Partial<Dialect> = {}): Dialect {
  return { name, tool, places, files: /\.md$/i, read: always, ...more }
}

/** Single files that have no header. */
export function plainFile(name: string, tool: string, places: readonly string[], more: Partial<Dialect> = {}): Dialect {
  return folder(name, tool, places, { bare: true, ...more })
}
