import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { beneath, type Disk } from "./disk.ts"
import { askGit } from "./git.ts"
import { groupBy } from "./lists.ts"

/**
 * For each of these real paths beneath `root`, whether git ignores it. Undefined for one that lies in no repository.
 * Where git gives no answer, the file counts as ignored.
 */
export function findIgnored(
  disk: Disk,
  root: string,
  files: readonly string[],
  env: NodeJS.ProcessEnv,
): Map<string, boolean | undefined> {
  const repositories = new Map<string, string | undefined>()
  function repositoryOf(folder: string): string | undefined {
    if (repositories.has(folder)) return repositories.get(folder)
    disk.stamp(join(folder, ".gitignore"))
    const isTop = existsSync(join(folder, ".git"))
    if (isTop) disk.stamp(join(folder, ".git/info/exclude"))
    const found = isTop ? folder : beneath(root, folder) ? repositoryOf(dirname(folder)) : undefined
    repositories.set(folder, found)
    return found
  }
  const answers = new Map<string, boolean | undefined>()
  for (const [repository, own] of groupBy(files, (file) => repositoryOf(dirname(file)))) {
    if (repository === undefined) continue
    const names = own.map((file) => `./${beneath(repository, file)}`)
    const asked = { input: names.join("\0"), env: { PATH: process.env.PATH, ...env } }
    const { status, stdout } = askGit(repository, ["check-ignore", "-z", "--stdin"], asked)
    const ignored = new Set(status === 0 ? stdout.split("\0") : status === 1 ? [] : names)
    for (const [at, file] of own.entries()) answers.set(file, ignored.has(names[at] ?? ""))
  }
  return answers
}
