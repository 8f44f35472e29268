import * as z from "zod"
import type { ProviderApi } from "../types.ts"
import { EVENT_STREAM, fromParts, type MessagePiece, namedEvent, texts, toolInput } from "./shared.ts"

const Block = z.union([
  z
    .object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: toolInput })
    .transform(({ id, name, input }): MessagePiece => ({ call: { id, name, input } })),
  z
    .object({ type: z.literal("tool_result"), tool_use_id: z.string(), content: texts })
    .transform((block): MessagePiece => ({ result: { answers: block.tool_use_id, text: block.content.join("\n") } })),
  z.object({ text: z.string().optional() }),
])

const Body = z.object({
  model: z.string(),
  system: texts,
  messages: z.array(
    z.object({
      role: z.enum(["user", "assistant", "system"]),
      content: z.union([z.string().transform((text) => [{ text }]), z.array(Block)]),
    }),
  ),
  tools: z.array(z.object({ name: z.string() })).default([]),
})

export const anthropic: ProviderApi = {
  name: "anthropic",
  path: /\/messages$/,
  contentType: EVENT_STREAM,

  read(json) {
    const { model, system, messages, tools } = Body.parse(json)
    return {
      model,
      system,
      messages: messages.flatMap(({ role, content }) => fromParts(role, content)),
      tools: tools.map((tool) => tool.name),
    }
  },

  stream({ id, model, pieces, calls, usage }) {
    const blocks: { start: object; deltas: object[] }[] = calls.map(({ id, name, input }) => ({
      start: { type: "tool_use", id, name, input: {} },
      deltas: [{ type: "input_json_delta", partial_json: JSON.stringify(input) }],
    }))
    if (pieces.length > 0) {
      blocks.unshift({
        start: { type: "text", text: "" },
        deltas: pieces.map((text) => ({ type: "text_delta", text })),
      })
    }
    const counts = {
      input_tokens: usage.input,
      output_tokens: 0,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite,
    }
    return [
      { type: "message_start", message: { id, type: "message", role: "assistant", model, content: [], usage: counts } },
      ...blocks.flatMap(({ start, deltas }, index) => [
        { type: "content_block_start", index, content_block: start },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" },
        usage: { output_tokens: usage.output },
      },
      { type: "message_stop" },
    ].map(namedEvent)
  },
}
