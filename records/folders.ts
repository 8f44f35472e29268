import { createHash } from "node:crypto"
import { homedir } from "node:os"
import { basename, join } from "node:path"

/** OpenCode uses the XDG folders on macOS and Windows too, so Waybill's lie beside the host's everywhere. */
export function stateFolder(env: NodeJS.ProcessEnv = process.env): string {
  return join(env.XDG_STATE_HOME || join(env.HOME || homedir(), ".local", "state"), "waybill")
}

/** Where one worktree's records lie. `worktree` is a real path. */
export function worktreeFolder(state: string, worktree: string): string {
  const key = createHash("sha256").update(worktree).digest("hex").slice(0, 16)
  return join(
    state,
    "worktrees",
    `${basename(worktree)
      .replace(/[^\w.-]/g, "_")
      .slice(0, 40)}-${key}`,
  )
}
