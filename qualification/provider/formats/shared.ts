import * as z from "zod"
import type { ProviderMessage } from "../types.ts"

/** A string, or a list of parts of which only the texts count. */
export const texts = z
  .union([z.string(), z.array(z.object({ text: z.string().optional() }))])
  .nullish()
  .transform((value) => (typeof value === "string" ? [value] : (value ?? []).flatMap((part) => part.text ?? [])))

export const toolInput = z.record(z.string(), z.unknown())
export const toolInputText = z.string().transform((text) => toolInput.parse(JSON.parse(text)))

export const EVENT_STREAM = "text/event-stream"
export const dataEvent = (value: object): string => `data: ${JSON.stringify(value)}\n\n`
export const namedEvent = (value: { type: string }): string => `event: ${value.type}\n${dataEvent(value)}`

export interface MessagePiece {
  text?: string
  call?: NonNullable<ProviderMessage["calls"]>[number]
  result?: { answers: string; text: string }
}

/** For the formats that carry tool results inside a user message. */
export function fromParts(role: ProviderMessage["role"], parts: MessagePiece[]): ProviderMessage[] {
  const results = parts.flatMap(({ result }): ProviderMessage[] => (result ? [{ role: "tool", ...result }] : []))
  const said = parts.flatMap((part) => part.text ?? [])
  const calls = parts.flatMap((part) => part.call ?? [])
  if (results.length > 0 && said.length === 0) return results
  return [...results, { role, text: said.join("\n"), ...(calls.length > 0 && { calls }) }]
}

/** Parts the system messages that open a conversation from the rest of it. */
export function splitSystem(all: ProviderMessage[]): { system: string[]; messages: ProviderMessage[] } {
  const first = all.findIndex((message) => message.role !== "system")
  const end = first < 0 ? all.length : first
  return { system: all.slice(0, end).map((message) => message.text), messages: all.slice(end) }
}
