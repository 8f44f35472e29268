import { git } from "../../workspace/git.ts"

export interface ChangedFile {
  path: string
  /** Absent for a new file. */
  before?: string
  after: string
}

export interface Commit {
  repository: string
  id: string
  subject: string
  files: ChangedFile[]
}

/** What an agent would not type: lock files, and the rules themselves. */
const NOT_TYPED =
  /(?:^|\/)(?:[^/]*[.-]lock(?:\.\w+)?|go\.sum|(?:AGENTS|CLAUDE|GEMINI)\.md)$|^\.(?!github\/workflows|changeset|server-changes)[^/]+\//
const SOURCE = /\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|kt|cs|cpp|c|php|swift|vue|svelte)$/
const LARGEST = 200_000

/** The latest commits that add or change two to eight text files, some of them source code. Nothing else about them counts. */
export function findCommits(repository: string, wanted: number): Commit[] {
  const commits: Commit[] = []
  for (const line of git(repository, "log", "--no-merges", "--min-parents=1", "-300", "--format=%H %s")
    .trim()
    .split("\n")) {
    const [id, subject] = [line.slice(0, line.indexOf(" ")), line.slice(line.indexOf(" ") + 1)]
    const changes = git(repository, "diff-tree", "-r", "-z", "--no-renames", "--name-status", "--no-commit-id", id)
    const typed = [...changes.matchAll(/([AM])\0([^\0]+)\0/g)].filter(([, , path]) => !NOT_TYPED.test(path))
    if (typed.length < 2 || typed.length > 8 || !typed.some(([, , path]) => SOURCE.test(path))) continue
    const files = typed.map(([, status, path]) => ({
      path,
      before: status === "M" ? git(repository, "show", `${id}^:${path}`) : undefined,
      after: git(repository, "show", `${id}:${path}`),
    }))
    const isText = ({ before = "", after }: ChangedFile): boolean =>
      before !== after && after.length < LARGEST && !/[\0\r]/.test(before + after)
    if (files.every(isText) && commits.push({ repository, id, subject, files }) === wanted) break
  }
  return commits
}
