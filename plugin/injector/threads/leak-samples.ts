import { SHORTEST_SAMPLE } from "../../../records/format.ts"
import { groupBy } from "../../../workspace/lists.ts"
import type { Message, Utterance } from "../../host.ts"

/** A stretch that is the same whether or not a format escapes it once more. */
const STRETCH = new RegExp(`[^\\s"\\\\\\p{Cc}][^"\\\\\\p{Cc}]{${SHORTEST_SAMPLE - 1},47}`, "gu")
const PARTICULAR = 32

/**
 * A line of the dispatch's `samples` text: how often the turns that go hold the same words, `+` if the system text is
 * searched too or else `-`, and the words. A very short one counts only as a user's whole message.
 */
type Sample = { text: string; most: number; anywhere: boolean }
const toLine = ({ text, most, anywhere }: Sample): string => `${most} ${anywhere ? "+" : "-"} ${text}`
const NONE: Sample[] = []

const keyAt = (text: string, at: number): number =>
  text.charCodeAt(at) ^ (text.charCodeAt(at + 5) << 7) ^ (text.charCodeAt(at + SHORTEST_SAMPLE - 1) << 14)

/** The strings of an utterance, as a provider is sent them. */
export function stringsOf({ text, call, data }: Utterance): string[] {
  const strings: string[] = []
  const pending: unknown[] = [call?.input ?? data ?? text]
  for (const value of pending) {
    if (typeof value === "string") strings.push(value)
    else if (typeof value === "object" && value !== null) for (const inner of Object.values(value)) pending.push(inner)
  }
  return strings
}

/** Takes samples from the start, the middle and the end of an utterance's longest string. */
function samplesOf(said: Utterance): string[] {
  const text = stringsOf(said).reduce((a, b) => (b.length > a.length ? b : a), "")
  const stretches = [0, text.length >> 1, Math.max(0, text.length - 48)].flatMap((at) => {
    STRETCH.lastIndex = at
    const found = STRETCH.exec(text)?.[0] ?? ""
    return found.length >= (at === 0 ? SHORTEST_SAMPLE : PARTICULAR) ? found : []
  })
  if (stretches.length > 0 || said.role !== "user") return stretches
  // Every prompt has a sample, if it has any words at all.
  const line = text.trim().split("\n", 1)[0]?.slice(0, 48).toWellFormed()
  return line ? [line] : []
}

/**
 * Says what a call is to leave out, in a form that the reconciler can look for on the wire. The turns that do go may
 * hold the same words, as when two threads read one file, so each sample comes with how often they do.
 */
export class LeakSamples {
  readonly #samples = new Map<string, Sample>()
  /** The samples that are long enough to be searched for, by a hash of their first characters. */
  readonly #byKey: Map<number, Sample[]>
  readonly #counted = new Set<string>()
  /** The text of the messages that have no id to be known by. */
  #unnamed: string[] = []
  /** The system text and the messages without an id, as last seen, with the samples that they hold. */
  #loose: { text: string; found: Sample[] } = { text: "", found: [] }
  #written: Buffer | undefined

  constructor(absent: readonly Message[]) {
    for (const said of absent.flatMap((message) => message.read())) {
      if (said.synthetic) continue
      const isProse = said.role !== "tool" && !said.call
      for (const text of samplesOf(said))
        this.#samples.set(text, { text, most: 0, anywhere: isProse && text.length >= PARTICULAR })
    }
    const long = [...this.#samples.values()].filter(({ text }) => text.length >= SHORTEST_SAMPLE)
    this.#byKey = groupBy(long, ({ text }) => keyAt(text, 0))
  }

  /** Counts the new messages among those that go. Call it at once, or what a later plugin adds to them is excused. */
  keep(kept: readonly Message[]): void {
    this.#unnamed = []
    for (const message of kept) {
      if (!message.id) this.#unnamed.push(...message.read().flatMap(stringsOf))
      else if (!this.#counted.has(message.id)) this.#count(message)
    }
  }

  /** The dispatch's `samples` text. */
  write(system: readonly string[]): Buffer {
    const text = [...system, ...this.#unnamed].join("\n")
    if (text !== this.#loose.text) {
      this.#allow(this.#loose.found, -1)
      this.#loose = { text, found: this.#find(text, false) }
      this.#allow(this.#loose.found, 1)
    }
    this.#written ??= Buffer.from(Array.from(this.#samples.values(), toLine).join("\n"))
    return this.#written
  }

  #count(message: Message): void {
    this.#counted.add(message.id)
    for (const said of message.read()) {
      // Some providers are sent their own reasoning back in two fields.
      const times = said.role === "assistant" && !said.call ? 2 : 1
      for (const text of stringsOf(said)) this.#allow(this.#find(text, said.role === "user"), times)
    }
  }

  /** The reconciler has a search of its own, so that one mistake cannot both set an allowance and check it. */
  #find(text: string, isUsers: boolean): Sample[] {
    const whole = isUsers ? this.#samples.get(text.trim()) : undefined
    const found = whole && whole.text.length < SHORTEST_SAMPLE ? [whole] : []
    for (let at = 0; at + SHORTEST_SAMPLE <= text.length; at++) {
      for (const sample of this.#byKey.get(keyAt(text, at)) ?? NONE)
        if (text.startsWith(sample.text, at)) found.push(sample)
    }
    return found
  }

  #allow(found: readonly Sample[], times: number): void {
    for (const sample of found) sample.most += times
    if (found.length > 0) this.#written = undefined
  }
}
