import { createHash } from "node:crypto"
import { readFileSync, readlinkSync, type Stats } from "node:fs"
import { statOf } from "./disk.ts"

export const GONE = "gone"
export const DIGEST_LENGTH = 16
/** Reading a larger file would hold up a call, so its size and time stand for its bytes. */
const LARGEST_HASHED = 16 * 2 ** 20

export function digestOf(path: string): string {
  return readWithDigest(path).digest
}

/** The digest is the start of the id that git would give the file. Line ends do not count, since a checkout may change them. */
export function readWithDigest(path: string): { digest: string; bytes?: Buffer } {
  const stats = statOf(path)
  if (!stats) return { digest: GONE }
  const bytes = contentOf(path, stats)
  const hash = bytes
    ? createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes)
    : createHash("sha1").update(`${stats.size} ${stats.mtimeMs}`)
  return { digest: hash.digest("hex").slice(0, DIGEST_LENGTH), bytes }
}

function contentOf(path: string, stats: Stats): Buffer | undefined {
  try {
    if (stats.isSymbolicLink()) return readlinkSync(path, "buffer")
    const bytes = stats.isFile() && stats.size <= LARGEST_HASHED ? readFileSync(path) : undefined
    const hasCrlf = bytes?.includes("\r\n") && !bytes.includes(0)
    return bytes && hasCrlf ? Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1") : bytes
  } catch {
    // It is not ours to read, or has just gone.
    return undefined
  }
}
