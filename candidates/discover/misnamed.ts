import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Disk } from "../../workspace/disk.ts"
import { ProblemError, Warning } from "../../workspace/problem.ts"
import type { Dialect } from "../parse/rule.ts"
import { entriesOf } from "./walk.ts"

/** As git's merge tools, Dropbox, Nextcloud and Syncthing name the other side of a conflict. */
const CONFLICT_COPY = /[._](?:LOCAL|REMOTE|BASE|BACKUP)[._]\d+\.|conflicted copy|\(case conflict|\.sync-conflict-\d/i
const MARKDOWN_LIKE = /\.(?:md[cx]?|markdown)(?:\.(?:txt|rtf|docx?)|[ .]+)?$/i

export function refuseConflictCopy(name: string): ProblemError | undefined {
  if (!CONFLICT_COPY.test(name)) return undefined
  return new ProblemError("It is one side of a conflict, so it was left out. Merge it into the rule, and delete it.")
}

/** For a file in a rule folder that its dialect does not read: a problem, if it looks meant as a rule. */
export function refuseEnding(name: string, dialect: Dialect): ProblemError | undefined {
  const isMeant = MARKDOWN_LIKE.test(name) || (dialect.salvage && /\.txt$|(?:^|\/)(?!LICENSE)[^./]+$/.test(name))
  if (!isMeant || /(?:^|\/)readme[^/]*$/i.test(name)) return undefined
  const ending = dialect.ending ?? ".md"
  // Another tool passes over such a file too, so it may be meant that way.
  return new (dialect.salvage ? ProblemError : Warning)(
    `Its name does not end in ${ending}, so it is not read as a rule. Rename or move it.`,
  )
}

const MEANT: [misspelt: RegExp, right: string][] = [
  [/^(?:conte?n?x?ts?|rules?)$|^(?!readme).*\.(?:mdc?|markdown)$/i, "context"],
  [/^contracts?$/i, "contracts"],
  [/^(?:config|settings|waybill)\.(?:json[c5]?|ya?ml|toml)(?:\.txt)?$/i, "config.json"],
]

/** The entries of a `.waybill` folder that look meant and have no effect there, by their names. */
export function findMisplaced(disk: Disk, folder: string, isRoot: boolean): [string, ProblemError][] {
  const names = disk.stamp(folder) ? entriesOf(folder).map(({ name }) => name) : []
  return names.flatMap((name): [string, ProblemError][] => {
    const right = MEANT.find(([misspelt]) => misspelt.test(name))?.[1]
    if (!right) return []
    // Some file systems ignore letter case.
    const isRead =
      name === right || (name.toLowerCase() === right && !names.includes(right) && existsSync(join(folder, right)))
    const place = `.waybill/${right}${isRoot || right === "context" ? "" : " at the worktree's root"}`
    return isRead && (isRoot || right === "context")
      ? []
      : [[name, new ProblemError(`It is not read here. Move it to ${place}.`)]]
  })
}
