import type { Reply, Script } from "./types.ts"

/**
 * A script that answers by prompt. A step belongs to the longest key that its latest matching user message contains,
 * and takes that key's next reply; after the last comes the default. Each session has its own place in each list.
 * Keys may be added to `replies` while the provider runs.
 */
export function conversations(replies: Record<string, (Reply | string | Script)[]>): Script {
  const taken = new Map<string, number>()
  return (request) => {
    if (request.purpose !== "step") return undefined
    const longestFirst = Object.keys(replies).sort((a, b) => b.length - a.length)
    // Hosts add user messages of their own inside a turn, so the last one need not be the prompt.
    for (const { role, text } of request.messages.toReversed()) {
      const prompt = role === "user" ? longestFirst.find((key) => text.includes(key)) : undefined
      if (prompt === undefined) continue
      const place = `${request.session} ${prompt}`
      const at = taken.get(place) ?? 0
      taken.set(place, at + 1)
      const reply = replies[prompt]?.[at]
      return typeof reply === "function" ? reply(request) : reply
    }
    return undefined
  }
}
