import { existsSync, lstatSync, mkdirSync, readlinkSync, rmSync } from "node:fs"
import { basename, dirname, isAbsolute, join, resolve } from "node:path"
import { projectRules } from "../../candidates/discover/inventory.ts"
import { decisions } from "../../candidates/parse/dialects/decisions.ts"
import { host } from "../../candidates/parse/dialects/index.ts"
import type { Rule } from "../../candidates/parse/rule.ts"
import { beneath, isFolder } from "../../workspace/disk.ts"
import { git } from "../../workspace/git.ts"
import { readBranch, realPath } from "../../workspace/worktree.ts"
import { copyFiles, digestFiles, type FileDigests, type FileOrLink, filesIn } from "../files.ts"
import { SCRIPTED, type Task } from "../schema.ts"
import type { FieldPath, Suite } from "../suite.ts"
import { AGENT_FILE, type HostConfig, readHostConfig, writeHostConfig } from "./host-config.ts"

/** One repository on one branch, as the experiment found it. */
export interface Checkout extends Start {
  repository: string
  branch: string
  /** With its rules, for Waybill to scope. No agent works here. */
  project: string
  rules: readonly Rule[]
  /** The files that OpenCode itself sends, such as AGENTS.md. */
  hostRules: readonly Rule[]
  config: HostConfig
}

/** A project without its rules. Each run gets a copy of it. */
export interface Start {
  start: string
  files: FileDigests
}

/** A task with its checkout. `problem` takes a field of that task. */
export interface TaskCheckout {
  task: Task
  checkout: Checkout
  problem(field: FieldPath, cause: string): Error
}

/** Every rule that Waybill could send from a worktree. */
export function rulesIn(worktree: string): Rule[] {
  return projectRules(worktree).filter((rule) => rule.dialect !== host)
}

/** Gives each task its checkout. `outputs` are folders of the experiment's own, which no copy may hold. */
export async function checkOut(suite: Suite, root: string, outputs: readonly string[]): Promise<TaskCheckout[]> {
  const sources = new Map<string, string>()
  const checkouts = new Map<string, Checkout>()
  async function place(task: Task, at: number): Promise<TaskCheckout> {
    const problem = (field: FieldPath, cause: string): Error => suite.problem(["tasks", at, ...field], cause)
    const source = realPath(resolve(suite.folder, task.repository.replaceAll("\\", "/")))
    if (!isFolder(source))
      throw problem(["repository"], `leads to ${source}, which is no folder. Give a path from the suite's folder`)
    const repository = basename(source)
    if ((sources.get(repository) ?? source) !== source)
      throw problem(
        ["repository"],
        `is a second folder called ${repository}. Rename one, so that rules can be told apart`,
      )
    sources.set(repository, source)

    const branch = task.branch ?? readBranch(source) ?? "main"
    const known = checkouts.get(`${repository}/${branch}`)
    if (known) return { task, checkout: known, problem }
    const project = join(root, `${checkouts.size}`, "project", repository)
    const start = join(root, `${checkouts.size}`, "start", repository)
    try {
      await copyProject(source, branch, project)
    } catch (error) {
      const said = (error as { stderr?: string }).stderr?.trim().split("\n").at(-1) ?? (error as Error).message
      throw problem([task.branch ? "branch" : "repository"], `cannot be checked out: ${said}`)
    }
    // The agent must find neither the suite nor earlier reports, since they tell what is checked.
    for (const folder of [suite.folder, ...outputs]) {
      const inner = beneath(source, realPath(folder))
      if (inner) rmSync(join(project, inner), { recursive: true, force: true })
    }
    const all = projectRules(project)
    const rules = all.filter((rule) => rule.dialect !== host)
    const hostRules = all.filter((rule) => rule.dialect === host)
    const config = readHostConfig(project, suite.model === SCRIPTED)
    const found = { repository, branch, project, rules, hostRules, config }
    const checkout = { ...found, ...(await prepareStart(found, start)) }
    checkouts.set(`${repository}/${branch}`, checkout)
    return { task, checkout, problem }
  }
  const placed: TaskCheckout[] = []
  for (const [at, task] of suite.tasks.entries()) placed.push(await place(task, at))
  return placed
}

/** The branch that is checked out is taken as it stands, so that a rule can be tried before it is committed. */
async function copyProject(source: string, branch: string, project: string): Promise<void> {
  mkdirSync(project, { recursive: true })
  const isRepository = existsSync(join(source, ".git"))
  if (isRepository && branch !== (readBranch(source) ?? "main")) {
    git(project, "clone", "--quiet", "--shared", `--branch=${branch}`, "--", source, ".")
    rmSync(join(project, ".git"), { recursive: true })
  } else {
    await copyFiles(source, project, isRepository ? worktreeFiles(source) : [...filesIn(source)])
  }
  git(project, "init", "--template=", `--initial-branch=${branch}`)
}

/** What git does not ignore, and the rules even where it does. */
function worktreeFiles(worktree: string): FileOrLink[] {
  const listed = git(worktree, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
  // A rule in a linked folder comes with the link.
  const rules = rulesIn(worktree).filter(({ file, included }) => !included && realPath(dirname(file)) === dirname(file))
  return [...new Set([...listed, ...rules.map(({ name }) => name)])].flatMap((path) => {
    // A folder here is another repository, with remotes of its own.
    const found = lstatSync(join(worktree, path), { throwIfNoEntry: false })
    return found && !found.isDirectory() ? [{ path, isLink: found.isSymbolicLink() }] : []
  })
}

/** Rules that Waybill would send, and settings that would make the host run code. */
const WITHHELD = /(^|\/)(\.waybill\/|\.opencode\/|opencode\.jsonc?$|experiment\.ya?ml$)/

/**
 * Copies a project without its rules, as a repository of one commit, since its history would hold them. A document
 * that Waybill only points to stays, unless it is masked.
 */
export async function prepareStart(
  checkout: Omit<Checkout, keyof Start>,
  start: string,
  masked: readonly Rule[] = [],
): Promise<Start> {
  const { project, rules, branch, config } = checkout
  const sent = rules.filter(
    ({ activation, dialect, included }) => activation !== "on-request" && !included && dialect !== decisions,
  )
  const withheld = new Set([...sent, ...masked].flatMap(({ file }) => [file, realPath(file)]))
  const leadsOut = (link: string): boolean =>
    isAbsolute(readlinkSync(link)) ||
    beneath(project, realPath(resolve(dirname(link), readlinkSync(link)))) === undefined
  const stays = ({ path, isLink }: FileOrLink): boolean =>
    !withheld.has(join(project, path)) &&
    (AGENT_FILE.test(path) || !WITHHELD.test(path)) &&
    !(isLink && leadsOut(join(project, path)))
  await copyFiles(project, start, [...filesIn(project)].filter(stays))
  writeHostConfig(start, config)
  git(start, "init", "--template=", `--initial-branch=${branch}`)
  // This setting puts all objects into one pack. Each loose one would be one more file to copy for every run.
  git(start, "-c", "core.bigFileThreshold=1", "add", "--all")
  git(start, "commit", "--allow-empty", `--message=Start ${basename(start)}`)
  return { start, files: digestFiles(start) }
}
