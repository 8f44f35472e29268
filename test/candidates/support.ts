import { rmSync } from "node:fs"
import { join } from "node:path"
import { openCatalog } from "../../candidates/catalog.ts"
import { explainItem } from "../../transport/explain.ts"
import { compileView } from "../../transport/payload.ts"
import { git } from "../../workspace/git.ts"
import { scratch, writeTree } from "../support/command.ts"

export const OWN = ".waybill/context"

export const rule = (header, body) => `---\n${header}\n---\n${body}\n`

/** Files for `.waybill/context`, by their names there. */
export const own = (files) => Object.fromEntries(Object.entries(files).map(([name, text]) => [`${OWN}/${name}`, text]))

export function worldOf(changes = {}) {
  const { paths = [], ...rest } = changes
  const touched = paths instanceof Set ? paths : new Set(paths)
  return { paths: touched, agent: "build", model: "acme/large", window: 0, shared: false, hostLoaded: [], ...rest }
}

/** Starting the tokenizer would take most of each test's time. */
export const countWords = async (texts) => texts.map((text) => text.split(/\s+/).length)

/** A worktree inside a home folder of its own. */
export function project(files = {}, homeFiles = {}) {
  const home = scratch(homeFiles)
  const worktree = writeTree(join(home, "app"), { ".git/HEAD": "ref: refs/heads/main\n", ...files })
  const env = { HOME: home }
  const catalog = openCatalog({ worktree, env, countTokens: countWords })
  const view = (changes) => catalog.view(worldOf(changes))
  return {
    home,
    worktree,
    env,
    catalog,
    view,
    write: (more) => writeTree(worktree, more),
    configure: (config) =>
      writeTree(home, { ".config/waybill/config.json": typeof config === "string" ? config : JSON.stringify(config) }),
    /** What a call gets. `marks` are the words in capitals, such as `@TABS`, that stand in its text. */
    async call(changes) {
      const seen = await view(changes)
      const result = compileView(seen)
      const marks = result.ok ? [...result.text.matchAll(/@([A-Z_]+)/g)].map((match) => match[1]).sort() : null
      return { ...result, view: seen, marks, why: (item) => explainItem(item, result.trace) }
    },
  }
}

/** The same, in a real repository without commits. */
export function repository(files, homeFiles = {}) {
  const app = project(files, homeFiles)
  rmSync(join(app.worktree, ".git"), { recursive: true })
  git(app.worktree, "init")
  return app
}
