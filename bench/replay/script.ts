// How an agent might go about one commit: look around, delegate, read, edit, test, and take a follow-up.
import { readdirSync } from "node:fs"
import { extname, join, posix } from "node:path"
import { structuredPatch } from "diff"
import type { Tools } from "../../qualification/hosts/types.ts"
import type { Script, ScriptedCall } from "../../qualification/provider/index.ts"
import type { ChangedFile, Commit } from "./commits.ts"

const [FOLLOW_UP, DELEGATED] = ["Good. Finish the rest, and test again.", "Find out how this part works, and report."]

/** Each step's calls. An empty one ends the turn. */
type Steps = ScriptedCall[][]

export interface Work {
  prompts: string[]
  script: Script
  /** The files that are read beside those that are changed. */
  read: string[]
}

/** One edit for each hunk, with enough lines around it to be unique. */
function editsOf({ path, before, after }: ChangedFile, tools: Tools, context = 2): ScriptedCall[] {
  if (!before) return [tools.write(path, after)]
  const side = (lines: string[], other: string): string =>
    lines.flatMap((line) => (line.startsWith(other) || line.startsWith("\\") ? [] : line.slice(1))).join("\n")
  const { hunks } = structuredPatch(path, path, before, after, "", "", { context })
  const edits = hunks.map(({ lines }) => [side(lines, "+"), side(lines, "-")])
  const isUnique = ([old]: string[]): boolean =>
    before.split(old).length === 2 && (hunks.length === 1 || !after.includes(old))
  if (!edits.every(isUnique)) return editsOf({ path, before, after }, tools, 2 * context)
  return edits.flatMap(([old, fresh]) => (old === fresh ? [] : tools.edit(path, old, fresh)))
}

/** The first file of the same kind in a file's folder, which an agent reads for an example. */
function neighbourOf(path: string, directory: string, changed: readonly string[]): string[] {
  const folder = posix.dirname(path)
  try {
    const names = readdirSync(join(directory, folder), { withFileTypes: true }).filter((each) => each.isFile())
    const paths = names.map(({ name }) => posix.join(folder, name)).sort()
    return paths.filter((each) => extname(each) === extname(path) && !changed.includes(each)).slice(0, 1)
  } catch {
    return []
  }
}

export function planWork({ subject, files }: Commit, directory: string, tools: Tools): Work {
  const paths = files.map(({ path }) => path)
  const folders = [...new Set(paths.map(posix.dirname))].slice(0, 3)
  const word = subject.match(/[a-z]{4,}/gi)?.sort((a, b) => b.length - a.length)[0] ?? "test"
  const read = [...new Set(paths.slice(0, 2).flatMap((path) => neighbourOf(path, directory, paths)))]
  const search = (folder: string): ScriptedCall =>
    tools.shell(`git grep -ni ${word} '${folder}' | cut -c1-200 | head -20`)
  const change = (file: ChangedFile): Steps => {
    const edits = editsOf(file, tools)
    const steps = Array.from({ length: Math.ceil(edits.length / 3) }, (_, at) => edits.slice(3 * at, 3 * at + 3))
    return file.before === undefined ? steps : [[tools.read(file.path)], ...steps]
  }
  // The repository's own tests are not run. These commands name the files as a test run would.
  const test = [tools.shell(`git diff --stat -- ${paths.map((path) => `'${path}'`).join(" ")}; git status --short`)]
  const lead: Steps = [
    [tools.shell("ls; git log --oneline -5")],
    [...folders.map((folder) => tools.shell(`ls '${folder}' | head -50`)), search(".github")],
    [tools.delegate(DELEGATED)],
    ...files.slice(0, -1).flatMap(change),
    test,
    [],
    ...files.slice(-1).flatMap(change),
    test,
    [],
  ]
  const known = files.filter(({ before }) => before !== undefined).slice(0, 2)
  const child: Steps = [
    folders.map(search),
    ...[...read, ...known.map(({ path }) => path)].map((path) => [tools.read(path)]),
    [],
  ]
  return { prompts: [subject, FOLLOW_UP], script: follow(lead, child), read }
}

/** A call that was held is made again. */
function follow(lead: Steps, child: Steps): Script {
  return ({ purpose, parentSession, messages }) => {
    if (purpose !== "step") return undefined
    const last = messages.findLastIndex(({ role }) => role === "assistant")
    const held = messages.slice(last).filter(({ role, text }) => role === "tool" && /^.{0,60}Not run yet:/.test(text))
    const again = messages[last]?.calls?.filter(({ id }) => held.some(({ answers }) => answers === id)) ?? []
    const calls = again.length > 0 ? again : ((parentSession ? child : lead).shift() ?? [])
    return calls.length > 0 ? { calls } : "That is done. I followed the patterns of the code around it."
  }
}
