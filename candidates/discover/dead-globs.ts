import { existsSync } from "node:fs"
import { join } from "node:path"
import { isNegative } from "../../workspace/globs.ts"
import { type ProblemError, Warning } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import type { Item } from "../parse/item.ts"
import { entriesOf } from "./walk.ts"

/** The whole names with which a glob begins. */
const startOf = (glob: string): string => /^(?:[^*?{(|[/]*(?:\/|$))*/.exec(glob)?.[0] ?? ""

/** The globs that name nothing in the worktree, and would but for a slip. A folder that is yet to be made is no slip. */
export function findSlips(worktree: string, { globs = [], globsLine, base }: Item): ProblemError[] {
  const exists = (path: string): boolean => existsSync(join(worktree, base, path)) || existsSync(join(worktree, path))
  return globs.flatMap((glob) => {
    const start = startOf(glob)
    if (isNegative(glob) || !/[/ ]/.test(start) || exists(start)) return []
    const respelt = respell(join(worktree, base), start)
    const remedy =
      (respelt && `Globs mind letter case: write ${oneLine(respelt)}`) ||
      (start.split(/ +/).every(exists) && "Part several with commas") ||
      (start.startsWith(`${worktree}/`) && "Start it from the worktree's root")
    return remedy ? new Warning(`"${oneLine(glob.replace(worktree, "…"))}" matches no file. ${remedy}.`, globsLine) : []
  })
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
