import type { Candidate } from "../../compiler/types.ts"
import { once } from "../../workspace/memo.ts"
import type { Problem } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import { host } from "../parse/dialects/index.ts"
import { DEFAULT_PRIORITY } from "../parse/dialects/waybill.ts"
import { describeGate, type Gate } from "../parse/gates.ts"
import { type FormName, type Item, isRequired } from "../parse/item.ts"
import { proseLines } from "../parse/markdown.ts"
import type { Listing, Offer } from "../types.ts"
import { globsFromRoot } from "./path-matches.ts"
import type { TokenCounter } from "./token-cache.ts"

export const RANKS = { reference: 0, summary: 2, full: 3 }

/** More than a block and a label take beside the item's name. At worst each item comes in one of its own. */
const BLOCK_TOKENS = 140

interface FormText {
  form: FormName
  content: string
}

function richestForm(item: Item): FormName {
  return item.activation === "on-request" ? "reference" : "full"
}

export function candidateId(item: Item): string {
  return `${item.name}#${richestForm(item)}`
}

/** The rank of the poorest form that may stand for the item. A group goes whole, so its members have one form. */
export function floorRank(item: Item): number {
  return RANKS[item.group ? "full" : (item.floor ?? (isRequired(item) ? "full" : "reference"))]
}

function reference(item: Item): string {
  const heading = (): string | undefined => proseLines(item.body.slice(0, 2000)).find((line) => /^#+ /.test(line))
  const about = oneLine(item.description ?? heading()?.replace(/^#+/, "") ?? "", 300)
  const when = item.activation === "on-request" ? "when it bears on the task" : "before you go on; it applies here"
  return `Read ${oneLine(item.included?.path ?? item.name, 1000)} ${when}${about ? `: ${about}` : "."}`
}

/** Richest first. */
function formsOf(item: Item): FormText[] {
  if (item.gate) return []
  if (item.activation === "on-request") return [{ form: "reference", content: reference(item) }]
  const forms: FormText[] = [{ form: "full", content: item.body }]
  if (item.summary) forms.push({ form: "summary", content: item.summary })
  // A layer's file lies outside the worktree, where no relative path leads.
  if (!item.layer) forms.push({ form: "reference", content: reference(item) })
  return forms.filter(({ form }) => RANKS[form] >= floorRank(item))
}

function originOf({ layer, transfer }: Item): string | null {
  const names = []
  if (layer) names.push(layer.name === "~" ? "the user's home folder" : `${layer.kind} layer ${layer.name}`)
  if (transfer)
    names.push(
      `transferred from ${transfer.from}, ${transfer.edited ? "edited since" : `sha256 ${transfer.digest.slice(0, 12)}`}`,
    )
  return names.join(", ") || null
}

export function toCandidate(offer: Offer, { form, content }: FormText, tokens: number, gate?: Gate): Candidate {
  const reason = (kind: Gate["kind"]): string => (gate?.kind === kind ? describeGate(gate) : "")
  return {
    candidate_id: `${offer.name}#${form}`,
    content_identity: offer.name,
    representation_id: form,
    content,
    token_count: tokens,
    token_source: "estimated",
    source_ref: offer.name,
    origin: offer.origin ?? null,
    // The compiler refuses over gated required content, which is right only when that content is due.
    requirement: gate && gate.effect !== "blocked" && isRequired(offer) ? "PREFERRED" : offer.requirement,
    relevance: offer.relevance,
    order_role: offer.role,
    form_rank: RANKS[form],
    min_rank: offer.floor ?? 0,
    scope_eligible: gate?.kind !== "scope",
    scope_reason: reason("scope"),
    freshness_eligible: gate?.kind !== "freshness",
    freshness_reason: reason("freshness"),
    authority_eligible: gate?.kind !== "authority",
    authority_reason: reason("authority"),
    depends_on: [],
    group_id: null,
    group_required: false,
    coverage_keys: [],
  }
}

/** From 0 to 1: what is always on comes first, then the more specific glob, and last what is only offered. */
function precedence({ activation, globs = [""], base }: Item): number {
  if (activation === "on-request") return 0
  if (activation !== "paths" && !base) return 0.99
  const spelledOut = (glob: string): number => glob.replace(/\{.*?\}/g, "x").replace(/[*?]+\/?/g, "").length
  // A rule is as wide as its widest glob.
  const length = base.length + Math.min(1000, ...globs.filter((glob) => !glob.startsWith("!")).map(spelledOut))
  return 0.01 + (0.9 * length) / (length + 50)
}

function toOffer(item: Item): Offer {
  return {
    name: item.name,
    requirement: item.requirement,
    // Priority orders items, and their reach settles a tie. Even the lowest stays above the compiler's threshold.
    relevance: (101 + (item.priority ?? DEFAULT_PRIORITY) + precedence(item)) / 202,
    role: item.role ?? (item.activation === "on-request" ? "support" : "instruction"),
    origin: originOf(item),
    // No reference can lead to a layer's file.
    floor: Math.max(floorRank(item), item.layer && item.activation !== "on-request" ? RANKS.summary : 0),
  }
}

/** Each item's candidates. They are made once and shared by all views, so a view costs little more than its arrays. */
export class Forms {
  readonly #count: TokenCounter
  readonly #open = new WeakMap<Item, Candidate[]>()
  readonly #estimated = new WeakSet<Item>()
  /** What was made in an earlier generation may hold estimates, and is made again. */
  generation = 0
  readonly #mayGuess: boolean
  #mustCount = false
  /** The texts that were guessed at, until they are counted ahead of need. */
  readonly #guessed = new Set<string>()
  #countingAhead: Promise<unknown> | undefined
  readonly #gated = new WeakMap<Item, { gate: Gate; candidate: Candidate }>()

  /** With `mayGuess`, the tokenizer is loaded only once a count can decide something. */
  constructor(count: TokenCounter, mayGuess = false) {
    this.#mayGuess = mayGuess
    this.#count = count
  }

  /** Counts out-of-scope items too, so that the tokenizer is waited for once. Gives its trouble, if any. */
  async prepare(items: readonly Item[]): Promise<Problem[]> {
    const isGuessing = this.#mayGuess && !this.#mustCount
    this.#mustCount = false
    if (!isGuessing) await this.#countingAhead
    const fresh = items
      .filter((item) => !this.#open.has(item) || (!isGuessing && this.#estimated.delete(item)))
      .map((item) => ({ item, forms: formsOf(item) }))
    // The host nearly always sends its own files, and an edit to one should not wait for the tokenizer.
    const counted = await this.#count(
      fresh.flatMap(({ item, forms }) => (item.dialect === host ? [] : forms.map(({ content }) => content))),
      isGuessing,
    )
    const counts = counted.values()
    for (const { item, forms } of fresh) {
      const kept: Candidate[] = []
      for (const form of forms) {
        const count = item.dialect === host ? Math.ceil(Buffer.byteLength(form.content) / 4) : counts.next().value
        if (count === undefined) this.#estimated.add(item)
        if (count === undefined && isGuessing) this.#guessed.add(form.content)
        else this.#guessed.delete(form.content)
        // No required item may be refused for a guess, so its guess is on the low side.
        const tokens = count ?? Math.ceil(Buffer.byteLength(form.content) / (isRequired(item) && !isGuessing ? 8 : 4))
        // A poorer form that saves nothing has no use.
        if (tokens < (kept.at(-1)?.token_count ?? Number.POSITIVE_INFINITY))
          kept.push(toCandidate(toOffer(item), form, tokens))
      }
      this.#open.set(item, kept)
    }
    if (isGuessing || !counted.includes(undefined)) return []
    this.generation++
    return [
      {
        path: "gpt-tokenizer",
        severity: "warning",
        message: "It could not be run, so rules' sizes are estimated. If this stays, install Waybill again.",
      },
    ]
  }

  /**
   * Whether these items might not fit, and some were only guessed at. If so, the next `prepare` counts. Once they might
   * fill half the budget, counting begins in the background, so that no later call need wait for it.
   */
  needsCount(due: readonly Item[], budget: number): boolean {
    if (!this.#mayGuess || !due.some((item) => this.#estimated.has(item))) return false
    const most = due.reduce((sum, item) => {
      const [richest] = this.#open.get(item) ?? []
      // No text takes more tokens than it has bytes.
      const own = richest && (this.#estimated.has(item) ? Buffer.byteLength(richest.content) : richest.token_count)
      return richest
        ? sum + (own ?? 0) + Buffer.byteLength(`${richest.source_ref}${richest.origin}`) + BLOCK_TOKENS
        : sum
    }, BLOCK_TOKENS)
    if (most > budget / 2 && this.#guessed.size > 0) {
      this.#countingAhead = Promise.all([this.#countingAhead, this.#count([...this.#guessed])]).then(Boolean)
      this.#guessed.clear()
    }
    if (most <= budget) return false
    this.#mustCount = true
    this.generation++
    return true
  }

  /** A gated item is one candidate without content: it is there to be explained, and can leak nothing. */
  candidates(item: Item, gate: Gate | undefined): readonly Candidate[] {
    if (!gate) return this.#open.get(item) ?? []
    let last = this.#gated.get(item)
    if (!last || (last.gate !== gate && describeGate(last.gate) !== describeGate(gate))) {
      last = { gate, candidate: toCandidate(toOffer(item), { form: richestForm(item), content: "" }, 0, gate) }
      this.#gated.set(item, last)
    }
    return [last.candidate]
  }

  readonly listing = once((item: Item): Listing => {
    const { name, base, requirement } = item
    const activation = base && item.activation === "always" ? "paths" : item.activation
    const globs = activation === "paths" ? (globsFromRoot(item) ?? []) : []
    const tokens = this.#open.get(item)?.[0]?.token_count ?? null
    const reason = item.gate ? describeGate(item.gate) : null
    return { name, dialect: item.dialect.name, activation, globs, requirement, origin: originOf(item), tokens, reason }
  })
}
