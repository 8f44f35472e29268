import { join, posix, resolve } from "node:path"
import { confine, type Disk, isLink, readOpening, readText, watched } from "./disk.ts"
import { expandHome, PROJECT_SETTINGS, userSettingsPath } from "./folders.ts"
import { findHidden } from "./hidden-settings.ts"
import { mayPass, type Problem, ProblemError } from "./problem.ts"
import { type CheckedFile, checkSettingsFile, toGlobs } from "./settings-file.ts"

/** A folder of rules outside the worktree, mounted by the user's own settings. */
export interface Layer {
  name: string
  kind: "organisation" | "team" | "personal"
  /** Absolute. */
  path: string
  /** Absolute folders, or globs of them. */
  projects: "all" | readonly string[]
  /** The file and line of its entry. */
  entry?: string
}

/** A folder of rules in the worktree, such as a package. */
export interface Source {
  /** With forward slashes. */
  path: string
  /** Calls go on while it is missing. */
  optional: boolean
}

/** One entry of `rules`. It has only the keys that were given. */
export interface Override {
  glob: string
  line: number | undefined
  requirement?: "MANDATORY" | "REQUIRED" | "PREFERRED" | "DISCRETIONARY"
  priority?: number
  enabled?: boolean
  paths?: string[]
  on_request?: boolean
  forbid?: string | string[]
  must_match?: string | string[]
  forbid_command?: string | string[]
}

/** The project's and the user's settings as they take effect. `layers` holds absolute paths: never record it. */
export interface Settings {
  /** Null leaves it to the model's window. "unknown" when a broken file hides it, so only required rules go. */
  budget: number | "unknown" | null
  /** Whether the user's own settings name a budget. A project's word alone cannot fill the window. */
  budgetFromUser: boolean
  /** Everyone who may see a session, in lower case. Null when it is not set, or a broken file may hide a member. */
  audience: readonly string[] | null
  /** Whether the user's own settings name an audience. A project's word alone unlocks nothing in a layer. */
  audienceFromUser: boolean
  layers: readonly Layer[]
  home_rules: boolean
  rules: readonly Override[]
  /** The `rules` of the user's own settings. */
  userRules: readonly Override[]
  sources: readonly Source[]
  /** Agents, in lower case. "*" is all, as when a broken file may hide some. */
  require_contract: readonly string[]
  notes: boolean
  late_rules: "append" | "fold"
  hold: "all" | "required" | "off"
  accept: readonly ("assembled" | "relocated")[]
  threads: "off" | "manual" | "auto"
  router_model?: string
  /** "unknown" when a broken file may hide it, so that nothing is deleted. */
  retention_mb: number | "unknown"
  export: { otlp?: string }
}

export interface LoadedSettings {
  settings: Settings
  problems: readonly Problem[]
  /** The files whose faults may hide required rules. */
  brokenSettings: readonly string[]
}

export const DEFAULT_RETENTION_MB = 500

/** The user's own settings, for commands that need no worktree. */
export function readUserSettings(env: NodeJS.ProcessEnv = process.env): LoadedSettings {
  return watchSettings(null, env)()
}

/** Gives the same object for as long as both files are untouched. Without `env` there is no user, only the project. */
export function watchSettings(worktree: string | null, env: NodeJS.ProcessEnv | null): () => LoadedSettings {
  return watched((disk) => {
    const user = env ? readSettingsFile(disk, userSettingsPath(env), null) : undefined
    const project = worktree === null ? undefined : readSettingsFile(disk, join(worktree, PROJECT_SETTINGS), worktree)
    return combine(user, project, env)
  })
}

/** With a problem, `text` is as much as could be made out, if any. */
type FileText = { text: string | undefined; problem?: ProblemError } | undefined

function readSettingsFile(disk: Disk, path: string, root: string | null): FileText {
  const stamp = disk.stamp(path)
  if (!stamp && !isLink(path)) return undefined
  let real: string | undefined
  try {
    real = root ? confine(root, path) : path
    return { text: readText(real, stamp) }
  } catch (error) {
    if (mayPass(error)) throw error
    return { text: real && readOpening(real), problem: disk.explain(error) }
  }
}

function check(file: FileText, owner: "project" | "user"): CheckedFile {
  if (!file) return { valid: {}, problems: [], hidden: [] }
  const { text, problem } = file
  if (problem) return { valid: {}, problems: [problem], hidden: findHidden(text) }
  try {
    return checkSettingsFile(text ?? "", owner)
  } catch {
    return check({ text, problem: new ProblemError("It is nested too deeply. Simplify it.", 1) }, owner)
  }
}

function toSource(written: string | { path: string; optional?: boolean }): Source {
  const { path, optional = false } = typeof written === "string" ? { path: written } : written
  return { path: posix.normalize(path.replaceAll("\\", "/")).replace(/\/$/, ""), optional }
}

function overridesIn({ valid, ruleLines }: CheckedFile): Override[] {
  return Object.entries(valid.rules ?? {}).map(([glob, { requirement, paths, ...rest }]) => ({
    glob,
    line: ruleLines?.[glob],
    ...rest,
    ...(paths && { paths: toGlobs(paths) }),
    ...(requirement && { requirement: requirement.toUpperCase() as Override["requirement"] }),
  }))
}

function combine(userText: FileText, projectText: FileText, env: NodeJS.ProcessEnv | null): LoadedSettings {
  const [user, project] = [check(userText, "user"), check(projectText, "project")]
  const budgets = [user, project].flatMap(({ valid }) => valid.budget ?? [])
  const isHidden = [user, project].some(({ valid, hidden }) => !valid.budget && hidden.includes("budget"))
  // A larger audience is entitled to less, so a project can add to the user's and never take from it.
  const members = [user, project].flatMap(({ valid }) => valid.audience ?? []).map((name) => name.trim().toLowerCase())
  const known = members.length > 0 && ![...user.hidden, ...project.hidden].includes("audience")
  const { layers = [], threads = "off", router_model, retention_mb, export: exported = {} } = user.valid
  const absolute = (path: string): string => resolve(expandHome(path, env ?? {}))
  const userFile = `${env?.XDG_CONFIG_HOME ? "$XDG_CONFIG_HOME" : "~/.config"}/waybill/config.json`
  const settings: Settings = {
    budget: isHidden ? "unknown" : budgets.length > 0 ? Math.min(...budgets) : null,
    budgetFromUser: user.valid.budget !== undefined,
    audience: known ? [...new Set(members)].sort() : null,
    audienceFromUser: Boolean(user.valid.audience?.length),
    layers: layers.map(
      ({ name, kind, path, projects }): Layer => ({
        name,
        kind: kind === "organization" ? "organisation" : kind,
        path: absolute(path),
        entry: `${userFile}:${user.layerLines?.[name]}`,
        projects: projects === "all" ? projects : projects.map(absolute),
      }),
    ),
    home_rules: env !== null && (user.valid.home_rules ?? !user.hidden.includes("home_rules")),
    rules: overridesIn(project),
    userRules: overridesIn(user),
    sources: project.valid.sources?.map(toSource) ?? [],
    require_contract: project.hidden.includes("require_contract")
      ? ["*"]
      : (project.valid.require_contract ?? []).map((agent) => agent.trim().toLowerCase()),
    notes: user.valid.notes ?? false,
    late_rules: user.valid.late_rules ?? "append",
    hold: user.valid.hold ?? "all",
    accept: user.valid.accept ?? [],
    threads,
    router_model,
    retention_mb: retention_mb ?? (user.hidden.includes("retention_mb") ? "unknown" : DEFAULT_RETENTION_MB),
    export: { ...exported },
  }
  const problems = [
    ...user.problems.map((problem) => problem.at(userFile)),
    ...project.problems.map((problem) => problem.at(PROJECT_SETTINGS)),
  ]
  return {
    settings,
    problems,
    brokenSettings: [
      ...(user.hidden.includes("layers") ? [userFile] : []),
      ...(project.hidden.includes("rules") ? [PROJECT_SETTINGS] : []),
    ],
  }
}
