import type { Echo } from "../records/types.ts"
import { quotedDigests } from "./block.ts"
import type { Message, Utterance } from "./host.ts"

/**
 * Tells the copies of a block that the conversation itself produced from those that a plugin put there. Only what the
 * host has stored counts, and of a prompt only what it held before later plugins saw it.
 */
export class Echoes {
  readonly #byMessage = new Map<string, Echo[]>()
  readonly #typed = new Map<string, string[]>()

  /** Returns the prompt's own echoes, for the title call, which can leave before the history is next seen. */
  typed(message: string, prompt: string): Echo[] {
    const digests = quotedDigests(prompt)
    this.#typed.set(message, digests)
    return digests.map((digest) => ({ digest, role: "user" }))
  }

  async learn(
    message: string,
    utterances: readonly Utterance[],
    stored: () => Promise<readonly Message[]>,
  ): Promise<void> {
    const typed = this.#typed.get(message)
    this.#typed.delete(message)
    const seen = echoesIn(utterances)
    if (seen.length === 0) return
    const kept = typed ? [] : ((await stored()).find(({ id }) => id === message)?.read() ?? [])
    const vouched = typed ?? echoesIn(kept).map(({ digest }) => digest)
    const isVouchedFor = ({ digest }: Echo): boolean => {
      const at = vouched.indexOf(digest)
      return at >= 0 && vouched.splice(at, 1).length > 0
    }
    this.#byMessage.set(message, seen.filter(isVouchedFor))
  }

  in(history: readonly Message[]): Echo[] {
    return this.#byMessage.size === 0 ? [] : history.flatMap(({ id }) => this.#byMessage.get(id) ?? [])
  }
}

function echoesIn(utterances: readonly Utterance[]): Echo[] {
  return utterances.flatMap(({ role, text }) => quotedDigests(text).map((digest) => ({ digest, role })))
}
