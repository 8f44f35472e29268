import { createHash, randomUUID } from "node:crypto"
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { cacheFolder } from "../../workspace/folders.ts"
import { countInWorker } from "../../workspace/tokenizer.ts"

/** Gives each text's o200k count, in order. It never rejects. */
export type TokenCounter = (texts: readonly string[]) => Promise<number[]>

/** Beyond any budget. Such a text is charged a token a byte, which no text exceeds. */
const MAX_COUNTED_LENGTH = 1024 * 1024
const MAX_CACHED_COUNTS = 10_000

/** Counts each distinct text once, and remembers the counts on disk. */
export function openTokenCounter(env: NodeJS.ProcessEnv = process.env): TokenCounter {
  const file = join(cacheFolder(env), "tokens-o200k")
  let counts = new Map<string, number>()

  return async (texts) => {
    const keys = texts.map((text) => createHash("sha256").update(text).digest("base64url").slice(0, 20))
    const uncounted = (): Map<string, string> =>
      new Map(
        texts.flatMap((text, at) =>
          known.has(keys[at] ?? "") || text.length > MAX_COUNTED_LENGTH ? [] : [[keys[at] ?? "", text]],
        ),
      )
    let known = counts
    if (uncounted().size > 0) counts = known = new Map([...counts, ...readCache(file)])
    const fresh = uncounted()
    if (fresh.size > 0) {
      const counted = await countInWorker([...fresh.values()]).catch(() => [])
      for (const [at, key] of [...fresh.keys()].entries()) if (counted[at] !== undefined) known.set(key, counted[at])
      // Another process may have added counts meanwhile. Those in use go last, and the oldest are dropped.
      const inUse = new Set(keys)
      const all = [...new Map([...readCache(file), ...counts, ...known])]
      const kept = [...all.filter(([key]) => !inUse.has(key)), ...all.filter(([key]) => inUse.has(key))]
      counts = new Map(kept.slice(-Math.max(MAX_CACHED_COUNTS, 2 * inUse.size)))
      writeCache(file, counts)
    }
    return texts.map((text, at) => known.get(keys[at] ?? "") ?? Buffer.byteLength(text))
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

function writeCache(file: string, counts: ReadonlyMap<string, number>): void {
  const draft = `${file}.${randomUUID()}`
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    try {
      writeFileSync(draft, [...counts].map(([key, count]) => `${key} ${count}\n`).join(""), { mode: 0o600 })
      renameSync(draft, file)
    } finally {
      rmSync(draft, { force: true })
    }
  } catch {
    // The counts are still in memory.
  }
}
