import { crc32 } from "node:zlib"
import * as z from "zod"
import type { ProviderApi } from "../types.ts"
import { fromParts, type MessagePiece, texts, toolInput } from "./shared.ts"

const Block = z.union([
  z
    .object({ toolUse: z.object({ toolUseId: z.string(), name: z.string(), input: toolInput }) })
    .transform(({ toolUse: { toolUseId, name, input } }): MessagePiece => ({ call: { id: toolUseId, name, input } })),
  z.object({ toolResult: z.object({ toolUseId: z.string(), content: texts }) }).transform(
    ({ toolResult }): MessagePiece => ({
      result: { answers: toolResult.toolUseId, text: toolResult.content.join("\n") },
    }),
  ),
  z.object({ text: z.string().optional() }),
])

const Body = z.object({
  system: texts,
  messages: z.array(z.object({ role: z.enum(["user", "assistant"]), content: z.array(Block) })),
  toolConfig: z
    .object({ tools: z.array(z.object({ toolSpec: z.object({ name: z.string() }).optional() })) })
    .optional(),
})

const PATH = /\/model\/(.+)\/converse-stream$/
const STRING_HEADER = 7

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4)
  bytes.writeUInt32BE(value)
  return bytes
}

const withChecksum = (...parts: Buffer[]): Buffer => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))])

/** One message of AWS's binary event stream: two lengths, a checksum, headers, payload and another checksum. */
function frame(event: string, value: object): Buffer {
  const fields = { ":event-type": event, ":content-type": "application/json", ":message-type": "event" }
  const headers = Buffer.concat(
    Object.entries(fields).map(([name, text]) =>
      Buffer.from([name.length, ...Buffer.from(name), STRING_HEADER, 0, text.length, ...Buffer.from(text)]),
    ),
  )
  const payload = Buffer.from(JSON.stringify(value))
  const prelude = withChecksum(uint32(16 + headers.length + payload.length), uint32(headers.length))
  return withChecksum(prelude, headers, payload)
}

export const bedrock: ProviderApi = {
  name: "bedrock",
  path: PATH,
  contentType: "application/vnd.amazon.eventstream",

  read(json, path) {
    const body = Body.parse(json)
    return {
      model: decodeURIComponent(PATH.exec(path)?.[1] ?? ""),
      system: body.system,
      messages: body.messages.flatMap(({ role, content }) => fromParts(role, content)),
      tools: body.toolConfig?.tools.flatMap((tool) => tool.toolSpec?.name ?? []) ?? [],
    }
  },

  stream({ pieces, calls, usage }) {
    const blocks: { start?: object; deltas: object[] }[] = calls.map(({ id, name, input }) => ({
      start: { toolUse: { toolUseId: id, name } },
      deltas: [{ toolUse: { input: JSON.stringify(input) } }],
    }))
    if (pieces.length > 0) blocks.unshift({ deltas: pieces.map((text) => ({ text })) })
    const counts = {
      inputTokens: usage.input,
      outputTokens: usage.output,
      totalTokens: usage.input + usage.output + usage.cacheRead + usage.cacheWrite,
      cacheReadInputTokens: usage.cacheRead,
      cacheWriteInputTokens: usage.cacheWrite,
    }
    return [
      frame("messageStart", { role: "assistant" }),
      ...blocks.flatMap(({ start, deltas }, contentBlockIndex) => [
        ...(start ? [frame("contentBlockStart", { contentBlockIndex, start })] : []),
        ...deltas.map((delta) => frame("contentBlockDelta", { contentBlockIndex, delta })),
        frame("contentBlockStop", { contentBlockIndex }),
      ]),
      frame("messageStop", { stopReason: calls.length > 0 ? "tool_use" : "end_turn" }),
      frame("metadata", { usage: counts }),
    ]
  },
}
