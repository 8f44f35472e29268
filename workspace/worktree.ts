import { existsSync, readFileSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, join, resolve } from "node:path"

/** The real path where there is one, else the path as given. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path)
  } catch {
    return resolve(path)
  }
}

/** The nearest folder that holds `.git`, else the nearest that holds `.waybill`, else the directory itself. */
export function findWorktree(directory: string): string {
  const start = realPath(directory)
  const home = realPath(homedir())
  const folders = [start]
  // A repository of dotfiles in the home folder does not make everything beneath it one project.
  for (let folder = dirname(start); start !== home && folder !== home && folder !== dirname(folder); ) {
    folders.push(folder)
    folder = dirname(folder)
  }
  const holding = (name: string): string | undefined => folders.find((folder) => existsSync(join(folder, name)))
  return holding(".git") ?? holding(".waybill") ?? start
}

function gitFile(folder: string, name: string): string | undefined {
  const path = join(folder, name)
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8").trim() : undefined
  } catch {
    return undefined
  }
}

function gitFolder(worktree: string): string {
  const linked = gitFile(worktree, ".git")?.match(/^gitdir: (.+)/)?.[1]
  return resolve(worktree, linked ?? ".git")
}

/** The branch that is checked out or being rebased. Null outside git and on a detached HEAD. */
export function readBranch(worktree: string): string | null {
  const git = gitFolder(worktree)
  const ref =
    gitFile(git, "HEAD")?.match(/^ref: (.+)/)?.[1] ??
    gitFile(git, "rebase-merge/head-name") ??
    gitFile(git, "rebase-apply/head-name")
  // A reftable repository keeps the placeholder `.invalid` in HEAD.
  return ref?.match(/^refs\/heads\/([^.].*)/)?.[1] ?? null
}

/** The main checkout of a linked worktree, else the worktree itself. */
export function findProject(worktree: string): string {
  const git = gitFolder(worktree)
  const backLink = gitFile(git, "gitdir")
  // Any folder can claim to be linked, so the repository must lie where git puts it and name this worktree in turn.
  if (!backLink || realPath(dirname(resolve(git, backLink))) !== worktree) return worktree
  const worktrees = dirname(realPath(git))
  if (basename(worktrees) !== "worktrees" || `${worktrees}/`.startsWith(join(worktree, "/"))) return worktree
  const repository = dirname(worktrees)
  return basename(repository) === ".git" ? dirname(repository) : repository
}
