import type { Echo } from "../records/types.ts"

/** One stored message, as a hook shows it. It is read only if it is new. */
export interface SeenMessage {
  id: string
  read(): { role: Echo["role"]; text: string }[]
}

/** The digest of each block, whole or cut, that a text quotes. */
export function quotedDigests(text: string): string[] {
  if (!text.includes("[waybill v1 ")) return []
  const open = new Set<string>()
  return [...text.matchAll(/\[waybill v1 (begin|end) ([0-9a-f]{32})\]/g)].flatMap(([, side, digest = ""]) => {
    if (side === "begin") open.add(digest)
    return side === "begin" || !open.delete(digest) ? [digest] : []
  })
}

export function echoesOf(role: Echo["role"], text: string): Echo[] {
  return quotedDigests(text).map((digest) => ({ digest, role }))
}

/**
 * Tells the copies of a block that the conversation itself produced from those that a plugin put there. Only what the
 * host has stored counts, and of a prompt only what it held before later plugins saw it.
 */
export class Echoes {
  readonly #byMessage = new Map<string, Echo[]>()

  onPrompt(id: string, prompt: string): void {
    this.#byMessage.set(id, echoesOf("user", prompt))
  }

  /** `stored` gives the message's text in the host's store, which is asked only about a message that quotes a block. */
  async learn(id: string, said: ReturnType<SeenMessage["read"]>, stored: () => Promise<string>): Promise<void> {
    const seen = said.flatMap(({ role, text }) => echoesOf(role, text))
    const typed = this.#byMessage.get(id)?.map(({ digest }) => digest)
    this.#byMessage.delete(id)
    if (seen.length === 0) return
    const vouched = typed ?? quotedDigests(await stored())
    const isVouchedFor = ({ digest }: Echo): boolean =>
      vouched.includes(digest) && vouched.splice(vouched.indexOf(digest), 1).length > 0
    this.#byMessage.set(id, seen.filter(isVouchedFor))
  }

  /** Those of some messages, or of all that are known. */
  in(ids: () => Iterable<string> = () => this.#byMessage.keys()): Echo[] {
    return this.#byMessage.size === 0 ? [] : [...ids()].flatMap((id) => this.#byMessage.get(id) ?? [])
  }
}
