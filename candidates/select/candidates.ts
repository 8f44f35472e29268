// Turns rules, and the texts that a session adds, into the compiler's candidates.
import { labelTokens } from "../../compiler/label.ts"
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
    applies_to: offer.appliesTo,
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

/** How a rule stands among those that compete for the budget. */
export interface Rank {
  /** Higher for a rule whose files were touched later. */
  lately?: number
  isWritten?: boolean
  isHint?: boolean
}

/** From 0 to 1: what is always on comes first, then what was touched later, then the more specific glob, and last what is only offered. */
function precedence({ activation, globs = [""], base }: Rule, lately: number): number {
  if (activation === "on-request") return 0
  if (activation !== "paths" && !base) return 0.99
  const spelledOut = (glob: string): number => glob.replace(/\{.*?\}/g, "x").replace(/[*?]+\/?/g, "").length
  // A rule is as wide as its widest glob.
  const length = base.length + Math.min(1000, ...globs.filter((glob) => !glob.startsWith("!")).map(spelledOut))
  const belowOne = (value: number): number => value / (value + 50)
  return 0.01 + 0.9 * belowOne(lately + belowOne(length))
}

/** From a half to one, and so above the compiler's threshold. The rules of a written file lead, and priority orders the rest. */
export function relevanceOf(rule: Rule, { lately = 0, isWritten }: Rank = {}): number {
  return 0.5 + ((isWritten ? 101 : 0) + (rule.priority ?? DEFAULT_PRIORITY) + precedence(rule, lately)) / 404
}

/** The globs of a rule that is only for some files, as its label shows them. */
export const filesOf = memoByObject((rule: Rule): string | undefined => {
  const hasOtherWays = rule.anyBinding && (rule.agents || rule.models || rule.branches || rule.conditions)
  return hasOtherWays ? undefined : globsFromRoot(rule)?.join(", ")
})

const toOffer = memoByObject((rule: Rule): Offer => {
  return {
    name: rule.name,
    requirement: rule.requirement,
    relevance: relevanceOf(rule),
    role: rule.role ?? (rule.activation === "on-request" ? "support" : "instruction"),
    origin: originOf(rule),
    appliesTo: filesOf(rule),
    // No reference can lead to a layer's file.
    floor: Math.max(floorRank(rule), rule.layer && rule.activation !== "on-request" ? RANKS.summary : 0),
  }
})

function ranked(rule: Rule, rank: Rank): Offer {
  const offer = toOffer(rule)
  if (rank.isHint) return { ...offer, requirement: "DISCRETIONARY", relevance: 0.5 }
  const isLifted = rank.isWritten && rule.requirement === "DISCRETIONARY" && rule.activation !== "on-request"
  return { ...offer, requirement: isLifted ? "PREFERRED" : rule.requirement, relevance: relevanceOf(rule, rank) }
}

/** A text lacks its count only when the tokenizer is broken. No required rule may be refused for a guess, so its guess is low. */
function tokensOf(rule: Rule, { content }: FormText, { tokens }: RuleSet): number {
  return tokens.get(content) ?? Math.ceil(Buffer.byteLength(content) / (isRequired(rule) ? 8 : 4))
}

/** A gated rule is one candidate without content: it is there to be explained, and can leak nothing. */
export function candidatesOf(rule: Rule, gate: Gate | undefined, ruleSet: RuleSet, rank?: Rank): Candidate[] {
  if (gate) return [toCandidate(toOffer(rule), { form: richestForm(rule), content: "" }, 0, gate)]
  const candidates: Candidate[] = []
  const offer = rank ? ranked(rule, rank) : toOffer(rule)
  // A reference would have the model read, on a hint, what the allowance has no room for.
  for (const form of formsOf(rule).slice(0, rank?.isHint ? 1 : undefined)) {
    const tokens = tokensOf(rule, form, ruleSet)
    // A poorer form that saves nothing has no use.
    if (tokens < (candidates.at(-1)?.token_count ?? Number.POSITIVE_INFINITY))
      candidates.push(toCandidate(offer, form, tokens))
  }
  return candidates
}

const costs = memoByObject((ruleSet: RuleSet) =>
  memoByObject((rule: Rule): number => {
    const [richest] = candidatesOf(rule, undefined, ruleSet)
    return richest ? richest.token_count + labelTokens(richest) : 0
  }),
)

/** Of its richest form, with its label. */
export const costOf = (rule: Rule, ruleSet: RuleSet): number => costs(ruleSet)(rule)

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
