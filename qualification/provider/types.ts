import type { IncomingHttpHeaders } from "node:http"

export type FormatName = "chat" | "responses" | "anthropic" | "google" | "bedrock"

export interface ScriptedCall {
  name: string
  input: Record<string, unknown>
}

/** A message in no format's terms. Each tool result is a message of its own. */
export interface ProviderMessage {
  /** `system` is for one that stands later in the conversation, outside the system slot. */
  role: "user" | "assistant" | "tool" | "system"
  text: string
  calls?: (ScriptedCall & { id: string })[]
  /** On a tool result, the id of its call. */
  answers?: string
}

/** What a request says, whatever its format. */
export interface Conversation {
  /** The name on the wire. */
  model: string
  system: string[]
  /** For a continuation, the whole chain. */
  messages: ProviderMessage[]
  /** Names of the tools offered. */
  tools: string[]
}

export interface ProviderRequest extends Conversation {
  format: FormatName
  transport: "http" | "websocket"
  path: string
  headers: IncomingHttpHeaders
  /** The body's text, after decompression. */
  raw: string
  body: Record<string, unknown>
  session?: string
  parentSession?: string
  purpose: "title" | "compaction" | "step"
  /** Absent while unanswered, and for good after a drop or a hang. */
  status?: number
  /** Why the provider refused the request of its own accord. */
  rejected?: string
}

export interface ScriptedUsage {
  /** Without the cached tokens. */
  input: number
  output: number
  cacheRead: number
  cacheWrite: number
}

export interface Reply {
  /** With `status`, the error's message. */
  text?: string
  calls?: ScriptedCall[]
  /** Answers with this HTTP error. */
  status?: number
  /** Answers 200, and then streams an error in place of the reply. */
  errorEvent?: boolean
  /** Cuts the connection without an answer. */
  drop?: boolean
  /** Never answers. */
  hang?: boolean
  /** Milliseconds between streamed chunks. The text then comes word by word. */
  chunkDelay?: number
  usage?: Partial<ScriptedUsage>
}

/** A string is a text reply, and undefined asks for the default. If it throws, the request is rejected. */
export type Script = (request: ProviderRequest) => Reply | string | undefined | Promise<Reply | string | undefined>

/** A successful reply with nothing left open. */
export interface Answer {
  id: string
  model: string
  pieces: string[]
  calls: (ScriptedCall & { id: string })[]
  usage: ScriptedUsage
}

export interface ProviderApi {
  name: FormatName
  path: RegExp
  contentType: string
  /** Throws on a body that a strict backend would refuse to parse. */
  read(body: unknown, path: string): Conversation
  stream(answer: Answer): (string | Buffer)[]
}
