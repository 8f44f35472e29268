import { join } from "node:path"
import { confine, readText, watched } from "../../workspace/disk.ts"
import { once } from "../../workspace/memo.ts"
import { oneLine } from "../../workspace/text.ts"
import { type Gate, gate } from "../parse/gates.ts"
import type { Conditions, Item } from "../parse/item.ts"
import type { World } from "../types.ts"
import { matcherOf } from "./path-matches.ts"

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

const keywordPattern = once((keywords: readonly string[]) => {
  const escaped = keywords.map((keyword) => keyword.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"))
  return new RegExp(`(?<!\\w)(?:${escaped.join("|")})`, "i")
})

/** Tests one session's conditions. What its prompts and files have met once stays met. */
export class ConditionTester {
  readonly #worktree: string
  readonly #progress = once((item: Item) => ({
    prompts: 0,
    met: new Set<keyof Conditions>(),
    paths: 0,
    files: [] as (() => boolean)[],
    matches: matcherOf(item),
  }))
  readonly #projects: () => string[]

  constructor(worktree: string) {
    this.#worktree = worktree
    this.#projects = watched((disk) =>
      Object.keys(MARKERS).filter((kind) => MARKERS[kind]?.some((name) => disk.stamp(join(worktree, name)))),
    )
  }

  unmet(item: Item, { prompts = [], tools = [], paths, earlier }: World): Gate[] {
    const { conditions = {} } = item
    const progress = this.#progress(item)
    const fresh = prompts.slice(progress.prompts)
    progress.prompts = prompts.length
    const tests: Record<keyof Conditions, (wanted: readonly string[]) => boolean> = {
      keywords: (wanted) => fresh.some((prompt) => keywordPattern(wanted).test(prompt)),
      commands: (wanted) =>
        fresh.some((prompt) => wanted.some((name) => prompt.trim().split(/\s/, 1)[0] === name.replace(/^\/?/, "/"))),
      tools: (wanted) => wanted.some((name) => tools.includes(name)),
      projects: (wanted) => wanted.some((kind) => this.#projects().includes(kind.toLowerCase())),
      contains: (wanted) => this.#isContained(item, wanted, paths),
    }
    return (Object.keys(tests) as (keyof Conditions)[]).flatMap((name) => {
      const wanted = conditions[name]
      if (!wanted || progress.met.has(name)) return []
      const isLasting = name !== "tools" && name !== "projects"
      if (!(isLasting && earlier?.has(item.name)) && !tests[name](wanted))
        return gate(name, oneLine(wanted.join(" or "), 200))
      if (isLasting) progress.met.add(name)
      return []
    })
  }

  #isContained(item: Item, literals: readonly string[], paths: World["paths"]): boolean {
    const progress = this.#progress(item)
    const fresh = paths.size > progress.paths ? [...paths].slice(progress.paths) : []
    const added = fresh
      .filter((path) => !path.endsWith("/") && progress.matches(path))
      .map((path) => this.#watch(path, literals))
    const files = [...progress.files, ...added]
    Object.assign(progress, { paths: paths.size, files: files.slice(-LATEST_FILES) })
    return files.some((holds) => holds())
  }

  #watch(path: string, literals: readonly string[]): () => boolean {
    const file = join(this.#worktree, path)
    return watched((disk) => {
      const stamp = disk.stamp(file)
      try {
        const text = stamp ? readText(confine(this.#worktree, file), stamp) : ""
        return literals.some((literal) => text.includes(literal))
      } catch (error) {
        disk.explain(error)
        return false
      }
    })
  }
}
