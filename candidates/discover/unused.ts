import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join, relative } from "node:path"
import { beneath } from "../../workspace/disk.ts"
import { PROJECT_SETTINGS } from "../../workspace/folders.ts"
import type { Settings } from "../../workspace/settings.ts"
import { decisions } from "../parse/dialects/decisions.ts"
import { DIALECTS } from "../parse/dialects/index.ts"
import { isMounted } from "./layers.ts"
import { entriesOf, walkFolders } from "./walk.ts"

/** A file or folder that looks like rules, and is not read. */
export interface Unused {
  path: string
  reason: string
}

const PLACES = DIALECTS.filter((dialect) => dialect !== decisions).flatMap(({ places, tool, nested }) =>
  places.map((place) => ({ place, tool, nested })),
)
const READ_ABOVE = [
  "CLAUDE.md",
  "CLAUDE.local.md",
  ".claude/CLAUDE.md",
  ".claude/rules",
  "GEMINI.md",
  ".cursor/rules",
  ".waybill/context",
]
const AS_SOURCE = `Add its folder to \`sources\` in ${PROJECT_SETTINGS} to use it`

/** By their paths from a folder, at most two names long. */
const OTHERS: [RegExp, reason: string][] = [
  [
    /^\.(?:roo|kilocode|kilo)\/rules-|^\.(?:roo|cline)rules-/,
    "it is for one of that tool's modes, which OpenCode does not have",
  ],
  [/^\.(?:rulesync\/rules|ruler)$/, "a generator writes other tools' files from it, and those are read"],
  [/^\.(?:qwen|aiassistant|codebuddy|factory|grok|lingma)\/rules$/, `its tool is not known here. ${AS_SOURCE}`],
  [
    /^(?:(?:QWEN|WARP|CRUSH|AGENT|AGENTS\.local)\.md|\.goosehints|\.rules)$/,
    "its tool is not known here. Include it from CLAUDE.md, or move it to .waybill/context/",
  ],
  [/^\.cursor\/(?:.*\.mdc|rules\.md|rule)$/i, "Cursor reads only .cursor/rules/. Move it there"],
  [/^\.github\/.*\.instructions\.md$/i, "Copilot reads such files only in .github/instructions/. Move it there"],
]

/** What lies in and just above a worktree without being read. `read` are the names of its rules. */
export function findUnused(worktree: string, read: readonly string[], { layers, sources }: Settings): Unused[] {
  const isRead = (path: string): boolean =>
    [...read, ...sources.map((source) => source.path)].some((name) => name === path || name.startsWith(`${path}/`)) ||
    sources.some((source) => path.startsWith(`${source}/`))
  const unused: Unused[] = []
  for (const { folder, entries, isForeign } of walkFolders(worktree)) {
    const inHidden = entries.filter(
      (entry) => entry.isDirectory() && entry.name.startsWith(".") && entry.name !== ".git",
    )
    const names = [
      ...entries.map(({ name }) => name),
      ...inHidden.flatMap(({ name }) =>
        entriesOf(join(worktree, folder, name)).map((inner) => `${name}/${inner.name}`),
      ),
    ]
    for (const name of names) {
      const reason = whyUnused(name, folder, isForeign)
      if (reason && !isRead(folder + name)) unused.push({ path: folder + name, reason })
    }
  }
  const above: string[] = []
  for (let folder = worktree; folder !== dirname(folder); folder = dirname(folder))
    above.push(...READ_ABOVE.map((place) => join(dirname(folder), place)))
  return [
    ...unused,
    ...above
      .filter((path) => existsSync(path) && !isRead(`~:${beneath(homedir(), path)}`))
      .map((path) => ({
        path: relative(worktree, path),
        reason: "it lies outside the worktree. Mount its folder as a layer to use it",
      })),
    ...layers
      .filter((layer) => !isMounted(layer, worktree))
      .map(({ name }) => ({ path: `${name}:`, reason: "the layer's `projects` does not name this one" })),
  ]
}

const BY_NAME = new Map(PLACES.map((each) => [each.place.toLowerCase(), each]))

function whyUnused(name: string, folder: string, isForeign: boolean): string | undefined {
  const known = BY_NAME.get(name.toLowerCase())
  if (!known) return isForeign ? undefined : OTHERS.find(([pattern]) => pattern.test(name))?.[1]
  if (isForeign) return `it lies in another repository. ${AS_SOURCE}`
  // Among documents, agents.md is only a page.
  if (known.place !== name) return folder ? undefined : `letter case counts. Rename it to ${known.place}`
  return folder && !known.nested
    ? `${known.tool} reads it only at a project's root. ${AS_SOURCE} everywhere`
    : undefined
}
