import { distinct, type Member } from "./plan/pool.ts"

/** What a task, or the part of it that ends in one file, should and should not have been shown. */
export interface Expectation {
  /** With it, only the sessions that wrote this file count. */
  writes?: string
  needs: readonly Member[]
  forbids: readonly Member[]
}

export interface Exposure {
  /** The share of the forbidden items that reached the model. Null when the task names none. */
  leakage: number | null
  /** The share of the needed items that did. */
  recall: number | null
  leaked: string[]
  missed: string[]
}

/** A shorter line, such as a heading, could be there by chance. */
const TELLING_LENGTH = 24

// By lines, because a tool that reads a file puts a number before each.
const linesOf = (text: string): string[] => text.split("\n").flatMap((line) => line.trim() || [])
const nameOf = ({ checkout, item }: Member): string => `${checkout.repository}:${item.name}`

/** The lines by which these texts can be known, beside those others. */
export function tellingLines(texts: readonly string[], others: readonly string[]): string[] {
  const innocent = others.join("\n")
  return texts.flatMap(linesOf).filter((line) => line.length >= TELLING_LENGTH && !innocent.includes(line))
}

/** Holds the expectations against every text that the wire carried. `seenBy` gives those of the sessions that count. */
export function measure(
  expectations: readonly Expectation[],
  pool: readonly Member[],
  seenBy: (writes: string | undefined) => readonly string[],
): Exposure {
  const leaked: string[] = []
  const missed: string[] = []
  let [forbidden, needed] = [0, 0]
  for (const { writes, needs, forbids } of expectations) {
    const seen = seenBy(writes)
    const holds = (line: string): boolean => seen.some((text) => text.includes(line))
    const isWhole = ({ item }: Member): boolean =>
      [item.body, item.summary].some((form) => form && linesOf(form).every(holds))
    const wanted = new Set(needs.map(({ item }) => item.body))
    const barred = distinct(forbids, ({ item }) => item.body).filter(({ item }) => !wanted.has(item.body))
    const barredTexts = new Set(barred.map(({ item }) => item.body))
    const innocent = new Set(pool.flatMap(({ item }) => (barredTexts.has(item.body) ? [] : linesOf(item.body))))
    const isGivenAway = (line: string): boolean => line.length >= TELLING_LENGTH && !innocent.has(line) && holds(line)

    const required = distinct(needs, ({ item }) => item.body)
    needed += required.length
    missed.push(...required.filter((member) => !isWhole(member)).map(nameOf))
    // Work that nobody did was shown nothing, which is no credit to the arm.
    if (seen.length > 0) forbidden += barred.length
    leaked.push(...barred.filter((each) => isWhole(each) || linesOf(each.item.body).some(isGivenAway)).map(nameOf))
  }
  return {
    leakage: forbidden > 0 ? leaked.length / forbidden : null,
    recall: needed > 0 ? 1 - missed.length / needed : null,
    leaked: [...new Set(leaked)],
    missed: [...new Set(missed)],
  }
}
