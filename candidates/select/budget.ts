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

/** The least window whose budget could hold so many tokens. Null where the window plays no part. */
export function smallestWindow(
  { budget, budgetFromUser }: Pick<Settings, "budget" | "budgetFromUser">,
  tokens: number,
): number | null {
  return budgetFromUser ? null : tokens * (typeof budget === "number" ? 3 : 5)
}
