import { existsSync } from "node:fs"
import { basename, dirname, join, parse } from "node:path"
import { sha256 } from "../workspace/digest.ts"
import { beneath, createFile, Disk, readText } from "../workspace/disk.ts"
import { describeProblem, UserError } from "../workspace/problem.ts"
import { findProject, findWorktree, realPath } from "../workspace/worktree.ts"
import { projectItems } from "./discover/inventory.ts"
import { host } from "./parse/dialects/index.ts"
import { waybill } from "./parse/dialects/waybill.ts"
import { describeGate } from "./parse/gates.ts"
import { writeHeader } from "./parse/header.ts"
import { type Item, readItem } from "./parse/item.ts"
import { watchVerified } from "./select/eligibility.ts"
import { findLinks } from "./select/links.ts"
import { globsFromRoot } from "./select/path-matches.ts"

export interface Transfer {
  /** The new item's name. */
  path: string
  origin: string
  digest: string
  reason: string
}

const FOLDER = ".waybill/context/transferred"

/** Copies one item of another project into this worktree. It keeps every limit on its scope, and none of its rank. */
export async function transferItem(file: string, worktree: string, reason: string): Promise<Transfer> {
  const home = findWorktree(dirname(file))
  if (home === worktree)
    throw new UserError(`${file} already lies in this worktree. Transfer a file of another project.`)
  const item = await readSource(file, home)
  if (item.isPersonal)
    throw new UserError(`${file} is personal, and a copy would go to everyone. Copy its text by hand if you mean that.`)
  const project = basename(findProject(home))
  const origin = item.transfer?.from ?? `${project}:${item.name}`
  const digest = `sha256:${item.transfer?.digest ?? sha256(item.body)}`
  const header = {
    transferred_from: origin,
    transferred_digest: digest,
    transferred_reason: reason,
    requirement: item.requirement === "DISCRETIONARY" ? "discretionary" : "preferred",
    description: item.description,
    summary: item.summary,
    floor: item.floor,
    role: item.role,
    paths: globsFromRoot(item),
    on_request: item.activation === "on-request",
    agents: item.agents,
    models: item.models,
    branches: item.branches,
    readers: item.readers,
    expires: item.expires === undefined ? undefined : new Date(item.expires).toISOString(),
  }
  const path = `${FOLDER}/${`${project}-${parse(item.name).name}`.replace(/[^\p{L}\p{N}_.-]+|^\./gu, "_")}.md`
  createFile(worktree, path, writeHeader(header, item.body), "Delete or rename it, then transfer again.")
  return { path, origin, digest, reason }
}

async function readSource(file: string, home: string): Promise<Item> {
  const path = join(realPath(dirname(file)), basename(file))
  const name = beneath(home, path) ?? basename(file)
  if (!existsSync(path)) throw new UserError(`${file} does not exist. Give the path of a rule file in another project.`)
  const base = /^(?:[^.][^/]*\/)+(?=\.)/.exec(name)?.[0] ?? ""
  const nearby = await projectItems(home)
  const found = nearby.find((item) => item.name === name)
  const item = found && found.dialect !== host ? found : readLoose(path, name, found ? found.base : base)
  const [problem] = item.broken ? item.problems : []
  if (problem) throw new UserError(describeProblem(problem.at(file)))
  if (item.needsMachine || item.conditions)
    throw new UserError(
      `${file} has a condition, such as \`os\` or \`keywords\`, which a copy would lose. Copy it to .opencode/rules/ instead.`,
    )
  const stale = watchVerified(home, item)()
  const [successor] =
    [...findLinks(nearby).supersedes].find(([newer, older]) => older.includes(item) && !newer.gate && !newer.globs) ??
    []
  if (item.includes && nearby.some(({ included }) => included?.by === name))
    throw new UserError(
      `${file} includes other files, which a copy would lose. Transfer each of them, or use \`sources\`.`,
    )
  const objection =
    (item.gate && describeGate(item.gate)) ??
    (successor && `it is superseded by ${successor.name}`) ??
    (stale && `${stale} has changed since it was verified`) ??
    (item.expires !== undefined && item.expires <= Date.now() ? "it has expired" : undefined)
  if (objection) throw new UserError(`${file} is not in force in its own project: ${objection}. Mend it there first.`)
  return item
}

/** A file outside every dialect's folders is read as one of our own. */
function readLoose(path: string, name: string, base: string): Item {
  const disk = new Disk()
  try {
    const place = { name, file: path, base, layer: null, dialect: waybill }
    return readItem(place, readText(path, disk.stamp(path)), process.env)
  } catch (error) {
    throw new UserError(describeProblem(disk.explain(error).at(name)))
  }
}
