import { blocksOf, SHORTEST_SAMPLE } from "../records/format.ts"
import type { Dispatch } from "./calls.ts"
import type { Content, SentRequest } from "./wire/requests.ts"

/** A short stretch of a turn that a call leaves out. Finding it in the request more often than `most` is a leak. */
interface Sample {
  text: string
  /** How often the turns that do go hold the same words. */
  most: number
  /** It is too particular for any system text to hold by chance, so the system slot is searched as well. */
  anywhere: boolean
}

function readSamples(written: string): Sample[] {
  return [...written.matchAll(/(\d+) ([+-]) ([^\n]+)/g)].map(([, most, reach, text = ""]) => ({
    text,
    most: Number(most),
    anywhere: reach === "+",
  }))
}

/** Gives the index of a sample for each time that a text holds it. */
type SampleFinder = (text: string, isUsers: boolean) => number[]

// Each character is shifted out after ten more, so this hashes the last ten, and one pass finds any number of samples.
const roll = (hash: number, code: number): number => ((hash << 3) + code) & 0x3fffffff
const SIEVE = 65_521

function sampleFinder(samples: readonly Sample[]): SampleFinder {
  const whole = new Map<string, number>()
  const byEnding = new Map<number, [text: string, index: number][]>()
  const sieve = new Uint8Array(SIEVE)
  for (const [index, { text }] of samples.entries()) {
    if (text.length < SHORTEST_SAMPLE) {
      whole.set(text, index)
      continue
    }
    let hash = 0
    for (let at = text.length - SHORTEST_SAMPLE; at < text.length; at++) hash = roll(hash, text.charCodeAt(at))
    sieve[hash % SIEVE] = 1
    byEnding.get(hash)?.push([text, index]) ?? byEnding.set(hash, [[text, index]])
  }
  return (text, isUsers) => {
    const same = isUsers ? whole.get(text.trim()) : undefined
    const found = same === undefined ? [] : [same]
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at))
      if (sieve[hash % SIEVE] === 0) continue
      for (const [sample, index] of byEnding.get(hash) ?? []) if (text.endsWith(sample, at + 1)) found.push(index)
    }
    return found
  }
}

type SamplesFound = { history: number[]; system: number[] }

/** Looks on the wire for the turns that one session's calls were to leave out. */
export class LeakSearch {
  #key = ""
  #samples: Sample[] = []
  #search = { texts: "", find: sampleFinder([]), found: new WeakMap<Content, SamplesFound>() }

  /** Takes up a dispatch's samples. False when they are lost. */
  read({ journal, threads }: Dispatch): boolean {
    const ref = threads?.samples ?? -1
    if (this.#key !== `${journal.id} ${ref}`) {
      this.#key = `${journal.id} ${ref}`
      this.#samples = readSamples(journal.text(ref)?.bytes.toString() ?? "")
      // Within a turn only the counts change, so what has been searched need not be searched again.
      const texts = this.#samples.map(({ text }) => text).join("\n")
      if (this.#search.texts !== texts)
        this.#search = { texts, find: sampleFinder(this.#samples), found: new WeakMap() }
    }
    return this.#samples.length > 0
  }

  /** The place of the first sample that the request holds too often. */
  find({ inherited, elements, format }: SentRequest, { journal, bundle }: Dispatch): string | undefined {
    const [samples, sent] = [this.#samples, journal.bundle(bundle)]
    const blocks = sent ? blocksOf(sent).map(({ block }) => block) : []
    const counts = new Uint32Array(samples.length)
    const isExcess = (sample: number): boolean => ++(counts[sample] as number) > (samples[sample]?.most ?? 0)
    for (const { key, index, content } of [...inherited, ...elements]) {
      if (key !== format.history && key !== format.system) continue
      const { history, system } = this.#search.found.get(content) ?? this.#searchIn(content, blocks)
      if (history.some(isExcess) || system.some((sample) => samples[sample]?.anywhere && isExcess(sample)))
        return index === null ? key : `${key}[${index}]`
    }
    return undefined
  }

  #searchIn(content: Content, blocks: readonly string[]): SamplesFound {
    const found: SamplesFound = { history: [], system: [] }
    for (const { role, text } of content.parts) {
      if (role === "other") continue
      // The ledgers in the blocks speak of the other threads on purpose.
      const rest = content.hits.length > 0 ? blocks.reduce((left, block) => left.replace(block, ""), text) : text
      const hits = this.#search.find(rest, role === "user")
      for (const hit of hits) found[role === "system" ? "system" : "history"].push(hit)
    }
    this.#search.found.set(content, found)
    return found
  }
}
