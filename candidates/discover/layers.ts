import picomatch from "picomatch"
import type { Layer } from "../../workspace/settings.ts"
import { findProject, realPath } from "../../workspace/worktree.ts"

/** Whether a layer names this worktree, or the project that it is a linked worktree of. */
export function isMounted({ projects }: Layer, worktree: string): boolean {
  if (projects === "all") return true
  const places = [worktree, findProject(worktree)]
  return projects.some((project) => {
    if (!project.includes("*")) return places.includes(realPath(project))
    const slashed = (path: string): string => path.replaceAll("\\", "/")
    const { base, glob } = picomatch.scan(slashed(project))
    const prefix = slashed(realPath(base)).replace(/\/?$/, "/")
    return places
      .map(slashed)
      .some((place) => place.startsWith(prefix) && picomatch.isMatch(place.slice(prefix.length), glob, { dot: true }))
  })
}
