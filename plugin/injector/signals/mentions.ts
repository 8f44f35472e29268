import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { unescape as decode } from "node:querystring"

/** A pasted log can name thousands of files; only so many words of one text are looked up. */
export const MOST_MENTIONS = 500
const WORD = /[^\s"'`“”‘’<>|,;=*?{}]{3,300}/g
const QUOTED = /(?<!\w)["'`“‘]([^\n"'`“”‘’]{1,300})["'`”’]/g
/** A file that is yet to be made: `src/new.ts`, `notes.md` or `a.css`, but not `Next.js` or `e.g`. */
const NEW_FILE = /(?:\/[^/]+|^[a-z_][\w.-]+|^[a-z](?=\.\w\w))\.[a-z]\w{0,9}$/

/** The files and folders that a text seems to name, as absolute paths. */
export function mentions(prose: string, directory: string): string[] {
  const exists = (name: string): boolean => name !== "" && existsSync(resolve(directory, name))
  const words = new Set(prose.match(WORD)?.filter((word) => /[./\\]|file\b/.test(word)))
  const inWords = [...words].slice(0, MOST_MENTIONS).flatMap((word) => {
    // The name may stand in a link or a call, but a folder's name may hold brackets too.
    const readings = [word, word.replace(/^.*(?:\]\(|^[\w.]+\()/, "")].map(toName)
    return readings.find(exists) ?? readings.slice(1).find((name) => NEW_FILE.test(name)) ?? []
  })
  // Only quotes show where a name with spaces ends, or that a plain word is a name.
  const quoted = new Set(Array.from(prose.matchAll(QUOTED), ([, name = ""]) => name).filter((name) => !words.has(name)))
  return [...inWords, ...[...quoted].slice(0, MOST_MENTIONS).filter(exists)].map((name) => resolve(directory, name))
}

/** Empty for a word that names no file. */
function toName(word: string): string {
  const bare = word.replace(/^[@([]+/, "").replace(/(?:[:#]L?\d[\d:L-]*)?[.:!)\]]*$/, "")
  const name = bare.startsWith("file://") ? decode(bare.replace(/^file:\/\/(?:\/(?=\w:))?/, "")) : bare
  return /:\/\/|\0/.test(name) ? "" : name.replaceAll("\\", "/")
}
