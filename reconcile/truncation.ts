import { inputOf } from "../records/format.ts"
import type { Call } from "./calls.ts"
import type { SentRequest } from "./wire/requests.ts"
import type { Size } from "./wire/size.ts"

/** No window is smaller, and a provider that counts less may not be counting at all. */
const SMALLEST_WINDOW = 2048
/** Nearly every word takes a token of its own, whatever the vocabulary. */
const TOKENS_A_WORD = 0.8
/** A router may hand the next call to a server that counts the same text this much lower. */
const LOWEST_RECOUNT = 0.78
/** What a token of prose, code or a tool's definition takes on average, in a large vocabulary. */
const BYTES_A_TOKEN = 4.5
/** The same for text that splits badly, such as data. */
const DENSE_BYTES_A_TOKEN = 3.5

/** A provider's count, and the least that the request holds. `isWindow`: the count is just the size of a window. */
export interface Cut {
  count: number
  least: number
  isWindow: boolean
}

/** Tells, from a provider's own counts, that it read far less than was sent. It takes one session's steps in order. */
export class TruncationCheck {
  /** `lengths` are those of all but the history, and then of each message. */
  #last: { model: string | undefined; lengths: number[]; prompts: number } | undefined
  /** What earlier counts show that the request takes, beyond its words. */
  #beyondWords = 0
  /** The model's output since then, whose reasoning a provider may drop at the next prompt. */
  #output = 0
  #largest = 0
  /** Whether a count has shown that the provider leaves out what its cache served. */
  #omitsCached = false

  /** Nothing, unless the count is far below what the request holds. */
  find({ usage, hook, dispatch }: Call, request: SentRequest): Cut | undefined {
    if (hook?.purpose !== "step" || !usage) return undefined
    const count = inputOf(usage)
    const total = this.#follow(request, dispatch?.fold !== undefined)
    const byWords = TOKENS_A_WORD * total.words
    // A server that cuts to its window reports just that size, which is a power of two.
    const isWindow = [count, count + 1].some((size) => Number.isInteger(Math.log2(size)))
    // Such a count is so unlikely by chance that the best estimate will do. Any other must be below all doubt.
    const known = byWords + this.#beyondWords
    const estimate = this.#largest > 0 ? known : total.bytes / BYTES_A_TOKEN
    const least = Math.max(byWords, isWindow ? estimate : LOWEST_RECOUNT * known)
    // A provider's own web search raises one count and is in no request, so believe only what the new text can explain.
    const credible = Math.min(count, (this.#largest > 0 ? known : 0) + total.gained / DENSE_BYTES_A_TOKEN)
    this.#beyondWords = Math.max(this.#beyondWords, (isWindow ? Math.max(count, least) : credible) - byWords)
    this.#output += usage.output
    // A server that cuts keeps reporting nearly its window. A far lower count, or one that the new text alone explains,
    // leaves out cached tokens.
    const isOnlyNew = this.#largest > 0 && !isWindow && count <= total.gained / DENSE_BYTES_A_TOKEN
    this.#omitsCached ||= count < this.#largest / 2
    this.#largest = Math.max(this.#largest, count)
    const isCounting = count + 1 >= SMALLEST_WINDOW && !isOnlyNew && !this.#omitsCached
    const isAskedFor = request.elements.some(({ key }) => key === "context_management")
    return isCounting && !isAskedFor && count < Math.floor(least)
      ? { count, least: Math.floor(least), isWindow }
      : undefined
  }

  /** Earlier counts say something only of a request that holds all of the one before. */
  #follow(
    { inherited, elements, format, model }: SentRequest,
    isFolded: boolean,
  ): Omit<Size, "all" | "tokens"> & { gained: number } {
    const last = this.#last
    const total = { words: 0, bytes: 0, prompts: 0 }
    const lengths: [number, ...number[]] = [0]
    for (const { key, content } of [...inherited, ...elements]) {
      const { size } = content
      total.words += size.words
      total.bytes += size.bytes
      total.prompts += size.prompts
      if (key === format.history) lengths.push(size.all)
      else lengths[0] += size.all
    }
    // Cache markers move along, and take a few bytes with them.
    const isKept = last?.lengths.every((length, at) => Math.abs(length - (lengths[at] ?? -Infinity)) < 100)
    if (!last || isFolded || last.model !== model || !isKept) this.#beyondWords = this.#largest = this.#output = 0
    else if (total.prompts > last.prompts) {
      this.#beyondWords = Math.max(0, this.#beyondWords - this.#output)
      this.#output = 0
    }
    if (last?.model !== model) this.#omitsCached = false
    this.#last = { model, lengths, prompts: total.prompts }
    const sum = (some: readonly number[] = []): number => some.reduce((a, b) => a + b, 0)
    return { ...total, gained: sum(lengths) - (this.#largest > 0 ? sum(last?.lengths) : 0) }
  }
}
