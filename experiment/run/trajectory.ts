import { relative, resolve } from "node:path"
import { readToolCall } from "../../plugin/hosts/tool-calls.ts"
import { V1_TOOLS } from "../../plugin/hosts/v1/host.ts"
import { V2_TOOLS } from "../../plugin/hosts/v2/host.ts"
import type { Setup } from "./setups.ts"

export interface Action {
  tool: string
  input: Record<string, unknown>
  /** The files that it names, relative to the copy. */
  files: string[]
}

/** One session, as the host itself remembers it. */
export interface Trajectory {
  session: string
  /** What it was delegated with. Empty for the lead. */
  prompt: string
  /** The model's steps that came to an end. */
  steps: number
  actions: Action[]
}

const TOOLS: Record<string, string> = { bash: "shell", task: "delegate", subagent: "delegate", apply_patch: "patch" }

/** One name for a tool on both hosts. */
export const toolName = (name: string): string => TOOLS[name.toLowerCase()] ?? name.toLowerCase()

/** A session and all the sub-agents that it started, itself first. */
export async function trajectories({ server, host }: Setup, lead: string, copy: string): Promise<Trajectory[]> {
  const prompts = new Map([[lead, ""]])
  const all: Trajectory[] = []
  for (const [session, prompt] of prompts) {
    const history = await server.history(session)
    const actions = history
      .flatMap(({ calls }) => calls)
      .map(({ name, input, child }): Action => {
        const call = readToolCall(host.line === "v1" ? V1_TOOLS : V2_TOOLS, name, input)
        if (child && !prompts.has(child)) prompts.set(child, call.delegation?.prompt ?? "")
        const files = call.named.map((file) => relative(copy, resolve(copy, file)).replaceAll("\\", "/"))
        return { tool: toolName(name), input: call.input, files }
      })
    all.push({ session, prompt, steps: history.filter(({ isComplete }) => isComplete).length, actions })
  }
  return all
}
