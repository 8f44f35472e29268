// The few shapes of V2 that Waybill uses. Its own type package is about 500 MB; the live tests keep these honest.

export interface ModelRef {
  providerID: string
  id: string
}

export interface ContentPart {
  type: string
  text?: string
  name?: string
  input?: Record<string, unknown>
  result?: { value?: unknown }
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
  prompt: { text: string; files?: { uri?: string }[] }
}

export interface ToolEvent {
  tool: string
  sessionID: string
  id: string
  input: unknown
  /** After a call that succeeded. */
  result?: { output?: { sessionID?: string; status?: string; output?: string }; content: string | ContentPart[] }
}

interface ToolDefinition {
  name: string
  description: string
  input: object
  options: { codemode: boolean }
  execute(input: unknown, context: { sessionID: string }): Promise<{ content: string }>
}

interface CommandDefinition {
  name: string
  description: string
  execute(input: { sessionID: string; prompt: { text: string }; delivery: string }): Promise<void>
}

export interface StoredMessage {
  id: string
  type: string
  text?: string
  /** `data` is base64. */
  files?: { data?: string }[]
}

export interface HostEvent {
  type: string
  created: number
  data?: {
    sessionID?: string
    tokens?: { input: number; output: number; cache: { read: number; write: number } }
  }
}

export interface Hooks {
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
  /** These two are hooks of `tool`, not of `session`. */
  "execute.before"?(event: ToolEvent): unknown
  "execute.after"?(event: ToolEvent): unknown
  /** These two are not V2's hooks: its adapter feeds them from the event stream and the clean-up. */
  event?(event: HostEvent): unknown
  dispose?(): unknown
}

export interface Context {
  app: { version: string }
  location: { directory: string }
  options: Record<string, unknown>
  command: { transform(edit: (commands: { add(command: CommandDefinition): void }) => void): Promise<unknown> }
  experimental: {
    generate: {
      text(input: { prompt: string; model: ModelRef }, options: { signal: AbortSignal }): Promise<{ text: string }>
    }
  }
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<HostEvent> }
  model: { list(): Promise<{ data: (ModelRef & { modelID?: string; limit?: { context?: number } })[] }> }
  rpc: {
    register(
      definition: object,
      handlers: object,
    ): Promise<{ events: { emit(name: string, data: object): Promise<void> } }>
  }
  tool: {
    hook(name: string, hook: (event: never) => unknown): Promise<unknown>
    transform(edit: (tools: { add(tool: ToolDefinition): void }) => void): Promise<unknown>
  }
  session: {
    hook(name: string, hook: (event: never) => unknown): Promise<unknown>
    get(input: { sessionID: string }): Promise<{ parentID?: string; fork?: { sessionID: string }; share?: unknown }>
    prompt(input: { sessionID: string; text: string; delivery: string }): Promise<unknown>
    context(input: { sessionID: string }): Promise<StoredMessage[]>
  }
}
