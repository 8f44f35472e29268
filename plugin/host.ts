import type { Host, Purpose } from "../records/types.ts"
import type { Ending } from "../transport/anchors.ts"

export interface SessionFacts {
  parent: string | undefined
  /** The session that this one was forked from, where the host tells. */
  origin: string | undefined
  shared: boolean
}

/** What the core asks of a host. Each line's adapter answers in its own way. */
export interface HostPort extends Host {
  directory: string
  /** The same object for all plugins that see the same calls. Under ACP, V1 starts two instances for one folder. */
  instance: object
  session(session: string): Promise<SessionFacts>
  /** True only on the host's own word that it has no such session. */
  lacks(session: string): Promise<boolean>
  /** Every stored message, also those that a compaction has dropped, where the host tells. */
  wholeHistory?(session: string): Promise<readonly Message[]>
  /** The ids of the stored messages, at least since the latest compaction. */
  storedIds(session: string): Promise<string[]>
  /** The names of its tools, and `mcp_NAME` for each MCP server that is connected, as opencode-rules spells them. */
  tools(): Promise<string[]>
  /** Tells the user. Nothing of it reaches the model. */
  notify(message: string, session?: string): Promise<void>
}

/** One message of a conversation. It is read only if it is new, so that a call costs no more as the history grows. */
export interface Message {
  /** Empty for text that the host adds to the history without storing it as a message. */
  id: string
  /** `prompt` begins a turn, and `summary` stands for compacted ones. `reminder` is an instruction of the host's. */
  kind?: "prompt" | "summary" | "reminder"
  read(): Utterance[]
  ending(): Ending | undefined
}

export interface Utterance {
  role: "user" | "assistant" | "tool"
  text: string
  call?: ToolCall
  /** A tool's result, where that is more than `text`. */
  data?: unknown
  /** A file that the user attached. */
  file?: string
  /** Written by the host or a plugin, not typed by the user. */
  synthetic?: boolean
}

/** The call that a history is meant for. */
export interface CallFacts {
  purpose: Purpose
  /** `provider/id`. */
  model: string
  /** In tokens; 0 when it is not known. */
  window: number
  /** What a request may take of that, where the model has such a limit. */
  inputLimit?: number
}

/** A tool call, in no host's terms. */
export interface ToolCall {
  name: string
  input: Record<string, unknown>
  /** `read` changes nothing, `edit` changes only its `writes`, and `move` takes the work out of the worktree. A `script` only calls other tools. */
  kind: "read" | "edit" | "move" | "script" | "other"
  /** The files and folders that its arguments name, those of them that it shows, and those that it says it will change. All as given. */
  named: string[]
  reads: string[]
  writes: string[]
  command?: string
  /** The folder that the command runs in, as given. */
  workdir?: string
  /** It goes on after the call has returned. */
  background: boolean
  delegation?: Delegation
}

/** A tool call that is about to run, or just has. */
export interface ToolUse extends ToolCall {
  session: string
  id: string
  hasFailed?: boolean
}

/** A call of the tool that starts a sub-agent. */
export interface Delegation {
  prompt: string
  agent: string
  /** The sub-agent's session, when it is given more work. */
  resumes: string | undefined
}

/** The result of a delegation. */
export interface DelegationResult {
  session: string
  /** As the parent would read it. */
  text: string
  /** The child's own words within that. Absent while it is still running. */
  report: string | undefined
}

/** What the user, or a delegating agent, wrote in a message. */
export function promptOf(message: Message): string {
  return message
    .read()
    .flatMap(({ role, text, synthetic }) => (role === "user" && !synthetic && text ? text : []))
    .join("\n")
}

/** Model ids may hold slashes of their own. */
export function splitModel(name: string): { providerID: string; id: string } {
  const [providerID = "", ...rest] = name.split("/")
  return { providerID, id: rest.join("/") }
}

export function mcpToolName(server: string): string {
  return `mcp_${server.replace(/[^\w-]/g, "_")}`
}
