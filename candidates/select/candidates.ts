// Turns rules, and the texts that a session adds, into the compiler's candidates.
import { estimateTokens } from "../../compiler/tokens.ts"
import type { Candidate } from "../../compiler/types.ts"
import { memoByObject } from "../../workspace/memo.ts"
import { DEFAULT_PRIORITY } from "../parse/dialects/waybill.ts"
import { type FormText, floorRank, formsOf, RANKS } from "../parse/forms.ts"
import { describeGate, type Gate } from "../parse/gates.ts"
import { type FormName, isRequired, type Rule } from "../parse/rule.ts"
import { globsFromRoot } from "../parse/scope.ts"
import type { Addition, Listing, Offer, RuleSet } from "../types.ts"

function richestForm(rule: Rule): FormName {
  return rule.activation === "on-request" ? "reference" : "full"
}

export function candidateId(rule: Rule): string {
  return `${rule.name}#${richestForm(rule)}`
}

function originOf({ layer, transfer }: Rule): string | null {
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
function precedence({ activation, globs = [""], base }: Rule): number {
  if (activation === "on-request") return 0
  if (activation !== "paths" && !base) return 0.99
  const spelledOut = (glob: string): number => glob.replace(/\{.*?\}/g, "x").replace(/[*?]+\/?/g, "").length
  // A rule is as wide as its widest glob.
  const length = base.length + Math.min(1000, ...globs.filter((glob) => !glob.startsWith("!")).map(spelledOut))
  return 0.01 + (0.9 * length) / (length + 50)
}

const toOffer = memoByObject((rule: Rule): Offer => {
  return {
    name: rule.name,
    requirement: rule.requirement,
    // Priority orders rules, and their reach settles a tie. Even the lowest stays above the compiler's threshold.
    relevance: (101 + (rule.priority ?? DEFAULT_PRIORITY) + precedence(rule)) / 202,
    role: rule.role ?? (rule.activation === "on-request" ? "support" : "instruction"),
    origin: originOf(rule),
    // No reference can lead to a layer's file.
    floor: Math.max(floorRank(rule), rule.layer && rule.activation !== "on-request" ? RANKS.summary : 0),
  }
})

/** A text lacks its count only when the tokenizer is broken. No required rule may be refused for a guess, so its guess is low. */
function tokensOf(rule: Rule, { content }: FormText, { tokens }: RuleSet): number {
  return tokens.get(content) ?? Math.ceil(Buffer.byteLength(content) / (isRequired(rule) ? 8 : 4))
}

/** A gated rule is one candidate without content: it is there to be explained, and can leak nothing. */
export function candidatesOf(rule: Rule, gate: Gate | undefined, ruleSet: RuleSet): Candidate[] {
  if (gate) return [toCandidate(toOffer(rule), { form: richestForm(rule), content: "" }, 0, gate)]
  const candidates: Candidate[] = []
  for (const form of formsOf(rule)) {
    const tokens = tokensOf(rule, form, ruleSet)
    // A poorer form that saves nothing has no use.
    if (tokens < (candidates.at(-1)?.token_count ?? Number.POSITIVE_INFINITY))
      candidates.push(toCandidate(toOffer(rule), form, tokens))
  }
  return candidates
}

// Each text is new, and loading the tokenizer for it would hold up the call. The estimate errs on the high side.
export function candidatesOfAddition({ text, summary, ...offer }: Addition): Candidate[] {
  const form = (form: FormName, content: string): Candidate =>
    toCandidate({ ...offer, floor: RANKS.summary }, { form, content }, estimateTokens(content))
  return [form("full", text), ...(summary ? [form("summary", summary)] : [])]
}

export function listingOf(rule: Rule, ruleSet: RuleSet): Listing {
  const { name, base, requirement } = rule
  const activation = base && rule.activation === "always" ? "paths" : rule.activation
  const globs = activation === "paths" ? (globsFromRoot(rule) ?? []) : []
  const [richest] = formsOf(rule)
  const tokens = richest ? tokensOf(rule, richest, ruleSet) : null
  const reason = rule.gate ? describeGate(rule.gate) : null
  return { name, dialect: rule.dialect.name, activation, globs, requirement, origin: originOf(rule), tokens, reason }
}
