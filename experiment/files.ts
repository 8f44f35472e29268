import { constants, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs"
import { copyFile, symlink } from "node:fs/promises"
import { dirname, join } from "node:path"
import { createTwoFilesPatch } from "diff"
import { sha256 } from "../workspace/digest.ts"

export interface FileOrLink {
  /** Relative, with forward slashes. */
  path: string
  isLink: boolean
}

const NOT_SOURCE = [".git", "node_modules"]

/** Files and links, in order of name. No link is followed. */
export function* filesIn(folder: string, except = NOT_SOURCE, within = ""): Generator<FileOrLink> {
  const entries = readdirSync(join(folder, within), { withFileTypes: true })
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (except.includes(entry.name)) continue
    if (entry.isDirectory()) yield* filesIn(folder, except, `${within}${entry.name}/`)
    else if (entry.isFile() || entry.isSymbolicLink()) yield { path: within + entry.name, isLink: !entry.isFile() }
  }
}

/** Node's own `cp` takes one file at a time, which is several times slower on a large repository. */
export async function copyFiles(from: string, to: string, files: readonly FileOrLink[]): Promise<void> {
  const folders = new Set([to, ...files.map(({ path }) => dirname(join(to, path)))])
  for (const folder of folders) mkdirSync(folder, { recursive: true })
  const copy = ({ path, isLink }: FileOrLink): Promise<void> =>
    isLink
      ? symlink(readlinkSync(join(from, path)), join(to, path))
      : copyFile(join(from, path), join(to, path), constants.COPYFILE_FICLONE)
  await Promise.all(files.map(copy))
}

export const copyTree = (from: string, to: string): Promise<void> => copyFiles(from, to, [...filesIn(from, [])])

/** Each file's digest, by its path. */
export type FileDigests = ReadonlyMap<string, string>

function digestOfFile(folder: string, { path, isLink }: FileOrLink): string {
  return sha256(isLink ? readlinkSync(join(folder, path)) : readFileSync(join(folder, path)))
}

export function digestFiles(folder: string): FileDigests {
  return new Map([...filesIn(folder)].map((file) => [file.path, digestOfFile(folder, file)]))
}

/** Some file systems keep times no finer than this. */
const COARSEST_TICK = 2000

/** The files that were added, changed or deleted in a folder that held `before` at the wall time `since`. */
export function changedFiles(folder: string, before: FileDigests, since: number): string[] {
  const differs = (file: FileOrLink): boolean =>
    !before.has(file.path) ||
    (lstatSync(join(folder, file.path)).ctimeMs >= since - COARSEST_TICK &&
      digestOfFile(folder, file) !== before.get(file.path))
  const files = [...filesIn(folder)]
  const present = new Set(files.map(({ path }) => path))
  const deleted = [...before.keys()].filter((path) => !present.has(path))
  return [...files.filter(differs).map(({ path }) => path), ...deleted].sort()
}

const LARGEST_SHOWN = 1_000_000

/** The changes to these files as a diff, with a digest of what they now hold. */
export function describeChanges(
  start: string,
  copy: string,
  changed: readonly string[],
): { diff: string; digest: string } {
  const read = (folder: string, path: string): string => {
    const found = lstatSync(join(folder, path), { throwIfNoEntry: false })
    if (!found || found.isDirectory()) return ""
    const bytes = found.isFile() && found.size <= LARGEST_SHOWN ? readFileSync(join(folder, path)) : undefined
    return bytes && !bytes.includes(0)
      ? bytes.toString()
      : `(${digestOfFile(folder, { path, isLink: !found.isFile() })})\n`
  }
  const now = changed.map((path) => read(copy, path))
  const patches = changed.map((path, at) =>
    createTwoFilesPatch(`a/${path}`, `b/${path}`, read(start, path), now[at] ?? "", "", "", { timeout: 5000 }),
  )
  return { diff: patches.join(""), digest: sha256(JSON.stringify(now)).slice(0, 16) }
}
