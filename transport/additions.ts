import type { FormName } from "../candidates/parse/item.ts"
import { RANKS, toCandidate } from "../candidates/select/forms.ts"
import type { Addition, Catalog, View, World } from "../candidates/types.ts"
import { estimateTokens } from "../compiler/tokens.ts"
import type { Candidate } from "../compiler/types.ts"

/** All that a call may be sent: its items, what contracts say to it, and what its session adds. */
export function withAdditions(items: View, catalog: Catalog, world: World, ...own: (readonly Addition[])[]): View {
  return [catalog.contractTexts(world), ...own].reduce(extend, items)
}

const extensions = new WeakMap<View, WeakMap<readonly Addition[], View>>()

/** The same view and the same list give the same view again, so that its block is compiled once. */
export function extend(view: View, additions: readonly Addition[]): View {
  if (additions.length === 0) return view
  const made = extensions.get(view) ?? new WeakMap()
  const extended = made.get(additions) ?? {
    ...view,
    candidates: [...view.candidates, ...additions.flatMap(toCandidates)],
    additions: [...(view.additions ?? []), ...additions.map(({ name }) => name)],
  }
  extensions.set(view, made.set(additions, extended))
  return extended
}

// Each text is new, and loading the tokenizer for it would hold up the call. The estimate errs on the high side.
function toCandidates({ text, summary, ...offer }: Addition): Candidate[] {
  const form = (form: FormName, content: string): Candidate =>
    toCandidate({ ...offer, floor: RANKS.summary }, { form, content }, estimateTokens(content))
  return [form("full", text), ...(summary ? [form("summary", summary)] : [])]
}
