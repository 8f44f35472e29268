import * as z from "zod"
import { toDotPath } from "zod/v4/core"
import { FULL_RANK } from "./label.ts"
import { estimateTokens } from "./tokens.ts"
import type { Candidate, Input } from "./types.ts"

export const MAX_CANDIDATES = 250_000
/** Keeps every sum of counts an exact integer. */
const MAX_TOKEN_COUNT = 1_000_000_000
const FAULTS_SHOWN = 5

const FORM_NAMES = ["reference", "anchor", "summary", "full"]
const FORM_RANKS = new Map([...FORM_NAMES.map((name, rank) => [name, rank] as const), ["compact", 2]])

const id = z.string().min(1)
const names = z.array(z.string()).nullish()
const flag = z.boolean().optional()
const text = z.string().nullish()
const fraction = z.number().min(0).max(1).optional()
const ignored = z.unknown().optional()

// Unknown fields are errors: a misspelt gate or requirement would otherwise pass as its default.
const candidateSchema = z.strictObject({
  candidate_id: id,
  content_identity: id.nullish(),
  representation_id: id.nullish(),
  content: z.string(),
  token_count: z.int().min(0).max(MAX_TOKEN_COUNT).nullish(),
  token_source: text,
  source_ref: text,
  origin: text,
  applies_to: text,
  requirement: z
    .string()
    .toUpperCase()
    .pipe(z.enum(["MANDATORY", "REQUIRED", "PREFERRED", "DISCRETIONARY"]))
    .optional(),
  relevance: fraction,
  order_role: text,
  form_rank: z.int().optional(),
  min_rank: z.int().optional(),
  scope_eligible: flag,
  scope_reason: text,
  freshness_eligible: flag,
  freshness_reason: text,
  authority_eligible: flag,
  authority_reason: text,
  depends_on: names,
  group_id: text,
  group_required: flag,
  coverage_keys: names,
  source_kind: ignored,
  kind: ignored,
  is_default_form: ignored,
  schema_version: ignored,
})

// The document itself may carry other things, such as its expected result.
const inputSchema = z.object({
  request: z.strictObject({
    usable_token_budget: z.int().min(0),
    required_ids: names,
    sent_ids: names,
    request_id: ignored,
    task_id: ignored,
    policy_version: ignored,
    created_at: ignored,
    active_scope: ignored,
    schema_version: ignored,
  }),
  candidates: z
    .custom((list) => !Array.isArray(list) || list.length <= MAX_CANDIDATES, `more than ${MAX_CANDIDATES} candidates`)
    .pipe(z.array(candidateSchema)),
  policy: z
    .strictObject({
      min_discretionary_relevance: fraction,
      order_roles: z.array(z.string()).optional(),
      when_tight: z.enum(["most_value", "most_relevant"]).optional(),
      mandatory_form: ignored,
      repair: ignored,
      policy_version: ignored,
      schema_version: ignored,
    })
    .nullish(),
})

export class InvalidInput extends Error {}

/** Checks an input document, or its JSON text, and fills in the defaults. An error names the fields at fault. */
export function parseInput(json: unknown): Input {
  const parsed = inputSchema.safeParse(typeof json === "string" ? parseText(json) : json)
  if (!parsed.success) {
    throw invalid(parsed.error.issues.map((issue) => `${toDotPath(issue.path) || "input"}: ${issue.message}`))
  }
  const { request, policy } = parsed.data
  const candidates = parsed.data.candidates.map(withDefaults)
  const faults = linkFaults(candidates)
  if (faults.length > 0) throw invalid(faults)
  const { usable_token_budget, required_ids, sent_ids } = request
  const { min_discretionary_relevance, order_roles, when_tight } = policy ?? {}
  return {
    request: { usable_token_budget, required_ids: required_ids ?? [], sent_ids: sent_ids ?? undefined },
    candidates,
    policy: { min_discretionary_relevance, order_roles, when_tight },
  }
}

function parseText(json: string): unknown {
  try {
    return JSON.parse(json.replace(/^\uFEFF/, ""))
  } catch (error) {
    throw invalid([`input: not JSON (${(error as Error).message})`])
  }
}

function invalid(faults: readonly string[]): Error {
  const more = faults.length > FAULTS_SHOWN ? [`and ${faults.length - FAULTS_SHOWN} more`] : []
  return new InvalidInput(["Invalid compiler input. Correct:", ...faults.slice(0, FAULTS_SHOWN), ...more].join("\n  "))
}

function withDefaults(given: z.infer<typeof candidateSchema>): Candidate {
  const rank = given.form_rank ?? FORM_RANKS.get(given.representation_id ?? "full") ?? FULL_RANK
  const source = given.token_count == null ? "estimated" : given.token_source
  return {
    candidate_id: given.candidate_id,
    content_identity: given.content_identity ?? given.candidate_id,
    representation_id: given.representation_id ?? FORM_NAMES[rank] ?? "full",
    content: given.content,
    token_count: given.token_count ?? estimateTokens(given.content),
    token_source: source === "estimated" || source === "reported" ? source : "declared",
    source_ref: given.source_ref || (given.content_identity ?? given.candidate_id),
    origin: given.origin || null,
    applies_to: given.applies_to || null,
    requirement: given.requirement ?? "PREFERRED",
    relevance: given.relevance ?? 0.5,
    order_role: given.order_role ?? "instruction",
    form_rank: rank,
    min_rank: given.min_rank ?? 0,
    scope_eligible: given.scope_eligible ?? true,
    scope_reason: given.scope_reason ?? "",
    freshness_eligible: given.freshness_eligible ?? true,
    freshness_reason: given.freshness_reason ?? "",
    authority_eligible: given.authority_eligible ?? true,
    authority_reason: given.authority_reason ?? "",
    depends_on: given.depends_on ?? [],
    group_id: given.group_id || null,
    group_required: given.group_required ?? Boolean(given.group_id),
    coverage_keys: given.coverage_keys ?? [],
  }
}

function linkFaults(candidates: readonly Candidate[]): string[] {
  const faults: string[] = []
  const places = new Map<string, number>()
  for (const [at, { candidate_id }] of candidates.entries()) {
    const first = places.get(candidate_id)
    if (first === undefined) places.set(candidate_id, at)
    else faults.push(`candidates[${at}].candidate_id: "${candidate_id}" is repeated from candidates[${first}]`)
  }
  for (const [at, { depends_on }] of candidates.entries()) {
    for (const [index, id] of depends_on.entries()) {
      if (!places.has(id)) faults.push(`candidates[${at}].depends_on[${index}]: no candidate has the id "${id}"`)
    }
  }
  return faults
}
