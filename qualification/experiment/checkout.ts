import { existsSync, lstatSync, mkdirSync, readlinkSync, rmSync, statSync } from "node:fs"
import { basename, dirname, isAbsolute, join, resolve } from "node:path"
import { decisions } from "../../candidates/dialects/decisions.ts"
import { host } from "../../candidates/dialects/index.ts"
import { beneath } from "../../candidates/disk.ts"
import type { Item } from "../../candidates/item.ts"
import { worktreeShelf } from "../../candidates/shelf.ts"
import { findMarkedFolders } from "../../candidates/subfolders.ts"
import { readBranch, realPath } from "../../candidates/worktree.ts"
import { copyTree, filesIn, git, type Snapshot, snapshot } from "./files.ts"
import type { Placed } from "./situation.ts"
import type { Field, Suite } from "./suite.ts"

/** One repository on one branch, as the experiment found it. */
export interface Checkout {
  repository: string
  branch: string
  /** With its rules, for Waybill to scope. No agent works here. */
  project: string
  items: readonly Item[]
  /** Without its rules. Each run gets a copy of this. */
  start: string
  files: Snapshot
}

/** Every item that Waybill could send from a worktree. */
export function itemsIn(worktree: string): Item[] {
  const bases = new Set(["", ...findMarkedFolders(worktree)])
  const items = [...bases].flatMap((base) => worktreeShelf(worktree, base, process.env)().items)
  return items.filter((item) => item.dialect !== host)
}

/** Gives each task its checkout. `outputs` are folders of the experiment's own, which no copy may hold. */
export function checkOut(suite: Suite, root: string, outputs: readonly string[]): Placed[] {
  const sources = new Map<string, string>()
  const checkouts = new Map<string, Checkout>()
  return suite.tasks.map((task, at) => {
    const fault = (field: Field, cause: string): Error => suite.fault(["tasks", at, ...field], cause)
    const source = realPath(resolve(suite.folder, task.repository.replaceAll("\\", "/")))
    if (!existsSync(source) || !statSync(source).isDirectory())
      throw fault(["repository"], `leads to ${source}, which is no folder. Give a path from the suite's folder`)
    const repository = basename(source)
    if ((sources.get(repository) ?? source) !== source)
      throw fault(
        ["repository"],
        `is a second folder called ${repository}. Rename one, so that items can be told apart`,
      )
    sources.set(repository, source)

    const branch = task.branch ?? readBranch(source) ?? "main"
    const known = checkouts.get(`${repository}/${branch}`)
    if (known) return { task, checkout: known, fault }
    const project = join(root, `${checkouts.size}`, "project", repository)
    const start = join(root, `${checkouts.size}`, "start", repository)
    try {
      copyProject(source, branch, project)
    } catch (error) {
      const said = (error as { stderr?: string }).stderr?.trim().split("\n").at(-1) ?? (error as Error).message
      throw fault([task.branch ? "branch" : "repository"], `cannot be checked out: ${said}`)
    }
    // The suite says what is checked, and earlier reports say more.
    for (const folder of [suite.folder, ...outputs]) {
      const inner = beneath(source, realPath(folder))
      if (inner) rmSync(join(project, inner), { recursive: true, force: true })
    }
    const items = itemsIn(project)
    prepareStart(project, items, branch, start)
    const checkout = { repository, branch, project, items, start, files: snapshot(start) }
    checkouts.set(`${repository}/${branch}`, checkout)
    return { task, checkout, fault }
  })
}

/** The branch that is checked out is taken as it stands, so that a rule can be tried before it is committed. */
function copyProject(source: string, branch: string, project: string): void {
  mkdirSync(project, { recursive: true })
  const isRepository = existsSync(join(source, ".git"))
  if (isRepository && branch !== (readBranch(source) ?? "main")) {
    git(project, "clone", "--quiet", "--shared", `--branch=${branch}`, "--", source, ".")
    rmSync(join(project, ".git"), { recursive: true })
  } else {
    const paths = isRepository
      ? [
          ...git(source, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"),
          ...itemsIn(source).map(({ name }) => name),
        ]
      : [...filesIn(source)].map(({ path }) => path)
    for (const path of new Set(paths)) {
      // A folder here is another repository, with remotes of its own.
      const found = lstatSync(join(source, path), { throwIfNoEntry: false })
      if (found && !found.isDirectory() && !existsSync(join(project, path)))
        copyTree(join(source, path), join(project, path))
    }
  }
  git(project, "init", "--template=", `--initial-branch=${branch}`)
}

/** Rules that Waybill would send, and settings that would make the host run code. */
const WITHHELD = /(^|\/)(\.waybill\/|\.opencode\/|opencode\.jsonc?$|experiment\.ya?ml$)/

/** One commit and no remote, since history would hold the rules. A document that Waybill only points to stays. */
function prepareStart(project: string, items: readonly Item[], branch: string, start: string): void {
  const rules = items.filter(({ activation, dialect }) => activation !== "on-request" && dialect !== decisions)
  const withheld = new Set(rules.flatMap(({ file }) => [file, realPath(file)]))
  mkdirSync(start, { recursive: true })
  for (const { path, isLink } of filesIn(project)) {
    const file = join(project, path)
    const target = isLink ? readlinkSync(file) : ""
    const leadsOut = isAbsolute(target) || beneath(project, realPath(resolve(dirname(file), target))) === undefined
    if (!leadsOut && !withheld.has(file) && !WITHHELD.test(path)) copyTree(file, join(start, path))
  }
  git(start, "init", "--template=", `--initial-branch=${branch}`)
  git(start, "add", "--all")
  git(start, "commit", "--allow-empty", `--message=Start ${basename(start)}`)
}
