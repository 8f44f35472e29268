import { readFileSync } from "node:fs"
import type { Item } from "../../candidates/parse/item.ts"

export interface Finding {
  severity: "error" | "warning"
  /** In the worktree. */
  path: string
  line: number
  /** What is wrong, and what to do. */
  message: string
}

/** A finding at the first line of an item's file that `isLine` accepts, else at its top. */
export function findingIn(
  item: Item,
  severity: Finding["severity"],
  message: string,
  isLine?: (line: string) => boolean,
): Finding {
  const lines = isLine ? readFileSync(item.file, "utf8").split("\n") : []
  return {
    severity,
    path: item.included?.path ?? item.name,
    line: Math.max(1, lines.findIndex((line) => isLine?.(line)) + 1),
    message,
  }
}

export const hasKey =
  (key: string) =>
  (line: string): boolean =>
    new RegExp(`^\\W*${key}\\W*:`, "i").test(line)
