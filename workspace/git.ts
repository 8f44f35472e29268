import { execFile, execFileSync, type SpawnSyncReturns, spawnSync } from "node:child_process"

/** Git for Windows knows this name too, and refuses that system's own. */
const NOWHERE = "/dev/null"

/** Git, without the user's hooks, templates and signing, and deaf to a surrounding `GIT_DIR`. */
export function git(cwd: string, ...args: string[]): string {
  const settings = ["-c", "user.name=Waybill", "-c", "user.email=waybill@localhost", "-c", "maintenance.auto=false"]
  const { PATH, SystemRoot } = process.env
  const env = { PATH, SystemRoot, GIT_CONFIG_GLOBAL: NOWHERE, GIT_CONFIG_NOSYSTEM: "1" }
  return execFileSync("git", [...settings, ...args], { cwd, env, stdio: "pipe", encoding: "utf8", maxBuffer: 2 ** 28 })
}

/** Git as the user has set it up, for questions about their own repository. No hook or monitor of that repository runs. */
export function askGit(
  cwd: string,
  args: readonly string[],
  more: { input?: string; env?: NodeJS.ProcessEnv } = {},
): SpawnSyncReturns<string> {
  const settings = ["-c", "core.fsmonitor=false", "-c", `core.hooksPath=${NOWHERE}`]
  return spawnSync("git", [...settings, ...args], { cwd, encoding: "utf8", maxBuffer: 2 ** 30, ...more })
}

/** For the plugin, which must not block its host. Git takes no lock that could fail the agent's own, and fetches nothing. */
export function gitOutput(
  cwd: string,
  args: readonly string[],
  { input = "", ...options }: { input?: string; signal?: AbortSignal; encoding?: "latin1" } = {},
): Promise<string> {
  const all = ["--no-optional-locks", "-c", "protocol.allow=never", ...args]
  return new Promise((resolve, reject) => {
    const child = execFile("git", all, { cwd, ...options, maxBuffer: 2 ** 28, windowsHide: true }, (error, output) =>
      error ? reject(error) : resolve(output),
    )
    // Git may end before it has read all, and then its exit tells why.
    child.stdin?.on("error", () => {}).end(input)
  })
}
