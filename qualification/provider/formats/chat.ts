import * as z from "zod"
import type { ProviderApi, ProviderMessage } from "../types.ts"
import { dataEvent, EVENT_STREAM, splitSystem, texts, toolInputText } from "./shared.ts"

const Body = z.object({
  model: z.string(),
  messages: z.array(
    z.object({
      role: z.enum(["system", "developer", "user", "assistant", "tool"]),
      content: texts,
      tool_call_id: z.string().optional(),
      tool_calls: z
        .array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: toolInputText }) }))
        .optional(),
    }),
  ),
  tools: z.array(z.object({ function: z.object({ name: z.string() }) })).default([]),
})

export const chat: ProviderApi = {
  name: "chat",
  path: /\/chat\/completions$/,
  contentType: EVENT_STREAM,

  read(json) {
    const body = Body.parse(json)
    const all = body.messages.map(
      ({ role, content, tool_calls, tool_call_id }): ProviderMessage => ({
        role: role === "developer" ? "system" : role,
        text: content.join("\n"),
        ...(tool_call_id && { answers: tool_call_id }),
        ...(tool_calls && {
          calls: tool_calls.map((call) => ({ id: call.id, name: call.function.name, input: call.function.arguments })),
        }),
      }),
    )
    return { model: body.model, ...splitSystem(all), tools: body.tools.map((tool) => tool.function.name) }
  },

  stream({ id, model, pieces, calls, usage }) {
    const chunk = (choice: object, rest?: object): string =>
      dataEvent({ id, object: "chat.completion.chunk", created: 1, model, choices: [{ index: 0, ...choice }], ...rest })
    const counts = {
      prompt_tokens: usage.input + usage.cacheRead,
      completion_tokens: usage.output,
      prompt_tokens_details: { cached_tokens: usage.cacheRead },
    }
    return [
      ...pieces.map((content) => chunk({ delta: { role: "assistant", content } })),
      ...calls.map(({ id, name, input }, index) => {
        const call = { index, id, type: "function", function: { name, arguments: JSON.stringify(input) } }
        return chunk({ delta: { role: "assistant", tool_calls: [call] } })
      }),
      chunk({ delta: {}, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }, { usage: counts }),
      "data: [DONE]\n\n",
    ]
  },
}
