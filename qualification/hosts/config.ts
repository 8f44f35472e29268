import type { Adapter } from "./types.ts"

export type PluginEntry = string | [spec: string, options: Record<string, unknown>]
/** OpenCode's config in V1's spelling, which both lines read. */
export type Config = Record<string, unknown>

const plain = { limit: { context: 200_000, output: 4000 } }

export const CHAT_PACKAGE = "@ai-sdk/openai-compatible"

const PROVIDERS: Record<string, { npm: string; options?: object; models?: object }> = {
  chat: {
    npm: CHAT_PACKAGE,
    models: { m1: plain, m2: plain, alias: { ...plain, id: "m1-on-the-wire" }, "gpt-5": plain },
  },
  anthropic: { npm: "@ai-sdk/anthropic" },
  responses: { npm: "@ai-sdk/openai" },
  google: { npm: "@ai-sdk/google" },
  bedrock: { npm: "@ai-sdk/amazon-bedrock", options: { region: "us-east-1" } },
}

const isTable = (value: unknown): value is Config => typeof value === "object" && !!value && !Array.isArray(value)

/** Tables merge at every depth. Anything else in `over` replaces what was there. */
export function merge(base: Config, over: Config): Config {
  const merged = { ...base }
  for (const [key, value] of Object.entries(over)) {
    const before = merged[key]
    merged[key] = isTable(before) && isTable(value) ? merge(before, value) : value
  }
  return merged
}

/** Both lines' names for the tools that run programs, reach the network or leave the project. V2's `execute` can fetch. */
export const COMMAND_TOOLS = [
  "bash",
  "shell",
  "execute",
  "webfetch",
  "websearch",
  "experimental_image_generate",
  "opencode_session_move",
  "opencode_worktree_create",
  "opencode_worktree_remove",
]

/** Nothing asks for a person, and what is switched off is not offered to the model. */
export function permissions(commands: boolean): Config {
  const denied = ["question", ...(commands ? [] : [...COMMAND_TOOLS, "external_directory"])]
  return { "*": "allow", ...Object.fromEntries(denied.map((name) => [name, "deny"])) }
}

export function baseConfig(adapter: Adapter, url: string, commands: boolean): Config {
  const providers = Object.entries({ ...PROVIDERS, ...adapter.providers }).map(([id, provider]) => {
    const models = { m1: plain, ...PROVIDERS[id]?.models }
    const options = { baseURL: `${url}/v1`, apiKey: "unused", ...provider.options }
    // Some of these ids are in the host's own catalogue, whose small models would otherwise write V1's titles.
    return [id, { npm: provider.npm, options, models, whitelist: Object.keys(models) }] as const
  })
  return {
    $schema: "https://opencode.ai/config.json",
    model: "chat/m1",
    provider: Object.fromEntries(providers),
    enabled_providers: providers.map(([id]) => id),
    share: "disabled",
    autoupdate: false,
    lsp: false,
    formatter: false,
    snapshot: false,
    permission: permissions(commands),
    ...(!commands && { policies: [{ action: "mcp.use", resource: "*", effect: "deny" }] }),
  }
}
