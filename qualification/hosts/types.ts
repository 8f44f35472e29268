import { type HostRequest, HttpError } from "../../audit/host-server.ts"
import type { StoredMessage } from "../../audit/host-stores.ts"
import type { Host } from "../../records/types.ts"
import type { ScriptedCall } from "../provider/types.ts"

export type Line = Host["line"]

export interface TurnOptions {
  /** As `provider/id`. It stays the session's choice for later turns, as does `agent`. */
  model?: string
  agent?: string
}

export interface SessionOptions extends TurnOptions {
  /** A session with a title makes no title call. */
  title?: string
}

export interface PromptOptions extends TurnOptions {
  /** The absolute paths of text files to attach. */
  files?: string[]
}

export interface Turn {
  /** The turn's last reply. */
  text: string
  error?: string
}

/** Sessions are named by the host's ids. Whatever starts a turn waits for its end. */
export interface Sessions {
  createSession(directory: string, options?: SessionOptions): Promise<string>
  prompt(session: string, text: string, options?: PromptOptions): Promise<Turn>
  /** Runs the slash command `name`. */
  command(session: string, name: string, text?: string): Promise<Turn>
  compact(session: string): Promise<Turn>
  abort(session: string): Promise<void>
  deleteSession(session: string): Promise<void>
  history(session: string): Promise<(StoredMessage & { raw: unknown })[]>
  /** Whatever must precede SIGTERM for plugins to dispose. */
  dispose(): Promise<void>
}

/** A hook that throws fails the request itself. Without an answer, the cause is not the turn's. */
export function failedTurn(error: Error): Turn {
  if (!(error.cause instanceof HttpError)) throw error
  return { text: "", error: error.cause.message }
}

/** Builders of scripted tool calls. Paths may be relative to the session's directory. */
export interface Tools {
  read(path: string): ScriptedCall
  write(path: string, content: string): ScriptedCall
  edit(path: string, before: string, after: string): ScriptedCall
  /** `text` runs from `*** Begin Patch` to `*** End Patch`. Offered to `chat/gpt-5`, in place of write and edit. */
  patch(text: string): ScriptedCall
  shell(command: string): ScriptedCall
  delegate(prompt: string, agent?: string): ScriptedCall
}

/** All that differs between the two lines. */
export interface Adapter {
  env: Record<string, string>
  /** Entries of the `plugin` list that come before everyone else's. */
  plugins: string[]
  /** Providers beyond those that both lines have. */
  providers: Record<string, { npm: string; options?: object }>
  /** Makes a command use a private server, where the line has a shared one. */
  standalone: string[]
  tools: Tools
  sessions(request: HostRequest): Sessions
}
