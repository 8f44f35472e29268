// Shares only the label's wording and price with the compiler, so that a fault in admission cannot fool both.
import { label, labelTokens } from "./label.ts"
import type { Bundle, Candidate, Input, Violation } from "./types.ts"

type ClaimedBundle = Pick<Bundle, "admitted" | "text" | "tokens">

/**
 * Every way in which a bundle, together with what was sent before it, is illegal for this input. It trusts nothing in the
 * bundle and ignores the trace.
 */
export function check(input: Input, bundle: ClaimedBundle): Violation[] {
  const held = new Map<string, Candidate | null>()
  const violations: Violation[] = []
  const report = (kind: Violation["kind"], id: string | null = null): void => void violations.push({ kind, id })

  const sent = new Set(input.request.sent_ids)
  for (const id of [...sent, ...bundle.admitted]) {
    if (held.has(id)) report("repeated_id", id)
    held.set(id, null)
  }
  for (const candidate of input.candidates) {
    const found = held.get(candidate.candidate_id)
    if (found) report("repeated_id", candidate.candidate_id)
    if (found === null) held.set(candidate.candidate_id, candidate)
  }

  const items: Candidate[] = []
  const contents = new Set<string>()
  const groups = new Set<string>()
  for (const [id, item] of held) {
    if (!item) {
      report("unknown_id", id)
      continue
    }
    const eligible = item.scope_eligible && item.freshness_eligible && item.authority_eligible
    if (!eligible || item.form_rank < item.min_rank) report("gated", id)
    if (contents.has(item.content_identity)) report("two_forms", item.content_identity)
    for (const dependency of item.depends_on) if (!held.has(dependency)) report("missing_dependency", dependency)
    if (item.group_required && item.group_id !== null) groups.add(item.group_id)
    contents.add(item.content_identity)
    items.push(item)
  }

  const missing = new Set<string>()
  for (const { candidate_id, content_identity, requirement, group_id, group_required } of input.candidates) {
    const mustHave = requirement === "MANDATORY" || requirement === "REQUIRED"
    if (mustHave && !contents.has(content_identity)) missing.add(content_identity)
    const groupPresent = group_required && group_id !== null && groups.has(group_id)
    if (groupPresent && !held.has(candidate_id)) report("split_group", candidate_id)
  }
  for (const identity of missing) report("missing_content", identity)
  for (const id of input.request.required_ids) if (!held.has(id)) report("missing_required_id", id)

  const rendered = items.filter((item) => !sent.has(item.candidate_id))
  violations.push(...checkText(bundle.text, rendered))
  const cost = (some: Candidate[]): number => some.reduce((sum, item) => sum + item.token_count + labelTokens(item), 0)
  if (cost(rendered) !== bundle.tokens) report("wrong_cost")
  if (!(cost(items) <= input.request.usable_token_budget)) report("over_budget")
  return violations
}

/** Reads the text as a stranger would, from boundary to boundary. It must hold these items and nothing else. */
function checkText(text: string, items: readonly Candidate[]): Violation[] {
  const tag = /^<(item\d{0,9}) /.exec(text)?.[1] ?? "item"
  const boundary = new RegExp(`</?${tag}(?!\\d)`, "gi")
  const nextBoundary = (): number => boundary.exec(text)?.index ?? text.length
  let at = 0
  for (const item of items) {
    const separator = at > 0 ? "\n" : ""
    const opening = nextBoundary()
    const closing = nextBoundary()
    const head = `<${tag} ${label(item)}>\n`.toWellFormed()
    const end = closing + `</${tag}>`.length
    const intact =
      text.slice(at, opening + head.length) === separator + head &&
      closing > opening + head.length &&
      text.slice(opening + head.length, closing - 1) === item.content.toWellFormed() &&
      text.slice(closing - 1, end) === `\n</${tag}>`
    if (!intact) return [{ kind: "wrong_text", id: item.candidate_id }]
    at = end
  }
  return at === text.length ? [] : [{ kind: "wrong_text", id: null }]
}
