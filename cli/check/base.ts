// What a change does to the rules, against an earlier commit.

import { mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, posix } from "node:path"
import { projectRules } from "../../candidates/discover/inventory.ts"
import { DIALECTS } from "../../candidates/parse/dialects/index.ts"
import type { Rule } from "../../candidates/parse/rule.ts"
import { listingOf } from "../../candidates/select/candidates.ts"
import { git } from "../../workspace/git.ts"
import { groupBy } from "../../workspace/lists.ts"
import { realPath } from "../../workspace/worktree.ts"
import { findBase, gitSays } from "../git.ts"
import type { Cost } from "./calls.ts"
import type { Finding } from "./finding.ts"
import { openProject, type Project } from "./project.ts"

export interface Change {
  path: string
  change: "added" | "removed" | "changed"
  /** What a call that is due the rule pays more, or less. */
  tokens: number
}

export interface Comparison {
  commit: string
  changes: Change[]
  /** As they were at that commit. */
  start: Cost
  costliest: Cost
  /** The sources whose files that commit does not hold, such as npm packages and submodules. */
  uncompared: string[]
}

const PLACES = DIALECTS.flatMap(({ places }) => places)
  .join("|")
  .replaceAll(".", "\\.")
const MAY_BE_RULE = new RegExp(
  `\\.(?:mdc?|markdown|txt)$|(?:^|/)(?:package\\.json|\\.gitignore|\\.waybill|\\.claude|\\.gemini|${PLACES})(?:/|$)`,
  "i",
)

export async function compareWith(
  ref: string,
  worktree: string,
  now: Project,
  window: number,
): Promise<{ comparison: Comparison; findings: Finding[] }> {
  const commit = findBase(worktree, ref)
  const files = gitSays(worktree, ["ls-tree", "-r", "-z", "--name-only", commit]).split("\0").slice(0, -1)
  const scratch = realPath(mkdtempSync(join(tmpdir(), "waybill-base-")))
  try {
    const copy = await copyRules(worktree, commit, files, scratch)
    const before = await openProject(copy, files, window)
    const sources = [before, now].flatMap(({ ruleSet }) => ruleSet.settings.sources.map(({ path }) => path))
    const uncompared = [...new Set(sources)].filter(
      (source) =>
        sources.indexOf(source) !== sources.lastIndexOf(source) && !files.some((file) => file.startsWith(`${source}/`)),
    )
    const isCompared = ({ path }: { path: string }): boolean =>
      !uncompared.some((source) => `${path}/`.startsWith(`${source}/`))
    const { start, costliest } = before.costs
    const comparison = { commit, changes: findChanges(before, now).filter(isCompared), start, costliest, uncompared }
    return { comparison, findings: markOld(now.findings(), before.findings(), isCompared) }
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}

/** Lines and counts move with any edit, so they are not compared. A warning in a source that git does not hold is nobody's news. */
function markOld(
  now: readonly Finding[],
  before: readonly Finding[],
  isCompared: (finding: Finding) => boolean,
): Finding[] {
  const keyOf = ({ path, message }: Finding): string => `${path} ${message.replace(/(?<= )[\d,]+(?= )/g, "")}`
  const old = groupBy(before, keyOf)
  return now.map((finding) =>
    old.get(keyOf(finding))?.pop() || !isCompared(finding) ? { ...finding, old: true } : finding,
  )
}

/** Writes only what rules can be made of, through an index of its own, so the user's is not touched. */
async function copyRules(worktree: string, commit: string, files: readonly string[], scratch: string): Promise<string> {
  const copy = join(scratch, "base")
  const env = { ...process.env, GIT_INDEX_FILE: join(scratch, "index") }
  function write(paths: readonly string[]): void {
    const input = paths.join("\0")
    gitSays(worktree, ["checkout-index", "--force", "-z", "--stdin", `--prefix=${copy}/`], { env, input })
    // They are tracked in the copy too, so that they may be included.
    git(copy, "add", "--force", "--intent-to-add", ".")
  }
  mkdirSync(copy)
  git(copy, "init", "--template=")
  gitSays(worktree, ["read-tree", commit], { env })
  write(files.filter((file) => MAY_BE_RULE.test(file)))
  const named = new Set(projectRules(copy).flatMap(filesNamedBy))
  write(files.filter((file) => named.has(file)))
  return copy
}

function filesNamedBy({ name, included, base, includes = [], verified = [] }: Rule): string[] {
  const folder = posix.dirname(included?.path ?? name)
  return [
    ...includes.flatMap(({ path }) => [posix.join(folder, path), path]),
    ...verified.map(([path]) => posix.join(base, path)),
  ]
}

function findChanges(before: Project, now: Project): Change[] {
  const [old, current] = [before, now].map(({ ruleSet }) => {
    const active = ruleSet.rules.filter(({ gate }) => !gate)
    return new Map(
      active.map((rule) => [rule.name, { meaning: meaningOf(rule), tokens: listingOf(rule, ruleSet).tokens ?? 0 }]),
    )
  }) as [Meanings, Meanings]
  return [...new Set([...current.keys(), ...old.keys()])].flatMap((path): Change[] => {
    const [was, is] = [old.get(path), current.get(path)]
    if (was?.meaning === is?.meaning) return []
    return [
      { path, change: !was ? "added" : !is ? "removed" : "changed", tokens: (is?.tokens ?? 0) - (was?.tokens ?? 0) },
    ]
  })
}

type Meanings = Map<string, { meaning: string; tokens: number }>

/** All that a rule says, without where its file lies or how its lines fall. */
function meaningOf({ file, dialect, problems, globsLine, lines, includes, ...meant }: Rule): string {
  return JSON.stringify(
    meant,
    Object.keys(meant).sort().concat("key", "pattern", "keywords", "commands", "tools", "projects", "contains"),
  )
}
