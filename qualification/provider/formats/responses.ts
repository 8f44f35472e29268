import * as z from "zod"
import type { Answer, ProviderApi, ProviderMessage } from "../types.ts"
import { EVENT_STREAM, namedEvent, splitSystem, texts, toolInputText } from "./shared.ts"

const Item = z.union([
  z
    .object({ type: z.literal("function_call"), call_id: z.string(), name: z.string(), arguments: toolInputText })
    .transform((item): ProviderMessage[] => [
      { role: "assistant", text: "", calls: [{ id: item.call_id, name: item.name, input: item.arguments }] },
    ]),
  z
    .object({ type: z.literal("function_call_output"), call_id: z.string(), output: texts })
    .transform((item): ProviderMessage[] => [{ role: "tool", text: item.output.join("\n"), answers: item.call_id }]),
  z
    .object({ role: z.enum(["system", "developer", "user", "assistant"]), content: texts })
    .transform(({ role, content }): ProviderMessage[] => [
      { role: role === "developer" ? "system" : role, text: content.join("\n") },
    ]),
  z.object({ type: z.literal("reasoning") }).transform((): ProviderMessage[] => []),
])

const Body = z.object({
  model: z.string(),
  instructions: texts,
  input: z.array(Item),
  tools: z.array(z.object({ type: z.string(), name: z.string().optional() })).default([]),
})

/** Each call is an item of its own here, while the other formats keep a reply's calls with its text. */
function gatherCalls(items: ProviderMessage[]): ProviderMessage[] {
  const messages: ProviderMessage[] = []
  for (const item of items) {
    const last = messages.at(-1)
    if (item.calls && last?.role === "assistant") last.calls = [...(last.calls ?? []), ...item.calls]
    else messages.push(item)
  }
  return messages
}

/** The same events go over HTTP and over a WebSocket. */
export function responseEvents({ id, model, pieces, calls, usage }: Answer): { type: string }[] {
  const outputs: { item: object; empty: object; deltas: { type: string }[] }[] = calls.map((call) => {
    const item = { type: "function_call", id: `fc_${call.id}`, call_id: call.id, name: call.name }
    const delta = JSON.stringify(call.input)
    return {
      item: { ...item, arguments: delta, status: "completed" },
      empty: { ...item, arguments: "" },
      deltas: [{ type: "response.function_call_arguments.delta", item_id: item.id, delta }],
    }
  })
  if (pieces.length > 0) {
    const item = { type: "message", id: `msg_${id}`, role: "assistant" }
    outputs.unshift({
      item: {
        ...item,
        status: "completed",
        content: [{ type: "output_text", text: pieces.join(""), annotations: [] }],
      },
      empty: { ...item, content: [] },
      deltas: pieces.map((delta) => ({
        type: "response.output_text.delta",
        item_id: item.id,
        content_index: 0,
        delta,
      })),
    })
  }
  const response = { id, created_at: 1, model }
  const counts = {
    input_tokens: usage.input + usage.cacheRead,
    output_tokens: usage.output,
    input_tokens_details: { cached_tokens: usage.cacheRead },
  }
  const events = [
    { type: "response.created", response },
    ...outputs.flatMap(({ item, empty, deltas }, output_index) => [
      { type: "response.output_item.added", output_index, item: empty },
      ...deltas.map((delta) => ({ ...delta, output_index })),
      { type: "response.output_item.done", output_index, item },
    ]),
    {
      type: "response.completed",
      response: { ...response, status: "completed", output: outputs.map(({ item }) => item), usage: counts },
    },
  ]
  return events
}

export const responses: ProviderApi = {
  name: "responses",
  path: /\/responses$/,
  contentType: EVENT_STREAM,

  read(json) {
    const body = Body.parse(json)
    const { system, messages } = splitSystem(gatherCalls(body.input.flat()))
    const tools = body.tools.map((tool) => tool.name ?? tool.type)
    return { model: body.model, system: [...body.instructions, ...system], messages, tools }
  },

  stream: (answer) => responseEvents(answer).map(namedEvent),
}
