import * as z from "zod"
import type { ProviderApi } from "../types.ts"
import { dataEvent, EVENT_STREAM, fromParts, type MessagePiece, texts, toolInput } from "./shared.ts"

// This format pairs a result with its call by the tool's name.
const GooglePart = z.union([
  z
    .object({ functionCall: z.object({ name: z.string(), args: toolInput.default({}) }) })
    .transform(({ functionCall: { name, args } }): MessagePiece => ({ call: { id: name, name, input: args } })),
  z
    .object({ functionResponse: z.object({ name: z.string(), response: toolInput }) })
    .transform(({ functionResponse: { name, response } }): MessagePiece => {
      const text = typeof response.content === "string" ? response.content : JSON.stringify(response)
      return { result: { answers: name, text } }
    }),
  z.object({ text: z.string().optional() }),
])

const Body = z.object({
  systemInstruction: z.object({ parts: texts }).optional(),
  contents: z.array(z.object({ role: z.enum(["user", "model"]), parts: z.array(GooglePart) })),
  tools: z.array(z.object({ functionDeclarations: z.array(z.object({ name: z.string() })).default([]) })).default([]),
})

const PATH = /\/models\/(.+):streamGenerateContent$/

export const google: ProviderApi = {
  name: "google",
  path: PATH,
  contentType: EVENT_STREAM,

  read(json, path) {
    const body = Body.parse(json)
    return {
      model: decodeURIComponent(PATH.exec(path)?.[1] ?? ""),
      system: body.systemInstruction?.parts ?? [],
      messages: body.contents.flatMap(({ role, parts }) => fromParts(role === "model" ? "assistant" : role, parts)),
      tools: body.tools.flatMap((tool) => tool.functionDeclarations.map(({ name }) => name)),
    }
  },

  stream({ pieces, calls, usage }) {
    const parts = calls.map(({ name, input }) => ({ functionCall: { name, args: input } }))
    const usageMetadata = {
      promptTokenCount: usage.input + usage.cacheRead,
      candidatesTokenCount: usage.output,
      cachedContentTokenCount: usage.cacheRead,
    }
    return [
      ...pieces.map((text) => ({ candidates: [{ content: { role: "model", parts: [{ text }] } }] })),
      { candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata },
    ].map(dataEvent)
  },
}
