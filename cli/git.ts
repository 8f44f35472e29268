import { existsSync } from "node:fs"
import { join } from "node:path"
import { globSync } from "tinyglobby"
import { askGit } from "../workspace/git.ts"
import { UserError } from "../workspace/problem.ts"

export function gitSays(...question: Parameters<typeof askGit>): string {
  const { status, stdout, stderr, error } = askGit(...question)
  if (status !== 0) throw new UserError(`git ${question[1][0]} failed: ${error?.message ?? stderr.trim()}`)
  return stdout
}

/** Where the branch left `ref`, so that others' later work is not taken for this change's. */
export function findBase(worktree: string, ref: string): string {
  const named = askGit(worktree, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`])
  if (named.status !== 0)
    throw new UserError(`--base ${ref} names no commit here. In CI, fetch it first, as with \`fetch-depth: 0\`.`)
  const commit = named.stdout.trim()
  return askGit(worktree, ["merge-base", commit, "HEAD"]).stdout.trim() || commit
}

/** Those that differ from this commit, uncommitted changes included, and those that git neither tracks nor ignores. */
export function filesOfBranch(worktree: string, commit: string): Record<"tracked" | "untracked", string[]> {
  const list = (...args: string[]): string[] => gitSays(worktree, args).split("\0").slice(0, -1)
  return {
    tracked: list("diff", "--name-only", "--no-renames", "-z", commit, "--"),
    untracked: list("ls-files", "--others", "--exclude-standard", "-z"),
  }
}

/** Outside git, every file that is not a dependency. */
export function trackedFiles(worktree: string): string[] {
  if (!existsSync(join(worktree, ".git"))) {
    return globSync("**", {
      cwd: worktree,
      dot: true,
      followSymbolicLinks: false,
      ignore: ["**/node_modules/**", "**/.git/**"],
    }).sort()
  }
  return [...new Set(gitSays(worktree, ["ls-files", "-z"]).split("\0").slice(0, -1))]
}
