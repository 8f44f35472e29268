import { resolve } from "node:path"
import { type Command, InvalidArgumentError } from "commander"
import { openCatalog, underContract } from "../../candidates/catalog.ts"
import { contractTexts } from "../../candidates/contracts/briefs.ts"
import { findContract } from "../../candidates/contracts/files.ts"
import type { View, World } from "../../candidates/types.ts"
import { stateFolder } from "../../records/folders.ts"
import { followWorktree } from "../../records/moved.ts"
import { worktreeTag } from "../../records/tag.ts"
import { beneath, isFolder } from "../../workspace/disk.ts"
import { firstFew } from "../../workspace/lists.ts"
import { hostFiles } from "../../workspace/opencode/instructions.ts"
import { UserError } from "../../workspace/problem.ts"
import { findWorktree, pathOnDisk, realPath } from "../../workspace/worktree.ts"
import { cell } from "./show.ts"

export interface WorldOptions {
  path?: string[]
  prompt?: string[]
  tool?: string[]
  agent?: string
  model?: string
  branch?: string
  window?: number
  shared?: boolean
  subAgent?: boolean
  contract?: string
  json?: boolean
}

export interface Preview {
  worktree: string
  world: World
  view: View
  /** The one that the opening names. */
  tag: string
}

/** What the commands take a model's window to be, unless they are told. */
export const USUAL_WINDOW = 200_000

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value]

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text)
  throw new InvalidArgumentError("Give a whole number of tokens, such as 128000.")
}

export function addWorldOptions(command: Command): Command {
  return command
    .option("--path <file>", "a file that the task has touched; may be repeated", repeated)
    .option("--prompt <text>", "a prompt so far, for rules that wait for a keyword; may be repeated", repeated)
    .option("--tool <name>", "a tool that OpenCode has, for rules that ask for one; may be repeated", repeated)
    .option("--agent <name>", "the agent that makes the call (default: build)")
    .option("--model <provider/id>", "the model that is called")
    .option("--branch <name>", "judge `branches` against this name; the files are still those checked out")
    .option(
      "--window <tokens>",
      "the model's context window, which sets the default budget (default: 200000)",
      wholeNumber,
    )
    .option("--shared", "the session is shared")
    .option("--sub-agent", "the call is a sub-agent's, which is not offered the contracts")
    .option("--contract <name>", "the call is a sub-agent's under this contract")
}

/** A file named on the command line, as a path in the worktree. */
export function inWorktree(worktree: string, file: string): string | undefined {
  const [given, real] = [beneath(worktree, resolve(file)), beneath(worktree, pathOnDisk(resolve(file)))]
  return given === undefined || given.toLowerCase() === real?.toLowerCase() ? real : given
}

/** The view that a call from the current directory would have. A survey also looks where the call would not. */
export async function openPreview(options: WorldOptions, depth: "view" | "survey"): Promise<Preview> {
  const directory = realPath(process.cwd())
  const worktree = findWorktree(directory)
  const paths = (options.path ?? []).map((file) => {
    const path = inWorktree(worktree, file)
    if (!path) throw new UserError(`--path ${file} is not a file in this worktree. Give a path inside ${worktree}.`)
    return isFolder(resolve(file)) ? `${path}/` : path
  })
  const start = beneath(worktree, directory)
  if (start) paths.push(`${start}/`)
  const { model = "", window = USUAL_WINDOW, shared = false, branch, subAgent: isChild, contract } = options
  const catalog = openCatalog({ worktree })
  const agent =
    options.agent ??
    (contract === undefined ? "build" : (findContract(catalog.contracts(), contract).agent ?? "general"))
  const hostLoaded = hostFiles(directory, worktree, process.env)
  const unbound = {
    paths: new Set(paths),
    agent,
    model,
    window,
    shared,
    branch,
    hostLoaded,
    isChild,
    prompts: options.prompt,
    tools: options.tool,
  }
  const world = contract === undefined ? unbound : await underContract(catalog, unbound, contract)
  const tag = worktreeTag(followWorktree(stateFolder(), worktree))
  const additions = contractTexts(catalog.contracts(), world)
  return { worktree, world, tag, view: await catalog[depth]({ ...world, additions }) }
}

export function describeWorld({ world, view }: Preview): Record<string, unknown> {
  const { agent, model, shared, paths } = world
  const { branch, settings } = view
  return { agent, model: model || null, branch, paths: [...paths], audience: settings.audience, shared }
}

export function showWorld(preview: Preview): string {
  const bindings = Object.entries(describeWorld(preview)).map(([name, value]) => {
    if (typeof value === "boolean") return value ? name : `not ${name}`
    return `${name} ${firstFew([value ?? []].flat().map(String), 12).join(" ") || "(none)"}`
  })
  return cell(`World: ${bindings.join(", ")}`)
}
