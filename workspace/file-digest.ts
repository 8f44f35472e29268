import { createHash } from "node:crypto"
import { readFileSync, readlinkSync } from "node:fs"
import { statOf } from "./disk.ts"

export const GONE = "gone"
export const DIGEST_LENGTH = 16
/** Reading a larger file would hold up a call, so its size and time stand for its bytes. */
export const LARGEST_HASHED = 16 * 2 ** 20

/** The start of the id that git would give a file. Line ends do not count, since a checkout may change them. */
export function digestOf(path: string): string {
  const stats = statOf(path)
  if (!stats) return GONE
  const bytes = contentOf(path, stats.isSymbolicLink(), stats.isFile() && stats.size <= LARGEST_HASHED)
  const hash = bytes
    ? createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes)
    : createHash("sha1").update(`${stats.size} ${stats.mtimeMs}`)
  return hash.digest("hex").slice(0, DIGEST_LENGTH)
}

function contentOf(path: string, isLink: boolean, isReadable: boolean): Buffer | undefined {
  try {
    const bytes = isLink ? readlinkSync(path, "buffer") : isReadable ? readFileSync(path) : undefined
    const hasCrlf = bytes?.includes("\r\n") && !bytes.includes(0)
    return bytes && hasCrlf ? Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1") : bytes
  } catch {
    // It is not ours to read, or has just gone.
    return undefined
  }
}
