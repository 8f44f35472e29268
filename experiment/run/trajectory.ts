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
  /** The model's steps that came to an end. */
  steps: number
  actions: Action[]
  /** What was said and called, as text. */
  transcript: string
}

const TOOLS: Record<string, string> = { bash: "shell", task: "delegate", subagent: "delegate", apply_patch: "patch" }

/** One name for a tool on both hosts. */
export const toolName = (name: string): string => TOOLS[name.toLowerCase()] ?? name.toLowerCase()

/** A session and all the sub-agents that it started, itself first. */
export async function trajectories({ server, host }: Setup, lead: string, copy: string): Promise<Trajectory[]> {
  const sessions = new Set([lead])
  const all: Trajectory[] = []
  for (const session of sessions) {
    const history = await server.history(session)
    const actions = history
      .flatMap(({ calls }) => calls)
      .map(({ name, input, child }): Action => {
        const call = readToolCall(host.line === "v1" ? V1_TOOLS : V2_TOOLS, name, input)
        if (child) sessions.add(child)
        const files = call.named.map((file) => relative(copy, resolve(copy, file)).replaceAll("\\", "/"))
        return { tool: toolName(name), input: call.input, files }
      })
    const said = history.map(({ role, text, calls }) => [
      `## ${role}`,
      text,
      ...calls.map(({ name, input }) => `${name} ${JSON.stringify(input)}`),
    ])
    const transcript = [`# ${session}`, ...said.flat()].filter(Boolean).join("\n\n")
    all.push({ session, transcript, steps: history.filter(({ isComplete }) => isComplete).length, actions })
  }
  return all
}
