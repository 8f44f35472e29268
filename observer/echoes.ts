import { existsSync, readFileSync, statSync } from "node:fs"
import type { Echo, Quote } from "../records/types.ts"

/** One stored message, as a hook shows it. It is read only if it is new. */
export interface SeenMessage {
  id: string
  read(): { role: Quote["role"]; text: string }[]
}

const DELIMITER_START = "[waybill v1 "
const LONGEST_DELIMITER = 51

/** The digest of each block, whole or cut, that a text quotes. */
export function quotedDigests(text: string): string[] {
  if (!text.includes(DELIMITER_START)) return []
  const open = new Set<string>()
  return [...text.matchAll(/\[waybill v1 (begin|end) ([0-9a-f]{12,32})\]/g)].flatMap(([, side, digest = ""]) => {
    if (side === "begin") open.add(digest)
    return side === "begin" || !open.delete(digest) ? [digest] : []
  })
}

export function echoesOf(role: Echo["role"], text: string, message?: string): Echo[] {
  return quotedDigests(text).map((digest) => ({ digest, role, message }))
}

/** The blocks that the host's instruction files hold. A file vouches for them only if all of it follows its heading. */
export function echoesInFiles(system: readonly string[]): Echo[] {
  return system.flatMap((text) =>
    [...text.matchAll(/^Instructions from: (.+)\n/gm)].flatMap(({ 0: heading, 1: path = "", index }) => {
      const rest = text.slice(index + heading.length).trimStart()
      const isFile = rest.includes(DELIMITER_START) && existsSync(path) && statSync(path).isFile()
      const saved = isFile ? readFileSync(path, "utf8").trim() : ""
      return rest.startsWith(saved) ? echoesOf("system", saved) : []
    }),
  )
}

/** A text from its first delimiter to the end of its last. Empty if it has none. */
export function quoteIn(text: string): string {
  const start = text.indexOf(DELIMITER_START)
  return start < 0 ? "" : text.slice(start, text.lastIndexOf(DELIMITER_START) + LONGEST_DELIMITER)
}

/**
 * Tells the copies of a block that the conversation itself produced from those that a plugin put there. Only what the
 * host has stored counts, and of a prompt only what it held before later plugins saw it.
 */
export class Echoes {
  readonly #byMessage = new Map<string, Echo[]>()

  onPrompt(id: string, prompt: string): void {
    this.#byMessage.set(id, echoesOf("user", prompt, id))
  }

  /** `stored` gives the message's text in the host's store, which is asked only about a message that quotes a block. */
  async learn(id: string, said: ReturnType<SeenMessage["read"]>, stored: () => Promise<string>): Promise<void> {
    const seen = said.flatMap(({ role, text }) => echoesOf(role, text, id))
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
