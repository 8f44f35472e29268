import { isAbsolute, posix } from "node:path"
import { watched } from "../../workspace/disk.ts"
import { PROJECT_SETTINGS } from "../../workspace/folders.ts"
import { lazy } from "../../workspace/lazy.ts"
import { idOf, memoByKey, memoByObject } from "../../workspace/memo.ts"
import type { Problem } from "../../workspace/problem.ts"
import { type LoadedSettings, watchSettings } from "../../workspace/settings.ts"
import { host } from "../parse/dialects/index.ts"
import { everyTextOf } from "../parse/forms.ts"
import { gate } from "../parse/gates.ts"
import { type Rule, readRule } from "../parse/rule.ts"
import type { HostFile, HostLoaded, LastGood, RuleSet } from "../types.ts"
import { findDeadGlobs } from "./dead-globs.ts"
import { watchHostFile } from "./host-files.ts"
import { watchIncludes } from "./includes.ts"
import { KEPT, keepLastGood } from "./last-good.ts"
import { isMounted } from "./layers.ts"
import { applyOverrides, applyUserOverrides, findIdle, turnedOff } from "./overrides.ts"
import {
  type RuleFolder,
  watchHomeFolders,
  watchLayerFolder,
  watchSourceFolder,
  watchWorktreeFolder,
} from "./rule-folder.ts"
import { MAX_FILES } from "./search.ts"
import { findFoldersWithRules } from "./subfolders.ts"
import { openTokenCounter, type TokenCounter } from "./token-counts.ts"
import { readClaudeExcludes } from "./tool-settings.ts"

export interface InventoryOptions {
  worktree: string
  env?: NodeJS.ProcessEnv
  /** Reads the project as its whole team has it: no user's settings, layers or home folder play a part. */
  withoutUser?: boolean
  /** The names of the rules that an experiment leaves out. */
  masked?: readonly string[]
  countTokens?: TokenCounter
}

/** Where to look, beyond the root, the sources and the layers. */
export interface Reach {
  /** Each parent comes before its children. */
  folders: readonly string[]
  /** Whether those are all the subfolders that hold rules. */
  isWhole: boolean
}

/** The rules of each place that holds some. */
type Groups = readonly (readonly Rule[])[]

const UNCOUNTED: Problem = {
  path: "gpt-tokenizer",
  severity: "warning",
  message: "It could not be run, so rules' sizes are estimated. If this stays, install Waybill again.",
}

/** Reads the rules that are within reach, with what they include, as the project's settings leave them. */
export class Inventory {
  readonly settings: () => LoadedSettings
  readonly #worktree: string
  readonly #env: NodeJS.ProcessEnv
  readonly #masked: ReadonlySet<string>
  readonly #countTokens: TokenCounter
  readonly #folders = memoByKey<() => RuleFolder>(MAX_FILES)
  readonly #hostFiles = memoByKey<ReturnType<typeof watchHostFile>>(256)
  readonly #ruleSets = memoByKey<() => Promise<RuleSet>>(16)
  readonly #keptSettings = memoByKey<LoadedSettings>(4)
  readonly #mounted = memoByObject(({ settings: { layers, sources, home_rules } }: LoadedSettings) => [
    ...layers.filter((layer) => isMounted(layer, this.#worktree)).map((layer) => watchLayerFolder(layer, this.#env)),
    ...(home_rules ? [watchHomeFolders(this.#env)] : []),
    ...sources.map((source) => watchSourceFolder(this.#worktree, source, this.#env)),
  ])
  readonly #excludes = watched((disk) => readClaudeExcludes(disk, this.#worktree))
  readonly #withIncludes = memoByObject((rules: readonly Rule[]) => watchIncludes(this.#worktree, rules, this.#env))

  constructor({ worktree, env = process.env, withoutUser, masked, countTokens }: InventoryOptions) {
    this.settings = watchSettings(worktree, withoutUser ? null : env)
    this.#worktree = worktree
    this.#env = env
    this.#masked = new Set(masked)
    this.#countTokens = countTokens ?? openTokenCounter(env)
  }

  /** Checks every file within reach. It gives the same set for as long as they say the same. */
  async read(reach: Reach, hostLoaded: readonly HostLoaded[], lastGood?: LastGood): Promise<RuleSet> {
    const loaded = this.#settingsFor(lastGood)
    const groups = this.#groups(loaded, reach.folders)
    const named = hostLoaded.filter(({ path }) => isAbsolute(path))
    const files = named.map(({ path, sent }) => this.#hostFiles(path, () => watchHostFile(this.#worktree, path))(sent))
    const parts = [
      loaded,
      this.#excludes(),
      ...groups,
      ...files,
      ...named.flatMap(({ sentBefore }) => sentBefore ?? []),
    ]
    const onDisk = await this.#ruleSets(`${parts.map(idOf)} ${reach.isWhole}`, () => {
      const hostFiles = files.map((file, at) => ({ ...file, sentBefore: named[at]?.sentBefore }))
      return this.#counting(this.#gather(loaded, this.#join(loaded, groups), hostFiles, reach.isWhole))
    })()
    if (!lastGood || lastGood === onDisk) return onDisk
    if ("onDisk" in lastGood && lastGood.onDisk === onDisk) return lastGood as RuleSet
    const kept = keepLastGood(onDisk.rules, loaded.settings.rules, lastGood)
    if (!kept) return onDisk
    return this.#counting({ ...this.#gather(loaded, kept, onDisk.hostFiles, reach.isWhole), onDisk })()
  }

  /** While a fault in the project's settings hides its pins and sources, a session keeps those that it had. */
  #settingsFor(lastGood: LastGood | undefined): LoadedSettings {
    const loaded = this.settings()
    if (!lastGood || !loaded.brokenSettings.includes(PROJECT_SETTINGS)) return loaded
    const { rules, sources } = lastGood.settings
    return this.#keptSettings(`${idOf(loaded)} ${JSON.stringify([rules, sources])}`, () => ({
      settings: { ...loaded.settings, rules, sources },
      problems: [...loaded.problems, { path: PROJECT_SETTINGS, severity: "warning", message: KEPT }],
      brokenSettings: loaded.brokenSettings.filter((path) => path !== PROJECT_SETTINGS),
    }))
  }

  /** Every rule of the worktree, without counting their tokens. */
  all(): Rule[] {
    const loaded = this.settings()
    return this.#join(loaded, this.#groups(loaded, findFoldersWithRules(this.#worktree)))
  }

  #groups(loaded: LoadedSettings, folders: readonly string[]): Groups {
    const own = new Set(["./"])
    const nested: (readonly Rule[])[] = []
    for (const folder of new Set(folders)) {
      const ruleFolder = own.has(`${posix.dirname(folder)}/`) ? this.#folder(folder) : undefined
      if (!ruleFolder || ruleFolder.foreign) continue
      own.add(folder)
      if (ruleFolder.rules.length > 0) nested.push(ruleFolder.rules)
    }
    // The order in which folders were touched must not decide anything.
    nested.sort((a, b) => ((a[0]?.base ?? "") < (b[0]?.base ?? "") ? -1 : 1))
    const groups = [...this.#mounted(loaded).map((ruleFolder) => ruleFolder().rules), this.#folder("").rules, ...nested]
    return groups.map((rules) => this.#withIncludes(rules)())
  }

  #folder(base: string): RuleFolder {
    return this.#folders(base, () => watchWorktreeFolder(this.#worktree, base, this.#env))()
  }

  /** A file that is found both through `sources` and in a tool's own folder counts once, as the source's. */
  #join({ settings }: LoadedSettings, groups: Groups): Rule[] {
    const names = new Set<string>()
    const excludes = this.#excludes()
    const rules = groups
      .flat()
      .filter(({ name }) => !names.has(name) && names.add(name))
      .map((rule) => turnedOff(rule, excludes(rule)))
      .map((rule) => applyOverrides(settings.rules, rule))
      .map((rule) => (this.#masked.has(rule.name) ? { ...rule, gate: gate("masked") } : rule))
    return applyUserOverrides(settings.userRules, rules)
  }

  #gather(loaded: LoadedSettings, rules: Rule[], hostFiles: readonly HostFile[], isWhole: boolean): RuleSet {
    // The host's other instruction files are listed too, so that `why` can say who sends them.
    for (const { name, real, isWhole, sentBefore } of hostFiles) {
      if (name && isWhole && !sentBefore && !rules.some((rule) => rule.name === name))
        rules.push(readRule({ name, file: real, base: "", layer: null, dialect: host }, "", this.#env))
    }
    const own = rules.flatMap(({ name, problems }) => problems.map((problem) => problem.at(name)))
    const idle = findIdle(this.#worktree, loaded.settings.rules, rules, isWhole)
    return {
      rules,
      tokens: new Map(),
      settings: loaded.settings,
      hostFiles,
      problems: [...loaded.problems, ...idle.problems, ...own],
      deadGlobs: rules.flatMap((rule) => findDeadGlobs(this.#worktree, rule)),
      brokenSettings: [...new Set([...loaded.brokenSettings, ...(idle.isPinLost ? [PROJECT_SETTINGS] : [])])],
    }
  }

  /** Rules that are not due yet are counted too, so that the tokenizer is waited for once. A failure is tried again. */
  #counting(ruleSet: RuleSet): () => Promise<RuleSet> {
    const count = lazy(async () => {
      const texts = ruleSet.rules.flatMap(everyTextOf)
      const counts = await this.#countTokens(texts)
      return { ...ruleSet, tokens: new Map(texts.map((text, at) => [text, counts[at] as number])) }
    })
    return () => count().catch(() => ({ ...ruleSet, problems: [...ruleSet.problems, UNCOUNTED] }))
  }
}

/** Every rule that a worktree holds, whoever works in it. */
export function projectRules(worktree: string): Rule[] {
  return new Inventory({ worktree, withoutUser: true }).all()
}
