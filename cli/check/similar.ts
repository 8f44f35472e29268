import { crc32 } from "node:zlib"
import type { Rule } from "../../candidates/parse/rule.ts"
import { bareTextOf } from "../../candidates/select/duplicates.ts"
import { type Finding, findingIn } from "./finding.ts"

/** The share of their three-word phrases that two rules must have in common. */
const NEAR = 0.8
const FEWEST_PHRASES = 15
/** Near texts almost surely share one of their lowest hashes, so only such texts are compared, and only so many. */
const LOWEST = 4
const MOST_COMPARED = 8

function phrasesOf(text: string): Uint32Array {
  const words = (text.toLowerCase().match(/\p{sc=Han}|[\p{L}\p{N}]+/gu) ?? []).map((word) => crc32(word))
  const hashes = words
    .slice(2)
    .map((word, at) => (Math.imul(words[at] ?? 0, 31) + Math.imul(words[at + 1] ?? 0, 1021) + word) >>> 0)
  return Uint32Array.from(new Set(hashes)).sort()
}

function likeness(a: Uint32Array, b: Uint32Array): number {
  let shared = 0
  for (let left = 0, right = 0; left < a.length && right < b.length; ) {
    const order = (a[left] ?? 0) - (b[right] ?? 0)
    if (order === 0) shared++
    if (order <= 0) left++
    if (order >= 0) right++
  }
  return shared / (a.length + b.length - shared)
}

/** Rules that nearly repeat an earlier one. Exact copies are no fault: only one of them is sent. */
export function findSimilar(rules: readonly Rule[]): Finding[] {
  const texts = new Set<string>()
  const byHash = new Map<number, { rule: Rule; phrases: Uint32Array }[]>()
  return rules.flatMap((rule) => {
    const text = bareTextOf(rule)
    const phrases = texts.has(text) ? new Uint32Array() : phrasesOf(text)
    texts.add(text)
    if (phrases.length < FEWEST_PHRASES) return []
    const lowest = [...phrases.subarray(0, LOWEST)]
    const near = [...new Set(lowest.flatMap((hash) => byHash.get(hash) ?? []))].find(
      (other) => likeness(phrases, other.phrases) >= NEAR,
    )
    if (near)
      return findingIn(
        rule,
        "warning",
        `It is nearly the same as ${near.rule.name}, and a call that is due both pays for both. Make them equal, so that one is sent, or remove one.`,
      )
    const own = { rule, phrases }
    for (const hash of lowest) byHash.set(hash, [...(byHash.get(hash) ?? []), own].slice(-MOST_COMPARED))
    return []
  })
}
