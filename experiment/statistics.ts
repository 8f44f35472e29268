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

/** The quantile for a 96% interval. At 95%, Newcombe's interval finds a difference between equal shares up to 7 times in 100. */
const Z = 2.054
export const FEWEST_PAIRS = 6

/** How many pairs passed in both arms, in the first alone, in the second alone, and in neither. */
type Table = readonly [both: number, first: number, second: number, neither: number]

function wilson(passed: number, all: number): [low: number, high: number] {
  const centre = (passed + Z ** 2 / 2) / (all + Z ** 2)
  const margin = (Z * Math.sqrt((passed * (all - passed)) / all + Z ** 2 / 4)) / (all + Z ** 2)
  return [centre - margin, centre + margin]
}

/** Method 10 of Newcombe (1998), "Improved confidence intervals for the difference between binomial proportions based on paired data". */
function newcombe([a, b, c, d]: Table): Difference {
  const pairs = a + b + c + d
  const [first, second] = [(a + b) / pairs, (a + c) / pairs]
  const [[firstLow, firstHigh], [secondLow, secondHigh]] = [wilson(a + b, pairs), wilson(a + c, pairs)]
  const cross = a * d > b * c ? Math.max(0, a * d - b * c - pairs / 2) : a * d - b * c
  const correlation = cross / Math.sqrt((a + b) * (c + d) * (a + c) * (b + d)) || 0
  const margin = (x: number, y: number): number => Math.sqrt(Math.max(0, x ** 2 - 2 * correlation * x * y + y ** 2))
  const mean = (b - c) / pairs
  const [low, high] = [
    mean - margin(first - firstLow, secondHigh - second),
    mean + margin(firstHigh - first, second - secondLow),
  ]
  const finding = pairs < FEWEST_PAIRS ? "undecided" : low > 0 ? "higher" : high < 0 ? "lower" : "undecided"
  return { pairs, mean, low: Math.max(-1, low), high: Math.min(1, high), finding }
}

/** The share of pairs that passed in the first arm, less that in the second. */
export function pairedShares(pairs: readonly (readonly [boolean, boolean])[]): Difference | null {
  const count = (first: boolean, second: boolean): number =>
    pairs.filter(([x, y]) => x === first && y === second).length
  return pairs.length > 0
    ? newcombe([count(true, true), count(true, false), count(false, true), count(false, false)])
    : null
}

/** The baseline's share for which `detectableRise` speaks, and how often such a rise must be found. */
export const [BASE_SHARE, POWER] = [0.2, 0.8]
const TRIALS = 4000

/** The least share to which a check must rise for so many pairs to show it, in steps of 5%. Null if no rise would do. */
export function detectableRise(pairs: number): number | null {
  let state = 1
  const random = (): number => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return state / 2 ** 32
  }
  const isFound = (share: number): boolean =>
    pairedShares(Array.from({ length: pairs }, () => [random() < share, random() < BASE_SHARE] as const))?.finding ===
    "higher"
  const shares = Array.from({ length: 16 }, (_, step) => (25 + 5 * step) / 100)
  return (
    shares.find(
      (share) => Array.from({ length: TRIALS }, () => isFound(share)).filter(Boolean).length >= POWER * TRIALS,
    ) ?? null
  )
}
