import { join, resolve } from "node:path"
import { confine, type Disk, readText, watched } from "./disk.ts"
import { configFolder, expandHome } from "./folders.ts"
import { type Problem, ProblemError } from "./problem.ts"
import type { CheckedFile } from "./settings-file.ts"

/** A folder of items outside the worktree, mounted by the user's own settings. */
export interface Layer {
  name: string
  kind: "organisation" | "team" | "personal"
  /** Absolute. */
  path: string
  /** Absolute folders, or globs of them. */
  projects: "all" | readonly string[]
}

/** The project's and the user's settings as they take effect. `layers` holds absolute paths: never record it. */
export interface Settings {
  /** Null leaves it to the model's window. "unknown" when a broken file hides it, so only required items go. */
  budget: number | "unknown" | null
  /** Whether the user's own settings name a budget. A project's word alone cannot fill the window. */
  budgetFromUser: boolean
  /** Everyone who may see a session, in lower case. Null when it is not set, or a broken file may hide a member. */
  audience: readonly string[] | null
  /** Whether the user's own settings name an audience. A project's word alone unlocks nothing in a layer. */
  audienceFromUser: boolean
  layers: readonly Layer[]
  late_rules: "append" | "fold"
  hold: "all" | "required" | "off"
  threads: "off" | "manual" | "auto"
  router_model?: string
  retention_mb: number
  export: { otlp?: string }
}

export interface LoadedSettings {
  settings: Settings
  problems: readonly Problem[]
}

const PROJECT_SETTINGS = ".waybill/config.json"

/** The user's own settings, for commands that need no worktree. */
export function readUserSettings(env: NodeJS.ProcessEnv = process.env): Promise<LoadedSettings> {
  return watchSettings(null, env)()
}

/** Gives the same object for as long as both files say the same. */
export function watchSettings(worktree: string | null, env: NodeJS.ProcessEnv): () => Promise<LoadedSettings> {
  const current = watched<{ said: string; loaded: Promise<LoadedSettings> }>((disk, previous) => {
    const user = readSettingsFile(disk, join(configFolder(env), "waybill", "config.json"), null)
    const project = worktree === null ? undefined : readSettingsFile(disk, join(worktree, PROJECT_SETTINGS), worktree)
    const said = `${user}\0${project}`
    return previous?.said === said ? previous : { said, loaded: combine(user, project, env) }
  })
  return () => current().loaded
}

type FileText = string | ProblemError | undefined

function readSettingsFile(disk: Disk, path: string, root: string | null): FileText {
  const stamp = disk.stamp(path)
  try {
    return stamp && readText(root ? confine(root, path) : path, stamp)
  } catch (error) {
    return disk.explain(error)
  }
}

async function check(text: FileText, owner: "project" | "user"): Promise<CheckedFile> {
  if (text === undefined) return { valid: {}, problems: [], doubtful: [] }
  if (text instanceof ProblemError) return { valid: {}, problems: [text], doubtful: ["budget", "audience"] }
  const { checkSettingsFile } = await import("./settings-file.ts")
  try {
    return checkSettingsFile(text, owner)
  } catch {
    return check(new ProblemError("It is nested too deeply. Simplify it.", 1), owner)
  }
}

async function combine(userText: FileText, projectText: FileText, env: NodeJS.ProcessEnv): Promise<LoadedSettings> {
  const [user, project] = [await check(userText, "user"), await check(projectText, "project")]
  const budgets = [user, project].flatMap(({ valid }) => valid.budget ?? [])
  const isHidden = [user, project].some(({ valid, doubtful }) => !valid.budget && doubtful.includes("budget"))
  // A larger audience is entitled to less, so a project can add to the user's and never take from it.
  const members = [user, project].flatMap(({ valid }) => valid.audience ?? []).map((name) => name.trim().toLowerCase())
  const known = members.length > 0 && ![...user.doubtful, ...project.doubtful].includes("audience")
  const { layers = [], threads = "off", router_model, retention_mb = 500, export: exported = {} } = user.valid
  const absolute = (path: string): string => resolve(expandHome(path, env))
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
        projects: projects === "all" ? projects : projects.map(absolute),
      }),
    ),
    late_rules: user.valid.late_rules ?? "append",
    hold: user.valid.hold ?? "all",
    threads,
    router_model,
    retention_mb,
    export: { ...exported },
  }
  const userFile = `${env.XDG_CONFIG_HOME ? "$XDG_CONFIG_HOME" : "~/.config"}/waybill/config.json`
  const problems = [
    ...user.problems.map((problem) => problem.at(userFile)),
    ...project.problems.map((problem) => problem.at(PROJECT_SETTINGS)),
  ]
  return { settings, problems }
}
