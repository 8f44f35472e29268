// A cloned repository can name any file of the user's in an include, a link or a source. This decides which may be sent.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { beneath, type Disk } from "./disk.ts"
import { askGit } from "./git.ts"
import { gitFolder } from "./worktree.ts"

export const MARKDOWN = /\.(?:mdc?|markdown)$/i

/** Where the rule lies that names a file. Both are real paths. */
export interface Origin {
  /** The worktree, the layer, or a tool's folder in the home folder. Nothing outside it is sent. */
  root: string
  /** One of `sources`. Git may ignore it, as it does `node_modules`. */
  source?: string
}

/** Why nothing at this real path may be sent, whatever git says of it. */
export function whyOutOfBounds(root: string, path: string): string | undefined {
  const inner = beneath(root, path)
  if (inner === undefined) return "lies outside the worktree or layer. Copy it in."
  return /(?:^|\/)\.git(?:\/|$)/i.test(inner) ? "is one of git's own." : undefined
}

/**
 * The files among these real paths that may not be sent, each with the end of a sentence that says why. What git tracks
 * may be sent, and Markdown that it does not ignore. `.gitignore` alone proves nothing, since the repository writes it.
 */
export function findPrivate(
  disk: Disk,
  { root, source }: Origin,
  files: readonly string[],
  env: NodeJS.ProcessEnv,
): Map<string, string> {
  const refused = new Map<string, string>()
  const names = new Map<string, string>()
  const isRepository = existsSync(join(root, ".git"))
  for (const file of files) {
    const isMarkdown = MARKDOWN.test(file)
    const cause = whyOutOfBounds(root, file)
    if (cause) refused.set(file, cause)
    else if (isMarkdown && source !== undefined && beneath(source, file) !== undefined) continue
    else if (isRepository) names.set(file, beneath(root, file) ?? "")
    else if (!isMarkdown) refused.set(file, "is not Markdown, and only that is sent from outside a git repository.")
  }
  const git = openGit(disk, root, env)
  const ignored = git.ignored([...names.values()].filter((name) => MARKDOWN.test(name)))
  const doubtful = [...names].filter(([, name]) => !MARKDOWN.test(name) || (ignored?.has(name) ?? true))
  const tracked = git.tracked(doubtful.map(([, name]) => name))
  for (const [file, name] of doubtful) {
    if (!tracked || !ignored)
      refused.set(file, "may be private, and git could not be asked. See that `git status` works.")
    else if (tracked.has(name)) continue
    else if (ignored.has(name))
      refused.set(file, "may be private, since git ignores it. Add it to git, or its folder to `sources`.")
    else refused.set(file, "may be private, since it is not Markdown and git does not track it. Add it to git.")
  }
  return refused
}

/** Each question gives those of the names for which it holds, or nothing if git gives no answer. */
function openGit(disk: Disk, root: string, env: NodeJS.ProcessEnv) {
  function ask(args: string[], input?: string): Set<string> | undefined {
    const { status, stdout } = askGit(root, args, { input, env: { PATH: process.env.PATH, ...env } })
    return status === 0 || status === 1
      ? new Set(stdout.split("\0").map((name) => name.replace(/^\.\//, "")))
      : undefined
  }
  return {
    ignored(names: readonly string[]): Set<string> | undefined {
      if (names.length === 0) return new Set()
      const folders = names.flatMap((name) => name.split("/").map((_, at, parts) => join(root, ...parts.slice(0, at))))
      for (const folder of new Set(folders)) disk.stamp(join(folder, ".gitignore"))
      disk.stamp(join(gitFolder(root), "info/exclude"))
      return ask(["check-ignore", "--no-index", "-z", "--stdin"], names.map((name) => `./${name}`).join("\0"))
    },
    tracked(names: readonly string[]): Set<string> | undefined {
      if (names.length === 0) return new Set()
      disk.stamp(join(gitFolder(root), "index"))
      // A command line is short on Windows, so for many names the whole list is taken.
      return ask([
        "--literal-pathspecs",
        "ls-files",
        "--recurse-submodules",
        "-z",
        "--",
        ...(names.length > 50 ? [] : names),
      ])
    },
  }
}
