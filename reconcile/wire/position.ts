import type { Element } from "./outline.ts"
import type { Content } from "./requests.ts"

const shows = ({ content }: Element<Content>, sign: string): boolean =>
  content.parts.some(({ text }) => text.includes(sign))

/**
 * Whether the element at `at` is, or comes straight after, the message with these signs. Hosts rewrite ids and plugins
 * rewrite results, so the first sign that the request shows at all decides, and without one there is nothing against it.
 */
export function followsSigns(history: readonly Element<Content>[], at: number, signs: readonly string[]): boolean {
  const isAnotherStep = ({ content }: Element<Content>): boolean =>
    content.parts.some(({ role }) => role === "assistant" || role === "tool")
  let start = at
  while (start > 0 && !isAnotherStep(history[start] as Element<Content>)) start--
  const near = history.slice(start, at + 1)
  for (const sign of signs) {
    if (near.some((element) => shows(element, sign))) return true
    if (history.some((element) => shows(element, sign))) return false
  }
  return true
}
