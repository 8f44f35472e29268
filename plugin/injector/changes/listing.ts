// The files of a worktree that may differ from its last commit.
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { unlessForeign } from "../../../records/folders.ts"
import { gitOutput } from "../../../workspace/git.ts"

export interface Listing {
  commit: string | undefined
  /** Those that git cannot vouch for, or all of them outside git. Another repository within this one is one entry. */
  files: ReadonlyMap<string, Listed>
}

interface Listed {
  /** The id of the file's content in git's index. */
  staged?: string
  isUnmerged?: boolean
}

/** Outside git every file must be looked at, before a tool and after it. */
const MOST_WALKED = 20_000

/** The folders that git would ignore in nearly any project, by their names or by a file that they hold. */
const MADE_BY_TOOLS = { names: /^(?:node_modules|__pycache__)$/, marks: /^(?:CACHEDIR\.TAG|pyvenv\.cfg)$/ }

export class TooManyFiles extends Error {}

const STATUS = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames --untracked-files=all".split(" ")
/** The fields before the path of a changed, an unmerged or an untracked file. */
const ENTRY = /^(?:1(?: \S+){6} (\S+)|u(?: \S+){9}|\?) (.+?)\/?$/s

export const isRepository = (folder: string): boolean => existsSync(join(folder, ".git"))

export async function listFiles(root: string, signal?: AbortSignal): Promise<Listing> {
  if (!isRepository(root)) return { commit: undefined, files: new Map(walk(root, "").map((file) => [file, {}])) }
  const lines = (await gitOutput(root, STATUS, { signal })).split("\0")
  const files = new Map<string, Listed>()
  for (const line of lines) {
    const [, staged, file] = ENTRY.exec(line) ?? []
    if (file) files.set(file, { staged, isUnmerged: line.startsWith("u") })
  }
  return { commit: lines.find((line) => /^# branch\.oid \w+$/.test(line))?.split(" ")[2], files }
}

/** The files beneath `start`, which is empty or ends with a slash. */
export function walk(root: string, start: string): string[] {
  const [folders, files] = [[start], [] as string[]]
  for (const folder of folders) {
    const entries = unlessForeign(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? []
    if (folder !== start && entries.some(({ name }) => name === ".git")) files.push(folder.slice(0, -1))
    else if (!entries.some(({ name }) => MADE_BY_TOOLS.marks.test(name)))
      for (const entry of entries) {
        if (!entry.isDirectory()) files.push(folder + entry.name)
        else if (!MADE_BY_TOOLS.names.test(entry.name)) folders.push(`${folder}${entry.name}/`)
      }
    if (files.length + folders.length > MOST_WALKED) throw new TooManyFiles()
  }
  return files
}
