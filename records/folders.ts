import { createHash } from "node:crypto"
import { existsSync, readdirSync } from "node:fs"
import { homedir } from "node:os"
import { basename, join } from "node:path"

/** OpenCode uses the XDG folders on macOS and Windows too, so Waybill's lie beside the host's everywhere. */
export function stateFolder(env: NodeJS.ProcessEnv = process.env): string {
  const { XDG_STATE_HOME: given = "", OPENCODE_CLIENT: client } = env
  // Unless the user has set it, the desktop app points this at a folder named for itself, where no command would look.
  const isApps = client === "desktop" && /opencode|desktop/i.test(basename(given))
  return join((!isApps && given) || join(env.HOME || homedir(), ".local", "state"), "waybill")
}

/** Where one worktree's records lie. `worktree` is a real path. */
export function worktreeFolder(state: string, worktree: string): string {
  const key = createHash("sha256").update(worktree).digest("hex").slice(0, 16)
  return join(state, "worktrees", `${fileName(basename(worktree)).slice(0, 40)}-${key}`)
}

export function worktreeFolders(state: string): string[] {
  return namesIn(join(state, "worktrees"))
    .filter((name) => /-[\da-f]{16}$/.test(name))
    .map((name) => join(state, "worktrees", name))
}

export function sessionFolder(worktreeFolder: string, session: string): string {
  return join(worktreeFolder, fileName(session))
}

/** The worktrees' folders that hold records of a session. V2 can move a session from one worktree to another. */
export function foldersOf(state: string, session: string): string[] {
  return worktreeFolders(state).filter((folder) => existsSync(sessionFolder(folder, session)))
}

export function hasJournal(state: string, session: string, writer: string): boolean {
  return foldersOf(state, session).some((folder) =>
    recordFiles(sessionFolder(folder, session)).some((name) => name.startsWith(writer)),
  )
}

/** The files of ours in a session's folder. */
export function recordFiles(folder: string): string[] {
  return namesIn(folder).filter((name) =>
    /^(?:injector|observer|notes|receipts)-[\da-f]+\.(?:jsonl|text|gz|new|closed)$|^status\.json$/.test(name),
  )
}

/** The folder's entries. None if it is gone, is no folder or is another user's. */
export function namesIn(folder: string): string[] {
  return unlessForeign(() => readdirSync(folder)) ?? []
}

/** Undefined if the path is gone or not ours to read. An error that may pass, such as EMFILE, is thrown. */
export function unlessForeign<Value>(read: () => Value): Value | undefined {
  try {
    return read()
  } catch (error) {
    if (/^E(?:NOENT|NOTDIR|ISDIR|LOOP|ACCES|PERM)$/.test((error as NodeJS.ErrnoException).code ?? "")) return undefined
    throw error
  }
}

function fileName(name: string): string {
  return name.replace(/[^\w-]/g, "_")
}
