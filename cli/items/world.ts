import { resolve } from "node:path"
import { type Command, InvalidArgumentError } from "commander"
import { openCatalog } from "../../candidates/catalog.ts"
import { beneath } from "../../candidates/disk.ts"
import type { View, World } from "../../candidates/types.ts"
import { findWorktree, realPath } from "../../candidates/worktree.ts"
import { hostFiles } from "./host-files.ts"
import { cell } from "./show.ts"

export interface WorldOptions {
  path?: string[]
  agent?: string
  model?: string
  branch?: string
  window?: number
  shared?: boolean
  json?: boolean
}

export interface Sight {
  worktree: string
  world: World
  view: View
}

function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text)
  throw new InvalidArgumentError("Give a whole number of tokens, such as 128000.")
}

export function addWorldOptions(command: Command): Command {
  return command
    .option("--path <file>", "a file that the task has touched; may be repeated", (file, files: string[] = []) => [
      ...files,
      file,
    ])
    .option("--agent <name>", "the agent that makes the call (default: build)")
    .option("--model <provider/id>", "the model that is called")
    .option("--branch <name>", "judge `branches` against this name; the files are still those checked out")
    .option("--window <tokens>", "the model's context window, which sets the default budget", wholeNumber)
    .option("--shared", "the session is shared")
}

/** A file named on the command line, as a path in the worktree. */
export function inWorktree(worktree: string, file: string): string | undefined {
  return beneath(worktree, resolve(file)) ?? beneath(worktree, realPath(file))
}

/** The view that a call from the current directory would have. A survey also looks where the call would not. */
export async function look(options: WorldOptions, depth: "view" | "survey"): Promise<Sight> {
  const directory = realPath(process.cwd())
  const worktree = findWorktree(directory)
  const paths = (options.path ?? []).map((file) => {
    const path = inWorktree(worktree, file)
    if (!path) throw new Error(`--path ${file} is not a file in this worktree. Give a path inside ${worktree}.`)
    return path
  })
  const { agent = "build", model = "", window = 0, shared = false, branch } = options
  const hostLoaded = await hostFiles(directory, worktree, process.env)
  const world = { paths: new Set(paths), agent, model, window, shared, branch, hostLoaded }
  return { worktree, world, view: await openCatalog({ worktree })[depth](world) }
}

export function describeWorld({ world, view }: Sight): Record<string, unknown> {
  const { agent, model, shared, paths } = world
  return {
    agent,
    model: model || null,
    branch: view.branch,
    paths: [...paths],
    audience: view.settings.audience,
    shared,
  }
}

export function showWorld(sight: Sight): string {
  const bindings = Object.entries(describeWorld(sight)).map(([name, value]) => {
    if (typeof value === "boolean") return value ? name : `not ${name}`
    return `${name} ${[value ?? []].flat().join(" ") || "(none)"}`
  })
  return cell(`World: ${bindings.join(", ")}`)
}
