// The host, or a plugin that prunes the history, can take out a message after a supplement was put there.
import type { Supplement } from "../records/types.ts"
import type { Plan } from "./plan.ts"

/** Those that the messages no longer hold from end to end. One that was only altered is the audit's to report. */
export function findDropped(supplements: readonly Supplement[], sentTexts: () => string[]): Supplement[] {
  const texts = supplements.length > 0 ? sentTexts().filter((text) => text.includes("[waybill ")) : []
  return supplements.filter(({ block }) => {
    const delimiters = [block.slice(0, block.indexOf("\n")), block.slice(block.lastIndexOf("\n") + 1)]
    return !texts.some((text) => delimiters.every((each) => text.includes(each)))
  })
}

/** What the model really has of a plan. The next plan folds, since whoever dropped these might drop them again. */
export function withoutDropped(plan: Plan, dropped: readonly Supplement[]): Plan {
  if (dropped.length === 0) return plan
  const supplements = plan.bundle.supplements?.filter((each) => !dropped.includes(each))
  return { ...plan, bundle: { ...plan.bundle, supplements }, hasDropped: true }
}
