import { homedir } from "node:os"
import { join, resolve } from "node:path"
import type { CheckedConfig } from "./config.ts"
import { confine, type Disk, readText, watched } from "./disk.ts"
import { Fault } from "./fault.ts"
import type { Layer, Problem, Settings } from "./types.ts"

export interface LoadedSettings {
  settings: Settings
  problems: readonly Problem[]
}

const PROJECT_CONFIG = ".waybill/config.json"

export function homeFolder(env: NodeJS.ProcessEnv): string {
  return env.HOME || homedir()
}

export function configFolder(env: NodeJS.ProcessEnv): string {
  return env.XDG_CONFIG_HOME || join(homeFolder(env), ".config")
}

export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || join(homeFolder(env), ".cache"), "waybill")
}

export function expandHome(path: string, env: NodeJS.ProcessEnv): string {
  return /^~[/\\]/.test(path) ? join(homeFolder(env), path.slice(2)) : path
}

/** The user's own settings, for commands that need no worktree. */
export function readUserSettings(env: NodeJS.ProcessEnv = process.env): Promise<LoadedSettings> {
  return watchSettings(null, env)()
}

/** Gives the same object for as long as both files say the same. */
export function watchSettings(worktree: string | null, env: NodeJS.ProcessEnv): () => Promise<LoadedSettings> {
  const current = watched<{ said: string; loaded: Promise<LoadedSettings> }>((disk, previous) => {
    const user = readConfig(disk, join(configFolder(env), "waybill", "config.json"), null)
    const project = worktree === null ? undefined : readConfig(disk, join(worktree, PROJECT_CONFIG), worktree)
    const said = `${user}\0${project}`
    return previous?.said === said ? previous : { said, loaded: combine(user, project, env) }
  })
  return () => current().loaded
}

type ConfigText = string | Fault | undefined

function readConfig(disk: Disk, path: string, root: string | null): ConfigText {
  const stamp = disk.stamp(path)
  try {
    return stamp && readText(root ? confine(root, path) : path, stamp)
  } catch (error) {
    return disk.explain(error)
  }
}

async function check(text: ConfigText, owner: "project" | "user"): Promise<CheckedConfig> {
  if (text === undefined) return { config: {}, faults: [], doubtful: [] }
  if (text instanceof Fault) return { config: {}, faults: [text], doubtful: ["budget", "audience"] }
  const { checkConfig } = await import("./config.ts")
  try {
    return checkConfig(text, owner)
  } catch {
    return check(new Fault("It is nested too deeply. Simplify it.", 1), owner)
  }
}

async function combine(userText: ConfigText, projectText: ConfigText, env: NodeJS.ProcessEnv): Promise<LoadedSettings> {
  const [user, project] = [await check(userText, "user"), await check(projectText, "project")]
  const budgetOf = ({ config, doubtful }: CheckedConfig): Settings["budget"] =>
    config.budget ?? (doubtful.includes("budget") ? "unknown" : null)
  // A larger audience is entitled to less, so a project can add to the user's and never take from it.
  const members = [user, project]
    .flatMap(({ config }) => config.audience ?? [])
    .map((name) => name.trim().toLowerCase())
  const known = members.length > 0 && ![...user.doubtful, ...project.doubtful].includes("audience")
  const { layers = [], threads = "off", router_model, retention_mb = 500, export: exported = {} } = user.config
  const absolute = (path: string): string => resolve(expandHome(path, env))
  const settings: Settings = {
    budget: budgetOf(project) ?? budgetOf(user),
    audience: known ? [...new Set(members)].sort() : null,
    audienceFromUser: Boolean(user.config.audience?.length),
    layers: layers.map(
      ({ name, kind, path, projects }): Layer => ({
        name,
        kind: kind === "organization" ? "organisation" : kind,
        path: absolute(path),
        projects: projects === "all" ? projects : projects.map(absolute),
      }),
    ),
    threads,
    router_model,
    retention_mb,
    export: { ...exported },
  }
  const userConfig = `${env.XDG_CONFIG_HOME ? "$XDG_CONFIG_HOME" : "~/.config"}/waybill/config.json`
  const problems = [
    ...user.faults.map((fault) => fault.at(userConfig)),
    ...project.faults.map((fault) => fault.at(PROJECT_CONFIG)),
  ]
  return { settings, problems }
}
