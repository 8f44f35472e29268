import { join, relative } from "node:path"
import type { Disk } from "../../workspace/disk.ts"
import { findPrivate, MARKDOWN, type Origin } from "../../workspace/private-files.ts"
import { ProblemError } from "../../workspace/problem.ts"
import { realPath } from "../../workspace/worktree.ts"
import type { FoundFile } from "./search.ts"

/** Refuses those of the files found in `folder` that a link within it leads to, and that may be private. */
export function refusePrivate(
  disk: Disk,
  found: readonly FoundFile[],
  folder: string,
  origin: Origin,
  env: NodeJS.ProcessEnv,
): FoundFile[] {
  const realFolder = realPath(folder)
  const isLinked = ({ source, real }: FoundFile): boolean =>
    real !== source.file && real !== join(realFolder, relative(folder, source.file))
  const linked = found.filter(isLinked).flatMap(({ real }) => real ?? [])
  const refused = findPrivate(disk, origin, linked, env)
  return found.map((each): FoundFile => {
    const { real = "" } = each
    const cause = isLinked(each) && refused.get(real)
    if (!cause) return each
    const problem = new ProblemError(`It was not read. A link leads from it to a file that ${cause}`)
    return { ...each, problem, holds: MARKDOWN.test(real) ? "its header" : "nothing" }
  })
}
