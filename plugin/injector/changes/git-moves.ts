// Tells what was written from what git only moved into place, as in a checkout, merge, pull, rebase, stash or reset.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { unlessForeign } from "../../../records/folders.ts"
import { statOf } from "../../../workspace/disk.ts"
import { DIGEST_LENGTH, digestOf, GONE } from "../../../workspace/file-digest.ts"
import { gitOutput } from "../../../workspace/git.ts"
import { commonGitFolder, gitFolder } from "../../../workspace/worktree.ts"
import type { Listing } from "./listing.ts"
import type { Change, Snapshot } from "./snapshot.ts"

/** What git leaves behind whenever it moves a file or commits one. Reading it starts no process. */
export interface GitMarks {
  index: number | undefined
  merges: (number | undefined)[]
  /** The size of HEAD's log. */
  log: number | undefined
  stashes: string[]
}

export interface Written extends Change {
  digest: string
}

export interface Comparison {
  snapshot: Snapshot
  /** As they were when the snapshot was taken. */
  marks: GitMarks
  listing: Listing
  /** The tools' arguments, which may name a revision that files were taken from. */
  words: string
  since: number
  signal: AbortSignal
}

const MERGE_REFS = ["AUTO_MERGE", "MERGE_HEAD", "CHERRY_PICK_HEAD", "ORIG_HEAD"]
const COMMITS = /^commit|^\w[^:]*\(continue\):/
const [MOST_WORDS, MOST_SOURCES] = [200, 10]

export function readMarks(root: string): GitMarks {
  const folder = gitFolder(root)
  return {
    index: statOf(join(folder, "index"))?.ctimeMs,
    merges: MERGE_REFS.map((name) => statOf(join(folder, name))?.ctimeMs),
    log: statOf(join(folder, "logs", "HEAD"))?.size,
    stashes: readLog(join(commonGitFolder(root), "logs", "refs", "stash")).map(({ to }) => to),
  }
}

function readLog(path: string, start = 0): { from: string; to: string; subject: string }[] {
  const hasNews = (statOf(path)?.size ?? 0) > start
  const text = (hasNews && unlessForeign(() => readFileSync(path).toString("utf8", start))) || ""
  return Array.from(text.matchAll(/^(\w+) (\w+) [^\t\n]*\t?(.*)/gm), ([, from = "", to = "", subject = ""]) => {
    return { from, to, subject }
  })
}

/** The commit on which the changes since these marks were made, and whether git moved there meanwhile. */
export function findStart(root: string, marks: GitMarks): { commit: string; hasMoved: boolean } {
  const entries = readLog(join(gitFolder(root), "logs", "HEAD"), marks.log)
  const first = entries.find(({ subject }) => COMMITS.test(subject))
  return { commit: first?.from ?? "HEAD", hasMoved: entries[0] !== first }
}

/** Those of the changes that were written, and what was written and committed. */
export async function withoutMoves(changes: readonly Change[], comparison: Comparison): Promise<Written[]> {
  const { snapshot, marks, listing, signal } = comparison
  const { root } = snapshot
  const toWritten = (change: Change): Written => ({ ...change, digest: digestOf(join(root, change.file)) })
  const now = readMarks(root)
  if (isDeepStrictEqual(now, marks)) return changes.map(toWritten)

  const git: Git = (args, input) => gitOutput(root, args, { signal, input })
  const entries = readLog(join(gitFolder(root), "logs", "HEAD"), marks.log)
  const moves = entries.filter(({ subject }) => !COMMITS.test(subject))
  const hasMerged = now.merges.some((time, at) => time && time !== marks.merges[at])
  const hasMoved = moves.length > 0 || hasMerged || !isDeepStrictEqual(now.stashes, marks.stashes)
  const made = [
    ...entries.flatMap(({ to, subject }) => (COMMITS.test(subject) ? to : [])),
    ...now.stashes.filter((stash) => !marks.stashes.includes(stash)),
  ]

  const unlisted = changes.flatMap(({ file }) => (listing.files.has(file) ? [] : file))
  const [ignored, committed] = await Promise.all([findIgnored(git, unlisted), findCommitted(git, made)])
  // One that git does not list is as the last commit has it, unless it is ignored or gone.
  const uncommitted = changes.map(toWritten).filter(({ file, digest }) => {
    if (ignored?.has(file)) return true
    if (digest === GONE) return !hasMoved
    return listing.files.has(file) && !(hasMoved && listing.files.get(file)?.isUnmerged)
  })
  const written = new Map(uncommitted.map((each) => [each.file, each]))
  const kept = new Map<string, string>()
  for (const [file, id] of committed) {
    const isNew = !written.has(file) && snapshot.digestBefore(file) !== id.slice(0, DIGEST_LENGTH)
    // A squashed merge leaves its deletions to a plain commit.
    const isSquashed = id === GONE && hasMerged && moves.length === 0
    const change = isNew && !isSquashed && snapshot.touchOf(file)
    if (!change) continue
    written.set(file, toWritten(change))
    kept.set(file, id)
  }

  const files = [...written.keys()].filter((file) => !file.includes("\n"))
  const onDisk = await findIds(git, root, files)
  const sources = files.length > 0 ? await findSources(git, comparison) : []
  // The last merge's result holds what was committed before it, and what was stashed and put back at once.
  const isRoundTrip = moves.length > 0 && moves.every(({ from, to }) => from === to)
  const held = await findHeld(git, files, (file) =>
    isRoundTrip || kept.has(file) ? sources : [...sources, "AUTO_MERGE"],
  )
  return [...written.values()].flatMap((each) => {
    const { file, digest } = each
    const [own, id] = [onDisk.get(file) ?? digest, kept.get(file) ?? onDisk.get(file) ?? digest]
    const known = [...(held.get(file) ?? []), snapshot.listing?.files.get(file)?.staged]
    if (known.some((other) => other?.startsWith(id))) return []
    // Git may have moved another version over the one that was committed.
    if (!id.startsWith(own)) return { ...each, digest: id.slice(0, DIGEST_LENGTH) }
    return kept.has(file) && digest === snapshot.digestBefore(file) ? [] : each
  })
}

type Git = (args: string[], input?: string) => Promise<string>

const asLines = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("")

/** Nothing if git cannot say, as for a path within a submodule. */
export async function findIgnored(git: Git, files: readonly string[]): Promise<Set<string> | undefined> {
  const input = files.map((file) => `./${file}\0`).join("")
  const noneIgnored = ({ code }: { code?: unknown }): string | undefined => (code === 1 ? "" : undefined)
  const output = input && (await git(["check-ignore", "-z", "--stdin"], input).catch(noneIgnored))
  return output === undefined ? undefined : new Set(output.split("\0").map((file) => file.slice(2)))
}

/** The id of each file's content in the last of these commits that changed it. A merge changes what no parent had. */
async function findCommitted(git: Git, commits: readonly string[]): Promise<Map<string, string>> {
  const input = asLines(commits)
  const output = input && (await git("diff-tree --stdin --root -r -c -z --raw --no-commit-id".split(" "), input))
  const entries = output.matchAll(/:[^\0]* (\w+) \w+\0([^\0]*)\0/g)
  return new Map(Array.from(entries, ([, id = "", file = ""]) => [file, /^0+$/.test(id) ? GONE : id]))
}

/** As git would store these files, through the repository's own filters. */
async function findIds(git: Git, root: string, files: readonly string[]): Promise<Map<string, string>> {
  const regular = files.filter((file) => statOf(join(root, file))?.isFile())
  const input = asLines(regular.map((file) => `./${file}`))
  const ids = (input && (await git(["hash-object", "--stdin-paths"], input))).split("\n")
  return new Map(regular.map((file, at) => [file, ids[at] ?? ""]))
}

/** The revisions that git may have taken files from. `:2` and `:3` are the two sides of a conflict. */
async function findSources(git: Git, { marks, words, since }: Comparison): Promise<string[]> {
  const named = [...new Set(words.match(/\w[\w./~^-]*/g))].slice(0, MOST_WORDS)
  const output = await git(
    ["cat-file", "--batch"],
    asLines([...named, ...MERGE_REFS].map((word) => `${word}^{commit}`)),
  )
  const older = Array.from(output.matchAll(/^(\w+) commit \d+\n(?:.+\n)*?committer .*> (\d+) /gm)).flatMap(
    ([, commit = "", seconds]) => (Number(seconds) < Math.floor(since / 1000) ? commit : []),
  )
  const stashes = marks.stashes.slice(-MOST_SOURCES).flatMap((stash) => [stash, `${stash}^3`])
  return [":2", ":3", ...stashes, ...[...new Set(older)].slice(0, MOST_SOURCES)]
}

/** For each file, the ids of its content in its sources. */
async function findHeld(
  git: Git,
  files: readonly string[],
  sourcesOf: (file: string) => string[],
): Promise<Map<string, string[]>> {
  const input = asLines(files.flatMap((file) => sourcesOf(file).map((source) => `${source}:${file}`)))
  const lines = (input && (await git(["cat-file", "--batch-check=%(objectname)"], input)))
    .split("\n")
    .slice(0, -1)
    .reverse()
  // A line with a space says that the source lacks the file.
  const idsOf = (file: string): string[] => lines.splice(-sourcesOf(file).length).filter((line) => !line.includes(" "))
  return new Map(files.map((file) => [file, idsOf(file)]))
}
