import { countTokens } from "gpt-tokenizer"
import type { ProviderRequest } from "../qualification/provider/index.ts"

/** Of a token, against one of plain input. */
export const PRICE = { shared: 0.1, rest: 1.25, output: 5 }

/** In the order in which a provider caches them. */
export function partsOf({ body, system, messages }: ProviderRequest): string[] {
  const said = messages.map(
    ({ role, text, calls = [] }) => `${role}\n${text}${calls.map(({ input }) => JSON.stringify(input))}`,
  )
  return [JSON.stringify(body.tools), system.join("\n"), ...said]
}

/** A prefix of earlier requests, with the parts that have followed it. */
type Prefix = Map<string, { tokens: number; next: Prefix }>

/** A cache that keeps every earlier request. `breaks` counts the requests that do not extend the one just before. */
export function price(requests: readonly ProviderRequest[]): { cost: number; breaks: number; last: number } {
  const total = { cost: 0, breaks: 0, last: 0 }
  const cache: Prefix = new Map()
  let before: string[] = []
  for (const parts of requests.map(partsOf)) {
    let [prefix, shared, all] = [cache, 0, 0]
    for (const part of parts) {
      const known = prefix.get(part)
      const own = known ?? { tokens: countTokens(part), next: new Map() }
      shared += known
        ? own.tokens
        : countTokens(part.slice(0, Math.max(0, ...Array.from(prefix.keys(), (other) => sharedLength(part, other)))))
      all += own.tokens
      prefix.set(part, own)
      prefix = own.next
    }
    total.cost += PRICE.shared * shared + PRICE.rest * (all - shared)
    total.breaks += Number(before.some((part, at) => part !== parts[at]))
    total.last = all
    before = parts
  }
  return total
}

function sharedLength(a: string, b: string): number {
  let at = 0
  while (at < a.length && a[at] === b[at]) at++
  return at
}
