import type { Host } from "../records/types.ts"

export interface SessionFacts {
  parent: string | undefined
  /** The session that this one was forked from, where the host tells. */
  origin: string | undefined
  shared: boolean
}

/** What the core asks of a host. Each line's adapter answers in its own way. */
export interface HostPort extends Host {
  directory: string
  session(session: string): Promise<SessionFacts>
  /** The conversation as the host stores it, before any plugin edits it for a call. */
  stored(session: string): Promise<readonly Message[]>
  /** Tells the user. Nothing of it reaches the model. */
  notify(message: string, session?: string): Promise<void>
}

/** One message of a conversation. It is read only if it is new, so that a call costs no more as the history grows. */
export interface Message {
  id: string
  read(): Utterance[]
}

export interface Utterance {
  role: "user" | "assistant" | "tool"
  text: string
  /** The arguments, if this is a tool call. */
  call?: Record<string, unknown>
  /** A file that the user attached. */
  file?: string
  /** Written by the host or a plugin, not typed by the user. */
  synthetic?: boolean
}
