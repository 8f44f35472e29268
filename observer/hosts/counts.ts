// Both hosts give prices and token counts in these shapes.
import type { Price, Usage } from "../../records/types.ts"

export type HostCounts = { input: number; output: number; reasoning?: number; cache: { read: number; write: number } }

export const usageOf = ({ input, output, reasoning = 0, cache }: HostCounts): Usage => ({
  input,
  output: output + reasoning,
  ...cache,
  ...(reasoning > 0 && { reasoning }),
})

export const priceOf = (cost?: HostCounts): Price | undefined =>
  cost && { input: cost.input, output: cost.output, ...cost.cache }
