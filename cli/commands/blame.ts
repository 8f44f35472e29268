import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import { type Command, Option } from "commander"
import { findLastWrites } from "../../audit/blame.ts"
import { stateFolder } from "../../records/folders.ts"
import { beneath, isAmong, isFolder, isLink } from "../../workspace/disk.ts"
import { UserError } from "../../workspace/problem.ts"
import { findWorktree, pathOnDisk } from "../../workspace/worktree.ts"
import { asMarkdown, asText } from "../blame/output.ts"
import { blameFiles } from "../blame/report.ts"
import { filesOfBranch, findBase } from "../git.ts"
import { printJson } from "../terminal.ts"

interface Flags {
  base?: string
  format: "text" | "markdown"
  json?: boolean
}

export function define(command: Command): void {
  command
    .argument("[files...]", "files or folders (default: every file with a recorded write)")
    .option("--base <ref>", "the files that have changed since this branch or commit")
    .addOption(
      new Option("--format <name>", "markdown suits a pull request").choices(["text", "markdown"]).default("text"),
    )
    .addHelpText(
      "after",
      "\nExamples:\n  waybill blame db/schema.sql\n  waybill blame --base origin/main --format markdown",
    )
    .action((given: string[], { base, format, json }: Flags) => {
      const worktree = findWorktree(process.cwd())
      const paths = given.map((name) => pathOf(name, worktree))
      const isAsked = isAmong(paths)
      const branch = base === undefined ? undefined : filesOfBranch(worktree, findBase(worktree, base))
      // A file that git does not track is listed only if a write to it is recorded.
      const changed = branch && new Set([...branch.tracked, ...branch.untracked])
      const writes = findLastWrites(stateFolder(), worktree, (file) => isAsked(file) && (changed?.has(file) ?? true))
      const recorded = writes.map(({ file }) => `${file}/`)
      const isKnown = (path: string): boolean =>
        existsSync(join(worktree, path)) ||
        isLink(join(worktree, path)) ||
        recorded.some((file) => file.startsWith(`${path}/`))
      const missing = branch ? undefined : paths.find((path) => !isKnown(path))
      if (missing) throw new UserError(`${missing} is not there, and no write to it is recorded. Check its spelling.`)
      const named = paths.filter((path) => existsSync(join(worktree, path)) && !isFolder(join(worktree, path)))
      const files = blameFiles(worktree, writes, branch?.tracked.filter(isAsked) ?? named)
      if (json) printJson({ files })
      else console.log((format === "markdown" ? asMarkdown : asText)(files))
    })
}

/** A write through a link is recorded for the file that it reached. */
function pathOf(name: string, worktree: string): string {
  const path = beneath(worktree, pathOnDisk(resolve(name))) ?? beneath(worktree, resolve(name))
  if (path === undefined) throw new UserError(`${name} is not in this worktree. Give a path inside ${worktree}.`)
  return path
}
