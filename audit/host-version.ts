import type { Host } from "../records/types.ts"

/** The oldest release of each line that is known to load Waybill. */
const OLDEST = { v1: "1.18.30", v2: "2.2.0" }

/** What `opencode --version` prints. V1 prints a bare number. */
export function readVersion(printed: string): Pick<Host, "line" | "version"> | undefined {
  const [, named, version] = /^(opencode )?v?(\d+\.\d+\.\d+\S*)$/.exec(printed.trim()) ?? []
  return version ? { line: named ? "v2" : "v1", version } : undefined
}

export async function hostOnPath(env: NodeJS.ProcessEnv, binary = "opencode"): Promise<Host | undefined> {
  const { execa } = await import("execa")
  const { stdout = "" } = await execa(binary, ["--version"], { env, extendEnv: false, timeout: 30_000, reject: false })
  const known = readVersion(stdout)
  return known && { binary, ...known }
}

export function whyTooOld({ line, version }: Pick<Host, "line" | "version">): string | undefined {
  // A build from a branch calls itself 0.0.0.
  const isOlder = !version.startsWith("0.0.0") && version.localeCompare(OLDEST[line], "en", { numeric: true }) < 0
  return isOlder
    ? `OpenCode ${version} is too old for Waybill, which needs ${OLDEST[line]} or later. Upgrade it, and send a prompt.`
    : undefined
}
