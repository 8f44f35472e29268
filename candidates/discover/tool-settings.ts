// What Claude's and Gemini's own settings in a project say about which files are rules.
import { join } from "node:path"
import { findNodeAtLocation, getNodeValue } from "jsonc-parser"
import { confine, type Disk, readText } from "../../workspace/disk.ts"
import { globProblem, pathMatcher } from "../../workspace/globs.ts"
import { parseJsonc } from "../../workspace/jsonc.ts"
import { MARKDOWN } from "../../workspace/private-files.ts"
import { oneLine } from "../../workspace/text.ts"
import { type Gate, gate } from "../parse/gates.ts"
import { ownerName, type Rule } from "../parse/rule.ts"

/** The texts at one key. A file that its own tool cannot read is that tool's to complain of. */
function readList(disk: Disk, worktree: string, name: string, key: string[]): string[] {
  const stamp = disk.stamp(join(worktree, name))
  try {
    const { root } = parseJsonc(stamp ? readText(confine(worktree, join(worktree, name)), stamp) : "")
    const node = root && findNodeAtLocation(root, key)
    return [node && getNodeValue(node)].flat().filter((each) => typeof each === "string")
  } catch (error) {
    disk.explain(error)
    return []
  }
}

/** The Markdown files at the root that Gemini is told to read. */
export function readGeminiNames(disk: Disk, worktree: string): string[] {
  const names = readList(disk, worktree, ".gemini/settings.json", ["context", "fileName"])
  return names.filter((name) => MARKDOWN.test(name) && !/[/\\\0]/.test(name)).slice(0, 20)
}

/** Gives the gate of a rule that `claudeMdExcludes` names. Claude matches those against absolute paths. */
export function readClaudeExcludes(disk: Disk, worktree: string): (rule: Rule) => Gate | undefined {
  const globs = ["settings.json", "settings.local.json"]
    .flatMap((name) => readList(disk, worktree, `.claude/${name}`, ["claudeMdExcludes"]))
    .map((glob) => glob.replace(`${worktree}/`, "/"))
    .filter((glob) => !glob.startsWith("!") && !globProblem(glob))
    .map((glob) => ({ glob, matches: pathMatcher([glob]) }))
  return (rule) => {
    const found = rule.dialect.name === "claude" && !rule.layer && globs.find(({ matches }) => matches(ownerName(rule)))
    return found ? gate("excluded", oneLine(found.glob)) : undefined
  }
}
