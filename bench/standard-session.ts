import { readdirSync, readFileSync } from "node:fs"
import { fileURLToPath } from "node:url"

export interface Step {
  /** The assistant's reply, and the result of the tool that it called, which the next request adds. */
  reply: string
  path: string
  result: string
}

export interface Session {
  system: string
  tools: object[]
  steps: Step[]
}

/** Real source text, from an installed library, starting at a place that the seed picks. */
export function source(seed: number): (bytes: number) => string {
  const folder = fileURLToPath(new URL("../node_modules/effect/src/", import.meta.url))
  const names = readdirSync(folder).filter((name) => name.endsWith(".ts"))
  let next = seed % names.length
  let text = ""
  return (bytes) => {
    while (text.length < bytes) text += readFileSync(folder + names[next++ % names.length], "latin1").slice(0, 6000)
    const taken = text.slice(0, bytes)
    text = text.slice(bytes)
    return taken
  }
}

/** 29 KB of system text, 28 KB of tools, and for each call a 200-byte reply and a 2,150-byte tool result. */
export function standardSession(calls: number, seed: number): Session {
  const take = source(seed)
  return {
    system: `${take(29_000)}\n<env>\n`,
    tools: Array.from({ length: 14 }, (_, at) => ({
      name: `tool${at}`,
      description: take(1900),
      input_schema: { type: "object" },
    })),
    steps: Array.from({ length: calls }, (_, at) => ({
      reply: take(200),
      path: `src/part${at % 20}/index.ts`,
      result: take(2150),
    })),
  }
}

/** The Anthropic body after `taken` steps, with the cache markers moving along the history as the hosts move them. */
export function bodyOf({ tools, steps }: Session, system: readonly string[], taken: number): string {
  const marker = { cache_control: { type: "ephemeral" } }
  const messages = steps.slice(0, taken).flatMap(({ reply, path, result }, at) => {
    const id = `toolu_${at.toString(36).padStart(24, "0")}`
    const last = at === taken - 1 ? marker : {}
    const call = { type: "tool_use", id, name: "read", input: { filePath: path }, ...last }
    return [
      { role: "assistant", content: [{ type: "text", text: reply }, call] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: result, ...last }] },
    ]
  })
  return JSON.stringify({
    model: "m1",
    max_tokens: 4000,
    system: system.map((text) => ({ type: "text", text, ...marker })),
    messages: [{ role: "user", content: [{ type: "text", text: "Review the code." }] }, ...messages],
    tools,
    stream: true,
  })
}
