import { existsSync } from "node:fs"
import { join } from "node:path"
import { isNegative } from "../../workspace/globs.ts"
import { listFew } from "../../workspace/lists.ts"
import { type Problem, Warning } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import type { Rule } from "../parse/rule.ts"
import { entriesOf } from "./walk.ts"

/** The whole names with which a glob begins. */
const startOf = (glob: string): string => /^(?:[^*?{(|[/]*(?:\/|$))*/.exec(glob)?.[0] ?? ""

/**
 * Warnings for the globs that match no file. Without `matchesNone`, only for those whose mistake is plain to see, since a
 * folder may be yet to be made.
 */
export function findDeadGlobs(worktree: string, rule: Rule, matchesNone?: (glob: string) => boolean): Problem[] {
  const { globs = [], globsLine, base, name } = rule
  if (rule.gate || rule.included) return []
  const exists = (path: string): boolean => existsSync(join(worktree, base, path)) || existsSync(join(worktree, path))
  function remedyFor(glob: string): string | undefined {
    const start = startOf(glob)
    if (!/[/ ]/.test(start) || exists(start)) return undefined
    const respelt = respell(join(worktree, base), start)
    if (respelt) return rule.anyCase ? undefined : `Globs mind letter case: write ${oneLine(respelt)}`
    if (start.split(/ +/).every(exists)) return "Part several with commas"
    return start.startsWith(`${worktree}/`) ? "Start it from the worktree's root" : undefined
  }
  const wanted = globs.filter((glob) => !isNegative(glob))
  const messages = wanted.flatMap((glob) => {
    const remedy = remedyFor(glob)
    return remedy ? `"${oneLine(glob.replace(worktree, "…"))}" matches no file. ${remedy}.` : []
  })
  const dead = matchesNone && messages.length === 0 ? wanted.filter(matchesNone) : []
  const effect = dead.length === wanted.length ? ", so the rule applies to none" : ""
  if (dead.length > 0)
    messages.push(
      `No tracked file matches ${oneLine(listFew(dead, 5), 200)}${effect}. Mend or remove the glob, unless such files are yet to come.`,
    )
  return messages.map((message) => new Warning(message, globsLine).at(name))
}

function respell(folder: string, path: string): string | undefined {
  const names: string[] = []
  for (const part of path.split("/").filter((each) => each && each !== ".")) {
    const entry = entriesOf(join(folder, ...names)).find(({ name }) => name.toLowerCase() === part.toLowerCase())
    if (!entry) return undefined
    names.push(entry.name)
  }
  return names.join("/")
}
