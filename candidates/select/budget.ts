import type { Settings } from "../../workspace/settings.ts"

const MOST_BY_DEFAULT = 40_000
const WITHOUT_WINDOW = 8000

/** Tokens for all the blocks of a call. `window` is 0 when it is not known. */
export function budgetFor(
  { budget, budgetFromUser }: Pick<Settings, "budget" | "budgetFromUser">,
  window: number,
): number {
  if (typeof budget !== "number") return window > 0 ? Math.min(MOST_BY_DEFAULT, Math.floor(window / 5)) : WITHOUT_WINDOW
  return budgetFromUser ? budget : Math.min(budget, window > 0 ? Math.floor(window / 3) : MOST_BY_DEFAULT)
}
