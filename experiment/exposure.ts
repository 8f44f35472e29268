import { distinct, type Member, nameOf } from "./plan/pool.ts"

/** What a task, or the part of it that ends in one file, should and should not have been shown. */
export interface Expectation {
  /** With it, only the sessions that wrote this file count. */
  writes?: string
  needs: readonly Member[]
  forbids: readonly Member[]
}

/** A shorter line, such as a heading, could be there by chance. */
const TELLING_LENGTH = 24

// Texts are looked for line by line, because a tool that reads a file puts a number before each line.
const linesOf = (text: string): string[] => text.split("\n").flatMap((line) => line.trim() || [])

/** The lines of `texts` that are long enough to be recognised, and that none of the `others` holds. */
export function tellingLines(texts: readonly string[], others: readonly string[]): string[] {
  const innocent = others.join("\n")
  return texts.flatMap(linesOf).filter((line) => line.length >= TELLING_LENGTH && !innocent.includes(line))
}

/** Holds the expectations against every text that the wire carried. `seenBy` gives those of the sessions that count. */
export function measure(
  expectations: readonly Expectation[],
  pool: readonly Member[],
  seenBy: (writes: string | undefined) => readonly string[],
) {
  const leaked: string[] = []
  const missed: string[] = []
  let [forbidden, needed] = [0, 0]
  for (const { writes, needs, forbids } of expectations) {
    const seen = seenBy(writes)
    const holds = (line: string): boolean => seen.some((text) => text.includes(line))
    const isWhole = ({ rule }: Member): boolean =>
      [rule.body, rule.summary].some((form) => form && linesOf(form).every(holds))
    const wanted = new Set(needs.map(({ rule }) => rule.body))
    const barred = distinct(forbids, ({ rule }) => rule.body).filter(({ rule }) => !wanted.has(rule.body))
    const barredTexts = new Set(barred.map(({ rule }) => rule.body))
    const innocent = new Set(pool.flatMap(({ rule }) => (barredTexts.has(rule.body) ? [] : linesOf(rule.body))))
    const isGivenAway = (line: string): boolean => line.length >= TELLING_LENGTH && !innocent.has(line) && holds(line)

    const required = distinct(needs, ({ rule }) => rule.body)
    needed += required.length
    missed.push(...required.filter((member) => !isWhole(member)).map(nameOf))
    // If no session did this part of the work, nothing could leak, and that must not count for the arm.
    if (seen.length > 0) forbidden += barred.length
    leaked.push(...barred.filter((each) => isWhole(each) || linesOf(each.rule.body).some(isGivenAway)).map(nameOf))
  }
  return {
    leakage: forbidden > 0 ? leaked.length / forbidden : null,
    recall: needed > 0 ? 1 - missed.length / needed : null,
    leaked: [...new Set(leaked)],
    missed: [...new Set(missed)],
  }
}
