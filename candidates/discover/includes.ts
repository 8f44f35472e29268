import { basename, dirname, isAbsolute, join, parse, resolve } from "node:path"
import { beneath, type Disk, readText, watched } from "../../workspace/disk.ts"
import { expandHome } from "../../workspace/folders.ts"
import { groupBy } from "../../workspace/lists.ts"
import { findPrivate, MARKDOWN, type Origin } from "../../workspace/private-files.ts"
import { Hint, ProblemError, Warning } from "../../workspace/problem.ts"
import { oneLine, withoutFolders } from "../../workspace/text.ts"
import { realPath } from "../../workspace/worktree.ts"
import { agentsFile, host } from "../parse/dialects/index.ts"
import { gate } from "../parse/gates.ts"
import { withoutHeader } from "../parse/header.ts"
import { refuseLeftovers } from "../parse/leftovers.ts"
import { MOST_INCLUDES } from "../parse/markdown.ts"
import { type Include, type Rule, readBody } from "../parse/rule.ts"

const MOST_BYTES = 1024 * 1024
/** Without such an ending or beginning, a word after `@` that names no file is a person, a package or a decorator. */
const MEANT_AS_FILE = /^(?:\.\.?|~)\/|^[^/].*\.(?:mdc?|markdown|txt|json|ya?ml|toml)$/i

/** One rule, and what it has included so far. */
interface Expansion {
  rule: Rule
  origin: Origin
  /** By real path. */
  files: Map<string, Pick<Rule, "body" | "includes"> & { path: string }>
  bytes: number
  /** As they were written. */
  followed: string[]
  problems: ProblemError[]
}

/** An include that is yet to be followed. Its `line` is the rule's own, however deep it lies. */
interface Step extends Include {
  expansion: Expansion
  from: string
}

/** The rules, each followed by one for every file that it includes. Those have its scope, and a budget of their own. */
export function watchIncludes(worktree: string, rules: readonly Rule[], env: NodeJS.ProcessEnv): () => readonly Rule[] {
  const including = rules.filter(({ includes, gate, activation }) => includes && !gate && activation !== "on-request")
  if (including.length === 0) return () => rules
  return watched((disk) => {
    const expansions = new Map(
      including.map((rule): [Rule, Expansion] => [
        rule,
        { rule, origin: originOf(worktree, rule), files: new Map(), bytes: 0, followed: [], problems: [] },
      ]),
    )
    let steps = [...expansions.values()].flatMap((expansion) =>
      stepsOf(expansion.rule.includes, expansion, expansion.rule.file),
    )
    for (let hop = 1; steps.length > 0; hop++) steps = follow(disk, steps, hop, env)
    return rules.flatMap((rule) => (expansions.has(rule) ? rulesOf(expansions.get(rule) as Expansion) : rule))
  })
}

/** An include stays within the worktree, the layer, or the tool's own folder in the home folder. */
function originOf(worktree: string, { layer, name, top }: Rule): Origin {
  if (!layer) return { root: worktree, source: top && realPath(join(worktree, top)) }
  return { root: realPath(layer.name === "~" ? join(layer.path, name.slice(2).split("/")[0] ?? "") : layer.path) }
}

function stepsOf(includes: Rule["includes"] = [], expansion: Expansion, from: string, line?: number): Step[] {
  return includes.map((include) => ({ ...include, line: line ?? include.line, expansion, from }))
}

/** Follows the includes of one depth together, so that git is asked once. Gives those of the next. */
function follow(disk: Disk, steps: readonly Step[], hop: number, env: NodeJS.ProcessEnv): Step[] {
  const located = steps.flatMap((step) => {
    const path = locate(disk, step, env)
    return path ? { ...step, ...follows(step.expansion, path) } : []
  })
  const refused = new Map<string, Map<string, string>>()
  for (const [key, own] of groupBy(located, ({ origin }) => JSON.stringify(origin))) {
    const files = own.map(({ real }) => real)
    refused.set(key, findPrivate(disk, JSON.parse(key), files, env))
  }
  return located.flatMap((step) => {
    const { expansion, origin, found, real, line } = step
    const { rule, files } = expansion
    const { mostHops = 4 } = rule.dialect
    if (files.has(real) || real === realPath(rule.file)) return []
    try {
      const stamp = disk.stamp(real)
      const cause = refused.get(JSON.stringify(origin))?.get(real)
      if (cause) throw new ProblemError(`It ${cause}`)
      if (hop > mostHops) throw new ProblemError(`It lies more than ${mostHops} includes deep.`)
      if (files.size >= MOST_INCLUDES || expansion.bytes + (stamp?.size ?? 0) > MOST_BYTES)
        throw new ProblemError(`A rule can include ${MOST_INCLUDES} files, and 1 MB in all.`)
      const text = readText(real, stamp)
      refuseLeftovers(text)
      const { body, includes } = MARKDOWN.test(real)
        ? readBody(rule.dialect, withoutHeader(text), text)
        : { body: text.trim() }
      files.set(real, { path: beneath(expansion.origin.root, found) ?? "", body, includes })
      expansion.followed.push(step.path)
      expansion.bytes += stamp?.size ?? 0
      return stepsOf(includes, expansion, found, line)
    } catch (error) {
      return refuse(step, disk.explain(error).message)
    }
  })
}

/** A manager of dotfiles links each file in a tool's home folder to somewhere else, so there a link may lead anywhere. */
function follows({ rule, origin }: Expansion, path: string): { origin: Origin; found: string; real: string } {
  const [real, inFolder] = [realPath(path), join(realPath(dirname(path)), basename(path))]
  const isUsersOwn = rule.layer?.name === "~" && beneath(origin.root, inFolder) !== undefined
  return isUsersOwn ? { origin: { root: parse(real).root }, found: inFolder, real } : { origin, found: real, real }
}

/** The path of the file, if it is one. */
function locate(disk: Disk, step: Step, env: NodeJS.ProcessEnv): string | undefined {
  const { expansion, from, line } = step
  const { rule, origin } = expansion
  const isKiro = rule.dialect.includes === "kiro"
  const written = step.path.replaceAll("\\ ", " ")
  // Kiro's paths start at the root, though people write them from the file too.
  const readings = [...(isKiro ? [origin.root] : []), dirname(from)].map((folder) =>
    resolve(folder, expandHome(written, env)),
  )
  const path = readings.find((each) => disk.stamp(each))
  if (!path && (isKiro || MEANT_AS_FILE.test(written)))
    expansion.problems.push(new Hint(`It includes ${shown(step)}, which does not exist. Mend the path.`, line))
  return !path || disk.stamp(path)?.kind === "folder" ? undefined : path
}

function shown({ path }: Step): string {
  return oneLine(isAbsolute(path) ? withoutFolders(path) : path, 200)
}

function refuse(step: Step, cause: string): never[] {
  step.expansion.problems.push(new Warning(`It includes ${shown(step)}, which was left out. ${cause}`, step.line))
  return []
}

function rulesOf({ rule, files, followed, problems }: Expansion): Rule[] {
  const included = [...files]
    .filter(([, { body }]) => body)
    .map(([file, { path, body, includes }]): Rule => {
      const own = { name: `${rule.name}@${path}`, file, body, included: { by: rule.name, path } }
      const dialect = rule.dialect === host ? agentsFile : rule.dialect
      return { ...rule, ...own, dialect, description: undefined, checks: undefined, includes, problems: [] }
    })
  const rest = followed.reduce((text, path) => text.replaceAll(`@${path}`, ""), rule.body)
  const isBare = included.length > 0 && /^[\s*-]*$/.test(rest) && rule.dialect !== host
  return [
    { ...rule, ...(isBare && { gate: gate("only_includes") }), problems: [...rule.problems, ...problems] },
    ...included,
  ]
}
