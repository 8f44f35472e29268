import { execFileSync } from "node:child_process"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { temporaryFolder } from "../qualification/hosts/cleanup.ts"
import { pinnedHost } from "../qualification/hosts/index.ts"
import { seed } from "./measure.ts"

/** Runs a script of this folder on the Bun that is built into the host, in a home of its own. */
async function underBun(script: string): Promise<void> {
  const { binary } = await pinnedHost("v1")
  const home = temporaryFolder(join(tmpdir(), "waybill-bench-"))
  const env = { PATH: process.env.PATH, HOME: home.path, BUN_BE_BUN: "1", BENCH_SEED: String(seed) }
  try {
    execFileSync(binary, [fileURLToPath(new URL(script, import.meta.url))], { cwd: home.path, env, stdio: "inherit" })
  } catch {
    process.exitCode = 1
  } finally {
    home.remove()
  }
}

export async function run(): Promise<void> {
  await underBun("step.ts")
  await underBun("shell-step.ts")
  await underBun("checks.ts")
  await underBun("hooks.ts")
  await underBun("memory.ts")
}
