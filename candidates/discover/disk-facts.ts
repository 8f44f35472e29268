// What rules ask of the disk beyond their own files.
import { join } from "node:path"
import { sha256 } from "../../workspace/digest.ts"
import { confine, readBytes, watched } from "../../workspace/disk.ts"
import { memoByKey } from "../../workspace/memo.ts"
import { readBranch } from "../../workspace/worktree.ts"
import type { Rule } from "../parse/rule.ts"
import { matcherOf } from "../parse/scope.ts"
import type { DiskFacts, World } from "../types.ts"
import { MAX_FILES } from "./search.ts"
import { hasRulesNearby } from "./subfolders.ts"

/** The files by which opencode-rules knows a kind of project. */
const MARKERS: Record<string, string[]> = {
  node: ["package.json"],
  python: ["pyproject.toml", "setup.py", "requirements.txt"],
  go: ["go.mod"],
  rust: ["Cargo.toml"],
  monorepo: ["pnpm-workspace.yaml", "lerna.json"],
  "browser-extension": ["manifest.json"],
}

/** Each is looked at again on every call until one holds the text, since the agent may write it. */
const LATEST_FILES = 100

type FileTest = (bytes: Buffer) => boolean

export function watchDiskFacts(
  worktree: string,
): (rules: readonly Rule[], world: Pick<World, "paths" | "contained" | "branch">) => DiskFacts {
  const projects = watched((disk) =>
    Object.keys(MARKERS).filter((kind) => MARKERS[kind]?.some((name) => disk.stamp(join(worktree, name)))),
  )
  const isNested = watched((disk) => hasRulesNearby(disk, worktree))
  const answers = memoByKey<() => boolean>(MAX_FILES)
  const ask = (path: string, question: string, test: FileTest): boolean =>
    answers(`${path}\0${question}`, () => watchFile(worktree, path, test))()

  function firstChanged({ name, verified = [], base }: Rule): [rule: string, path: string][] {
    const changed = verified.find(
      ([path, digest]) => !ask(base + path, digest, (bytes) => sha256(bytes).startsWith(digest)),
    )
    return changed ? [[name, changed[0]]] : []
  }

  function isContained(rule: Rule, { paths, contained }: Pick<World, "paths" | "contained">): boolean {
    const wanted = rule.conditions?.contains
    if (!wanted || rule.gate) return false
    const files = [...paths].filter((path) => !path.endsWith("/") && matcherOf(rule)(path)).slice(-LATEST_FILES)
    const holds: FileTest = (bytes) => wanted.some((text) => bytes.includes(text))
    return contained?.has(rule.name) || files.some((path) => ask(path, JSON.stringify(wanted), holds))
  }

  return (rules, world) => ({
    branch: world.branch ?? readBranch(worktree),
    now: Date.now(),
    projects: projects(),
    // With a path rule the opening announces supplements anyway, so the search is spared.
    onlyNestedRules: !rules.some(({ globs, gate }) => globs && !gate) && isNested(),
    unverified: new Map(rules.filter(({ verified }) => verified).flatMap(firstChanged)),
    containing: rules.filter((rule) => isContained(rule, world)).map(({ name }) => name),
  })
}

/** A file that cannot be read passes no test. */
function watchFile(worktree: string, path: string, test: FileTest): () => boolean {
  const file = join(worktree, path)
  return watched((disk) => {
    const stamp = disk.stamp(file)
    try {
      const bytes = readBytes(confine(worktree, file), stamp)
      // Git may have changed the line ends on checkout.
      return test(bytes) || test(Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1"))
    } catch (error) {
      disk.explain(error)
      return false
    }
  })
}
