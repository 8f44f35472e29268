import { randomBytes } from "node:crypto"
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"

/** Digits take fewer tokens than letters do, and always the same number. */
const inDigits = (hex: string): string => `${Number.parseInt(hex.slice(0, 12), 16) % 1e9}`.padStart(9, "0")

/**
 * The secret by which a model can tell a worktree's supplements from look-alikes. It is made once. Where it cannot be
 * kept, each process has its own.
 */
export function worktreeTag(worktreeFolder: string): string {
  const [path, fresh] = [join(worktreeFolder, ".tag"), randomBytes(8).toString("hex")]
  try {
    if (!existsSync(path)) publish(worktreeFolder, path, fresh)
    const kept = readFileSync(path, "utf8")
    return inDigits(/^[0-9a-f]{16}$/.test(kept) ? kept : fresh)
  } catch {
    return inDigits(fresh)
  }
}

/** A link appears whole or not at all, so of two hosts that start at once, both read the first one's. */
function publish(folder: string, path: string, tag: string): void {
  const draft = `${path}-${tag.slice(0, 6)}`
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  writeFileSync(draft, tag, { mode: 0o600 })
  try {
    linkSync(draft, path)
  } catch {
    // Another host was first, or the file system has no links.
    if (!existsSync(path)) writeFileSync(path, tag, { mode: 0o600 })
  } finally {
    rmSync(draft)
  }
}
