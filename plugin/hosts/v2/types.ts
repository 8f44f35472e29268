import type {
  ContentPart,
  HostEvent,
  ModelRef,
  ObservedContext,
  SessionHooks,
} from "../../../observer/hosts/v2-types.ts"

// What the injector's adapter uses of V2, beyond what the observer does.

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

export interface Hooks extends SessionHooks {
  /** These two are hooks of `tool`, not of `session`. */
  "execute.before"?(event: ToolEvent): unknown
  "execute.after"?(event: ToolEvent): unknown
}

export interface Context extends ObservedContext {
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
  mcp: { list(): Promise<{ data: { name: string; status: { status: string } }[] }> }
  rpc: {
    register(
      definition: object,
      handlers: object,
    ): Promise<{ events: { emit(name: string, data: object): Promise<void> } }>
  }
  tool: {
    list(): Promise<{ id: string }[]>
    hook(name: string, hook: (event: never) => unknown): Promise<unknown>
    transform(edit: (tools: { add(tool: ToolDefinition): void }) => void): Promise<unknown>
  }
  session: ObservedContext["session"] & {
    hook(name: string, hook: (event: never) => unknown): Promise<unknown>
    prompt(input: { sessionID: string; text: string; delivery: string }): Promise<unknown>
  }
}
