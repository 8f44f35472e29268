import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, join, resolve } from "node:path"
import { git } from "./git.ts"
import { mayPass } from "./problem.ts"

/** The real path where there is one, else the path as given. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path)
  } catch {
    return resolve(path)
  }
}

/** A path as the disk spells it, through any links. Its end need not exist yet. */
export function pathOnDisk(path: string): string {
  let there = path
  while (!existsSync(there) && there !== dirname(there)) there = dirname(there)
  return join(realPath(there), path.slice(there.length))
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
  } catch (error) {
    if (mayPass(error)) throw error
    return undefined
  }
}

export function gitFolder(worktree: string): string {
  const linked = gitFile(worktree, ".git")?.match(/^gitdir: (.+)/)?.[1]
  return resolve(worktree, linked ?? ".git")
}

/** The part of the repository that all its worktrees share. */
export function commonGitFolder(worktree: string): string {
  const folder = gitFolder(worktree)
  return resolve(folder, gitFile(folder, "commondir") ?? "")
}

/** This worktree and the others of its repository, each before any that holds it. */
export function worktreesOf(worktree: string): string[] {
  const linked = join(commonGitFolder(worktree), "worktrees")
  if (!existsSync(linked)) return [worktree]
  const project = findProject(worktree)
  const others = readdirSync(linked).flatMap((name) => {
    const backLink = gitFile(join(linked, name), "gitdir")
    const folder = backLink && realPath(dirname(resolve(linked, name, backLink)))
    return folder && findProject(folder) === project ? folder : []
  })
  return [...new Set([worktree, project, ...others])].sort((a, b) => b.length - a.length)
}

/** The branch that is checked out or being rebased. Null outside git and on a detached HEAD. */
export function readBranch(worktree: string): string | null {
  const folder = gitFolder(worktree)
  const head = gitFile(folder, "HEAD")?.match(/^ref: (.+)/)?.[1]
  const ref =
    (head === "refs/heads/.invalid" ? readReftableHead(worktree, folder) : head) ??
    gitFile(folder, "rebase-merge/head-name") ??
    gitFile(folder, "rebase-apply/head-name")
  return ref?.match(/^refs\/heads\/(.+)/)?.[1] ?? null
}

let lastReftable: { tables: string; head: string | undefined } | undefined

/** Such a repository keeps a placeholder in HEAD, so git is asked whenever its list of tables changes. */
function readReftableHead(worktree: string, folder: string): string | undefined {
  const tables = `${folder} ${gitFile(folder, "reftable/tables.list")}`
  if (lastReftable?.tables !== tables) {
    const name = git(worktree, "-c", "safe.directory=*", "branch", "--show-current").trim()
    lastReftable = { tables, head: name ? `refs/heads/${name}` : undefined }
  }
  return lastReftable.head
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
