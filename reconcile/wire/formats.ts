/** `system` is the format's system slot or a system message, `tools` the tool definitions, `tool` a tool's result. */
export type Role = "system" | "tools" | "user" | "assistant" | "tool" | "other"

/** One string of a request, and whose it is. */
export interface Part {
  role: Role
  text: string
}

/** Whether the model reads it as part of the conversation. */
export const isRead = ({ role }: { role: Role }): boolean => role !== "other" && role !== "tools"

export interface Format {
  name: string
  route: RegExp
  /** The top-level key of the system slot, if there is one. */
  system?: string
  history: string
  /** Whether a message in the history can be the system slot. */
  systemMessages?: true
}

const CHAT: Format = { name: "openai-chat", route: /^\/chat\/completions$/, history: "messages", systemMessages: true }

// A route's `model` group, where it has one, is the model's name.
const FORMATS: readonly Format[] = [
  CHAT,
  { name: "cohere", route: /^\/v2\/chat$/, history: "messages", systemMessages: true },
  { name: "ai-sdk", route: /^\/language-model\/(?<model>.*)$/, history: "prompt", systemMessages: true },
  {
    name: "openai-responses",
    route: /^(\/responses(\/compact)?|websocket)$/,
    system: "instructions",
    history: "input",
    systemMessages: true,
  },
  {
    name: "anthropic",
    route: /^\/(messages|models?\/(?<model>.+)(:(streamR|r)awPredict|\/invoke.*))$/,
    system: "system",
    history: "messages",
  },
  {
    name: "google",
    route: /^\/models\/(?<model>.+):(streamG|g)enerateContent$/,
    system: "systemInstruction",
    history: "contents",
  },
  { name: "bedrock", route: /^\/model\/(?<model>.+)\/converse.*$/, system: "system", history: "messages" },
]

export function formatOf(route: string, body: Buffer): { format: Format; model: string | undefined } | undefined {
  const format = FORMATS.find((each) => each.route.test(route))
  const model = format?.route.exec(route)?.groups?.model
  // Vertex and Bedrock pass on any vendor's own body by these routes. Inside a string, the key's quotes would be escaped.
  const isChat = format?.name === "anthropic" && model !== undefined && !body.includes('"anthropic_version":')
  return format && { format: isChat ? CHAT : format, model: model && decodeURIComponent(model) }
}

/** Bedrock serves one model under several regional names, and the host picks among them. */
export function isSameModel(expected: string, sent: string, route: string): boolean {
  const regional = route.startsWith("/model/") && sent.replace(/^(us|us-gov|eu|jp|au|apac|global)\./, "") === expected
  return regional || sent === expected || (route.startsWith("/models/") && `models/${sent}` === expected)
}

/** Gemma has no system slot of its own: the host puts the system text first in the first message. */
export function hasSystemInFirstMessage(format: Format, model: string | undefined): boolean {
  return format.name === "google" && /^gemma-/i.test(model ?? "")
}

const STRUCTURE =
  /^(role|type|status|name|id|\w+_id|toolUseId|toolCallId|toolName|mediaType|\w*[sS]ignature|encrypted_content|data|bytes|\w*url)$/
const ARGUMENTS = /^(input|args|response|json)$/

/** Every string in one element of a body, so that a copy has nowhere to hide. */
export function partsOf(format: Format, key: string, value: unknown): Part[] {
  if (key === "tools" || key === "toolConfig") return [{ role: "tools", text: JSON.stringify(value) }]
  const role = key === format.system ? "system" : key === format.history ? roleOf(value) : "other"
  const parts: Part[] = []
  const pending: [value: unknown, role: Role, field: string, isData: boolean][] = [[value, role, "", false]]
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [inner, role, field, isData] = next
    if (typeof inner === "string") {
      parts.push({ role: !isData && STRUCTURE.test(field) ? "other" : role, text: inner })
    } else if (typeof inner === "object" && inner !== null) {
      const isList = Array.isArray(inner)
      for (const [name, child] of Object.entries(inner).reverse()) {
        const within = isList || isData ? role : roleWithin(role, inner, name)
        pending.push([child, within, isList ? field : name, isData || ARGUMENTS.test(name)])
      }
    }
  }
  return parts
}

function roleOf(message: unknown): Role {
  if (Array.isArray(message)) return "other"
  const { role, type } = (message ?? {}) as { role?: unknown; type?: unknown }
  if (role === "system" || role === "developer") return "system"
  if (role === "tool" || role === "function" || String(type).endsWith("_output")) return "tool"
  return role === "assistant" || role === "model" || (role === undefined && type !== undefined) ? "assistant" : "user"
}

function roleWithin(role: Role, holder: { type?: unknown }, field: string): Role {
  // The model reads only these fields of the system slot.
  if (role === "system") return field === "content" || field === "parts" || field === "text" ? role : "other"
  const isResult = holder.type === "tool_result" || field === "toolResult" || field === "functionResponse"
  return role === "user" && isResult ? "tool" : role
}
