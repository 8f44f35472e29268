export interface Difference {
  pairs: number
  mean: number
  /** A 95% interval. */
  low: number
  high: number
  finding: "higher" | "lower" | "undecided"
}

export function mean(values: readonly number[]): number | null {
  return values.length > 0 ? values.reduce((sum, value) => sum + value, 0) / values.length : null
}

/** Student's t at 97.5%. Past the table, the series is right to two decimal places. */
function quantile(freedom: number): number {
  return [Infinity, 12.706, 4.303, 3.182, 2.776, 2.571][freedom] ?? 1.96 + 2.4 / freedom + 3.1 / freedom ** 2
}

/**
 * The mean of paired differences between -1 and 1. A plain t interval has no width when all pairs agree, so one pair
 * is added at each extreme, as Bonett and Price do for proportions. Fewer than six pairs then never decide anything.
 */
export function pairedDifference(differences: readonly number[]): Difference | null {
  const observed = mean(differences)
  if (observed === null) return null
  const padded = [...differences, -1, 1]
  const centre = mean(padded) ?? 0
  const variance = mean(padded.map((value) => (value - centre) ** 2)) ?? 0
  const margin = quantile(differences.length - 1) * Math.sqrt(variance / padded.length)
  const [low, high] = [Math.max(-1, centre - margin), Math.min(1, centre + margin)]
  const finding = low > 0 ? "higher" : high < 0 ? "lower" : "undecided"
  return { pairs: differences.length, mean: observed, low, high, finding }
}
