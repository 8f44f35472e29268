import type { Journal, RecordOf } from "../../records/types.ts"
import type { ReasonCode } from "../reasons.ts"
import type { Hit } from "./blocks.ts"
import { type Format, formatOf, hasSystemInFirstMessage, type Part, partsOf, type Role } from "./formats.ts"
import { type Element, outline } from "./outline.ts"
import { type Size, sizeOf } from "./size.ts"

/** What one element of a body holds. Calls that repeat the element share this object. */
export interface Content {
  parts: readonly Part[]
  hits: readonly (Hit & { role: Role })[]
  size: Size
  /** The element itself, if it is a string. */
  string: string | undefined
}

/** A request as the provider read it. */
export interface SentRequest {
  format: Format
  route: string
  model: string | undefined
  bytes: number
  elements: readonly Element<Content>[]
  /** The history that the provider already holds, for a request that continues an earlier response. */
  inherited: readonly Element<Content>[]
  /** The digests of the supplements that were proven in earlier frames, whose text has been pruned since. */
  proven: readonly string[]
}

/** Reads the requests of one session, in the order they were sent. */
export class RequestReader {
  readonly #find: (text: string) => Hit[]
  /** The last outline of each chain of bodies, by journal and ref. */
  readonly #outlines = new Map<string, { route: string; elements: Element<Content>[] }>()
  /** What a request takes over if it continues a response, by that response's name. */
  readonly #responses = new Map<string, Pick<SentRequest, "inherited" | "proven">>()

  constructor(find: (text: string) => Hit[]) {
    this.#find = find
  }

  /** The request, or why it cannot be judged. `response` is the provider's name for its answer. */
  read(journal: Journal, { body, route }: RecordOf<"request">, response?: string): SentRequest | ReasonCode {
    const text = journal.text(body)
    if (!text) return "request_lost"
    try {
      const known = formatOf(route, text.bytes)
      if (!known) return "unknown_format"
      const { format } = known
      const base = this.#outlines.get(`${journal.id} ${text.base}`)
      const earlier = base?.route === route ? { elements: base.elements, copies: text.copies } : undefined
      const again = this.#outlines.get(`${journal.id} ${body}`)
      const read = (key: string, value: unknown): Content => this.#content(partsOf(format, key, value), value)
      const elements = again?.route === route ? again.elements : outline(text.bytes, read, earlier)
      this.#outlines.delete(`${journal.id} ${text.base}`)
      this.#outlines.set(`${journal.id} ${body}`, { route, elements })
      return this.#interpret(
        { ...known, route, bytes: text.bytes.length, elements, inherited: [], proven: [] },
        response,
      )
    } catch {
      return "not_json"
    }
  }

  /** Lets later requests continue a response whose request is pruned. Its receipt proved these supplements, and no others. */
  vouch(response: string, proven: readonly string[]): void {
    this.#responses.set(response, { inherited: [], proven })
  }

  #interpret(request: SentRequest, response: string | undefined): SentRequest | ReasonCode {
    const { format, elements } = request
    const firsts = elements.filter(({ index }) => !index)
    const fields = new Map(firsts.map((element) => [element.key, element]))
    if (fields.size < firsts.length) return "repeated_key"
    const first = fields.get(format.history)
    if (!first) return "unknown_format"
    request.model ??= fields.get("model")?.content.string

    if (hasSystemInFirstMessage(format, request.model) && !fields.has(format.system ?? "")) {
      const at = first.content.parts.findIndex(({ role }) => role === "user")
      const parts = first.content.parts.map((part, index): Part => (index === at ? { ...part, role: "system" } : part))
      request.elements = elements.with(elements.indexOf(first), { ...first, content: this.#content(parts) })
    }

    const previousId = fields.get("previous_response_id")?.content.string
    const previous = previousId === undefined ? undefined : this.#responses.get(previousId)
    if (previousId !== undefined && !previous) return "missing_link"
    Object.assign(request, previous)
    if (response) {
      const own = elements.filter(({ key }) => key === format.history)
      this.#responses.set(response, { inherited: [...request.inherited, ...own], proven: request.proven })
    }
    return request
  }

  #content(parts: readonly Part[], value?: unknown): Content {
    const hits = parts.flatMap(({ role, text }) => this.#find(text).map((hit) => ({ ...hit, role })))
    return { parts, hits, size: sizeOf(parts), string: typeof value === "string" ? value : undefined }
  }
}
