import { relative, resolve } from "node:path"
import { filesOf } from "../../plugin/paths.ts"
import type { Server } from "../hosts/index.ts"

export interface Action {
  tool: string
  input: Record<string, unknown>
  /** The files that it names, relative to the copy. */
  files: string[]
}

/** One session, as the host itself remembers it. */
export interface Trajectory {
  session: string
  prompt: string
  /** The model's steps that came to an end. */
  steps: number
  actions: Action[]
}

interface StoredPart {
  type: string
  tool?: string
  name?: string
  state?: { input?: Record<string, unknown>; metadata?: { sessionId?: string; sessionID?: string } }
}

/** V1 has `parts`, and V2 `content`. */
interface Stored {
  parts?: StoredPart[]
  content?: StoredPart[]
  error?: unknown
}

const TOOLS: Record<string, string> = { bash: "shell", task: "delegate", subagent: "delegate", apply_patch: "patch" }

/** One name for a tool on both hosts. */
export const toolName = (name: string): string => TOOLS[name.toLowerCase()] ?? name.toLowerCase()

/** A session and all the sub-agents that it started, itself first. */
export async function trajectories(server: Server, lead: string, copy: string): Promise<Trajectory[]> {
  const sessions = new Set([lead])
  const all: Trajectory[] = []
  for (const session of sessions) {
    const history = await server.history(session)
    const replies = history.flatMap(({ role, raw }) => (role === "assistant" ? [raw as Stored] : []))
    const calls = replies.flatMap(({ parts, content }) => parts ?? content ?? []).filter(({ type }) => type === "tool")
    const actions = calls.map(({ tool, name, state }): Action => {
      const input = typeof state?.input === "object" ? state.input : {}
      const files = filesOf(input).map((file) => relative(copy, resolve(copy, file)).replaceAll("\\", "/"))
      const child = state?.metadata?.sessionId ?? state?.metadata?.sessionID
      if (child) sessions.add(child)
      return { tool: toolName(tool ?? name ?? ""), input, files }
    })
    const ended = replies.filter(({ parts, error }) => parts?.some(({ type }) => type === "step-finish") ?? !error)
    all.push({ session, prompt: history.find(({ role }) => role === "user")?.text ?? "", steps: ended.length, actions })
  }
  return all
}
