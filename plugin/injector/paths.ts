import { existsSync, realpathSync } from "node:fs"
import { relative, resolve } from "node:path"
import { beneath } from "../../workspace/disk.ts"
import type { Utterance } from "../host.ts"

/** A pasted log can name thousands of files; only so many words of one message are looked up. */
const MOST_MENTIONS = 500
const WORD = /[^\s"'`<>|,;=*?{}]{3,300}/g
/** A file that is yet to be made: `src/new.ts` or `notes.md`, but not `Next.js` or `e.g`. */
const NEW_FILE = /(?:[\\/][^\\/]+|^[a-z_][\w.-]+)\.[a-z]\w{0,9}$/

/** The worktree's files that an utterance mentions, reads or edits, relative to the worktree. */
export function touchedBy(said: Utterance, directory: string, worktree: string): string[] {
  const { role, text, call, file, synthetic } = said
  const prose = call ? call.command : role === "user" && !synthetic ? text : undefined
  const named = [...(file ? [file] : []), ...(call?.named ?? []), ...(prose ? mentions(prose, directory) : [])]
  return named.flatMap((name) => {
    const path = resolve(directory, name)
    // The host may reach the worktree through a link, as with /tmp on macOS.
    const real = (): string =>
      existsSync(path) ? realpathSync(path) : resolve(realpathSync(directory), relative(directory, path))
    // The worktree itself, whose path is empty, is no file.
    return beneath(worktree, path) || beneath(worktree, real()) || []
  })
}

function mentions(prose: string, directory: string): string[] {
  const words = [...new Set(prose.match(WORD))].filter((word) => !word.includes("://") && /[./\\]|file\b/.test(word))
  return words.slice(0, MOST_MENTIONS).flatMap((word) => {
    const bare = word.split("](").at(-1) ?? word
    const name = bare.replace(/^[@([]+/, "").replace(/(?:[:#]L?\d[\d:L-]*)?[.:!)\]]*$/, "")
    return name && !name.includes("\0") && (NEW_FILE.test(name) || existsSync(resolve(directory, name))) ? [name] : []
  })
}
