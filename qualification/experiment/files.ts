import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { cpSync, readdirSync, readFileSync, readlinkSync } from "node:fs"
import { devNull } from "node:os"
import { join } from "node:path"

/** Git, without the user's hooks, templates and signing, and deaf to a surrounding `GIT_DIR`. */
export function git(cwd: string, ...args: string[]): string {
  const settings = ["-c", "user.name=Waybill", "-c", "user.email=waybill@localhost", "-c", "maintenance.auto=false"]
  const { PATH, SystemRoot } = process.env
  const env = { PATH, SystemRoot, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" }
  return execFileSync("git", [...settings, ...args], { cwd, env, stdio: "pipe", encoding: "utf8", maxBuffer: 2 ** 28 })
}

export function copyTree(from: string, to: string): void {
  cpSync(from, to, { recursive: true, verbatimSymlinks: true })
}

export interface Found {
  /** Relative, with forward slashes. */
  path: string
  isLink: boolean
}

/** Files and links, in order of name. No link is followed. */
export function* filesIn(folder: string, within = ""): Generator<Found> {
  const entries = readdirSync(join(folder, within), { withFileTypes: true })
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.name === ".git" || entry.name === "node_modules") continue
    if (entry.isDirectory()) yield* filesIn(folder, `${within}${entry.name}/`)
    else if (entry.isFile() || entry.isSymbolicLink()) yield { path: within + entry.name, isLink: !entry.isFile() }
  }
}

export const digestOf = (content: string | Buffer): string => createHash("sha256").update(content).digest("hex")

/** Each file's digest, by its path. */
export type Snapshot = ReadonlyMap<string, string>

export function snapshot(folder: string): Snapshot {
  const read = ({ path, isLink }: Found): string | Buffer =>
    isLink ? readlinkSync(join(folder, path)) : readFileSync(join(folder, path))
  return new Map([...filesIn(folder)].map((file) => [file.path, digestOf(read(file))]))
}

export function changedFiles(before: Snapshot, after: Snapshot): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((path) => before.get(path) !== after.get(path)).sort()
}
