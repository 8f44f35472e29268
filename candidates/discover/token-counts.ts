import { createHash } from "node:crypto"
import { mkdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import writeAtomically from "write-file-atomic"
import { cacheFolder } from "../../workspace/folders.ts"
import { countInWorker } from "../../workspace/tokenizer.ts"

/** Gives each text's o200k count, in order. It rejects if the tokenizer is needed and cannot be run. */
export type TokenCounter = (texts: readonly string[]) => Promise<number[]>

/** Beyond any budget. Such a text is charged a token a byte, which no text exceeds. */
const MAX_COUNTED_LENGTH = 1024 * 1024
const MAX_CACHED_COUNTS = 10_000

/** Counts each distinct text once, and remembers the counts on disk. */
export function openTokenCounter(env: NodeJS.ProcessEnv = process.env): TokenCounter {
  const file = join(cacheFolder(env), "tokens-o200k")
  let counts = new Map<string, number>()
  let queue: Promise<unknown> = Promise.resolve()

  async function count(texts: readonly string[]): Promise<number[]> {
    const keys = texts.map((text) => createHash("sha256").update(text).digest("base64url").slice(0, 20))
    const wanted = new Map(keys.map((key, at) => [key, texts[at] ?? ""]))
    const uncounted = () => [...wanted].filter(([key, text]) => !counts.has(key) && text.length <= MAX_COUNTED_LENGTH)
    if (uncounted().length > 0) counts = new Map([...counts, ...readCache(file)])
    const fresh = uncounted()
    if (fresh.length > 0) {
      const counted = await countInWorker(fresh.map(([, text]) => text))
      for (const [at, count] of counted.entries()) counts.set(fresh[at]?.[0] ?? "", count)
      // Another process may have added counts meanwhile. Those in use go last, and the oldest are dropped.
      const all = [...new Map([...readCache(file), ...counts])].sort(
        ([a], [b]) => Number(wanted.has(a)) - Number(wanted.has(b)),
      )
      counts = new Map(all.slice(-Math.max(MAX_CACHED_COUNTS, 2 * wanted.size)))
      // If the cache cannot be written, the counts are still in memory.
      await writeCache(file, counts).catch(() => {})
    }
    return texts.map((text, at) => counts.get(keys[at] ?? "") ?? Buffer.byteLength(text))
  }

  // One at a time, so that calls which arrive together share one start of the tokenizer.
  return (texts) => {
    const counted = queue.then(() => count(texts))
    queue = counted.catch(() => {})
    return counted
  }
}

function readCache(file: string): Map<string, number> {
  const counts = new Map<string, number>()
  try {
    for (const [, key = "", count] of readFileSync(file, "latin1").matchAll(/^([\w-]{20}) (\d+)\n/gm)) {
      counts.set(key, Number(count))
    }
  } catch {
    // Without the cache, texts are counted again.
  }
  return counts
}

async function writeCache(file: string, counts: ReadonlyMap<string, number>): Promise<void> {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  const text = [...counts].map(([key, count]) => `${key} ${count}\n`).join("")
  await writeAtomically(file, text, { mode: 0o600, fsync: false })
}
