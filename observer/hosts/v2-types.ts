// The few shapes of V2 that the observer uses. Its own type package is about 500 MB; the live tests keep these honest.
import type { HostCounts } from "./counts.ts"

export interface ModelRef {
  providerID: string
  id: string
}

export interface ContentPart {
  type: string
  /** Of a tool call, and of its result. */
  id?: string
  text?: string
  name?: string
  input?: Record<string, unknown>
  result?: { type?: string; value?: unknown }
}

export interface ContextMessage {
  /** A tool's result has none: it belongs to the assistant's message before it. */
  id?: string
  role: "system" | "user" | "assistant" | "tool"
  content: ContentPart[]
  metadata?: object
}

/** `context`, `compaction`, `generate` and `title`. The last has no agent. */
export interface AssemblyEvent {
  sessionID: string
  agent?: string
  model: ModelRef
  system: { type: "text"; text: string }[]
  messages: ContextMessage[]
  tools?: Record<string, unknown>
}

export interface RequestEvent {
  sessionID: string
  agent: string
  model: ModelRef
  kind: "primary" | "title" | "compaction" | "generate"
}

export interface HttpEvent extends RequestEvent {
  request: Request
  response?: Response
}

export interface FrameEvent extends RequestEvent {
  frame: string
}

export interface PromptEvent {
  sessionID: string
  messageID: string
  delivery?: string
  prompt: { text: string; files?: { uri?: string }[] }
}

export interface StoredEntry {
  id: string
  type: string
  text?: string
  /** `data` is base64. */
  files?: { data?: string }[]
  metadata?: { instruction?: unknown }
}

export interface HostEvent {
  type: string
  created: number
  data?: {
    sessionID?: string
    tokens?: HostCounts
    cost?: number
  }
}

export interface SessionHooks {
  prompt?(event: PromptEvent): unknown
  context?(event: AssemblyEvent): unknown
  title?(event: AssemblyEvent): unknown
  compaction?(event: AssemblyEvent): unknown
  generate?(event: AssemblyEvent): unknown
  "model.request"?(event: RequestEvent): unknown
  "http.request"?(event: HttpEvent): unknown
  "http.response"?(event: HttpEvent): unknown
  "experimental.ws.send"?(event: FrameEvent): unknown
  "experimental.ws.receive"?(event: FrameEvent): unknown
  /** These two are not V2's hooks: its adapter feeds them from the event stream and the clean-up. */
  event?(event: HostEvent): unknown
  dispose?(): unknown
}

export interface ListedModel extends ModelRef {
  modelID?: string
  package?: string
  limit?: { input?: number; context?: number }
  /** The first is the usual price, and any others are for long requests. */
  cost?: HostCounts[]
}

export interface ObservedContext {
  model: { list(): Promise<{ data: ListedModel[] }> }
  session: {
    get(input: { sessionID: string }): Promise<{ parentID?: string; fork?: { sessionID: string }; share?: unknown }>
    context(input: { sessionID: string }): Promise<StoredEntry[]>
  }
}
