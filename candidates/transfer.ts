import { existsSync } from "node:fs"
import { basename, dirname, join, parse } from "node:path"
import { sha256 } from "../workspace/digest.ts"
import { beneath, createFile, Disk, readText } from "../workspace/disk.ts"
import { describeProblem, UserError } from "../workspace/problem.ts"
import { findProject, findWorktree, realPath } from "../workspace/worktree.ts"
import { watchDiskFacts } from "./discover/disk-facts.ts"
import { projectRules } from "./discover/inventory.ts"
import { CHECK_KEYS } from "./parse/checks.ts"
import { host } from "./parse/dialects/index.ts"
import { waybill } from "./parse/dialects/waybill.ts"
import { describeGate } from "./parse/gates.ts"
import { writeHeader } from "./parse/header.ts"
import { findLinks } from "./parse/links.ts"
import { type Rule, readRule } from "./parse/rule.ts"
import { globsFromRoot } from "./parse/scope.ts"

export interface Transfer {
  /** The new rule's name. */
  path: string
  origin: string
  digest: string
  reason: string
}

const FOLDER = ".waybill/context/transferred"

/** Copies one rule of another project into this worktree. It keeps every limit on its scope, and none of its rank. */
export function transferRule(file: string, worktree: string, reason: string): Transfer {
  const home = findWorktree(dirname(file))
  if (home === worktree)
    throw new UserError(`${file} already lies in this worktree. Transfer a file of another project.`)
  const rule = readSource(file, home)
  if (rule.isPersonal)
    throw new UserError(`${file} is personal, and a copy would go to everyone. Copy its text by hand if you mean that.`)
  const project = basename(findProject(home))
  const origin = rule.transfer?.from ?? `${project}:${rule.name}`
  const digest = `sha256:${rule.transfer?.digest ?? sha256(rule.body)}`
  const header = {
    transferred_from: origin,
    transferred_digest: digest,
    transferred_reason: reason,
    requirement: rule.requirement === "DISCRETIONARY" ? "discretionary" : "preferred",
    description: rule.description,
    summary: rule.summary,
    floor: rule.floor,
    role: rule.role,
    paths: globsFromRoot(rule),
    on_request: rule.activation === "on-request",
    agents: rule.agents,
    models: rule.models,
    branches: rule.branches,
    readers: rule.readers,
    ...Object.fromEntries(CHECK_KEYS.map((key) => [key, patternsOf(rule, key)])),
    expires: rule.expires === undefined ? undefined : new Date(rule.expires).toISOString(),
  }
  const path = `${FOLDER}/${`${project}-${parse(rule.name).name}`.replace(/[^\p{L}\p{N}_.-]+|^\./gu, "_")}.md`
  createFile(worktree, path, writeHeader(header, rule.body), "Delete or rename it, then transfer again.")
  return { path, origin, digest, reason }
}

/** Between slashes, since one that has slashes of its own at both ends would lose them. */
function patternsOf({ checks = [] }: Rule, key: string): string[] {
  return checks.flatMap((each) => (each.key === key && !each.fault && !each.globs ? `/${each.pattern}/` : []))
}

function readSource(file: string, home: string): Rule {
  const path = join(realPath(dirname(file)), basename(file))
  const name = beneath(home, path) ?? basename(file)
  if (!existsSync(path)) throw new UserError(`${file} does not exist. Give the path of a rule file in another project.`)
  const base = /^(?:[^.][^/]*\/)+(?=\.)/.exec(name)?.[0] ?? ""
  const nearby = projectRules(home)
  const found = nearby.find((rule) => rule.name === name)
  const rule = found && found.dialect !== host ? found : readLoose(path, name, found ? found.base : base)
  const [problem] = rule.broken ? rule.problems : []
  if (problem) throw new UserError(describeProblem(problem.at(file)))
  if (rule.needsMachine || rule.conditions)
    throw new UserError(
      `${file} has a condition, such as \`os\` or \`keywords\`, which a copy would lose. Copy it to .opencode/rules/ instead.`,
    )
  const stale = watchDiskFacts(home)([rule], { paths: new Set() }).unverified.get(name)
  const [successor] =
    [...findLinks(nearby).supersedes].find(([newer, older]) => older.includes(rule) && !newer.gate && !newer.globs) ??
    []
  if (rule.includes && nearby.some(({ included }) => included?.by === name))
    throw new UserError(
      `${file} includes other files, which a copy would lose. Transfer each of them, or use \`sources\`.`,
    )
  const objection =
    (rule.gate && describeGate(rule.gate)) ??
    (successor && `it is superseded by ${successor.name}`) ??
    (stale && `${stale} has changed since it was verified`) ??
    (rule.expires !== undefined && rule.expires <= Date.now() ? "it has expired" : undefined)
  if (objection) throw new UserError(`${file} is not in force in its own project: ${objection}. Mend it there first.`)
  return rule
}

/** A file outside every dialect's folders is read as one of our own. */
function readLoose(path: string, name: string, base: string): Rule {
  const disk = new Disk()
  try {
    const place = { name, file: path, base, layer: null, dialect: waybill }
    return readRule(place, readText(path, disk.stamp(path)), process.env)
  } catch (error) {
    throw new UserError(describeProblem(disk.explain(error).at(name)))
  }
}
