import { existsSync, mkdirSync, renameSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, delimiter, dirname, join, resolve } from "node:path"
import which from "which"
import { readVersion } from "../../audit/host-version.ts"
import type { Host } from "../../records/types.ts"
import { cacheFolder } from "../../workspace/folders.ts"
import { withForks } from "../../workspace/opencode/forks.ts"
import { UserError } from "../../workspace/problem.ts"
import { lastOutput, runProcess } from "../../workspace/process.ts"
import { temporaryFolder } from "./cleanup.ts"
import { homeEnvironment } from "./home.ts"
import type { Line } from "./types.ts"

export const PINNED: Record<Line, string> = { v1: "1.19.5", v2: "2.2.5" }

export interface FindOptions {
  /** Told of an installation when it starts, and then every second. */
  progress?: (message: string) => void
  env?: NodeJS.ProcessEnv
}

const EXECUTABLE = process.platform === "win32" ? "opencode.exe" : "opencode"
const INSTALL_LIMIT = 15 * 60_000

/** The npm package that holds one line's binary for one kind of machine. */
export function platformPackage(line: Line, platform: string, arch: string, musl: boolean): string {
  const system = { linux: "linux", darwin: "darwin", win32: "windows" }[platform]
  if (!system || !["x64", "arm64"].includes(arch)) {
    throw new UserError(`OpenCode has no release for ${platform} on ${arch}. Name a binary with --host.`)
  }
  return `${line === "v1" ? "opencode" : "@opencode/cli"}-${system}-${arch}${musl ? "-musl" : ""}`
}

function isMusl(): boolean {
  return process.platform === "linux" && !JSON.stringify(process.report.getReport()).includes('"glibcVersionRuntime"')
}

function onPath(name: string, { PATH }: NodeJS.ProcessEnv): string | undefined {
  const found = which.sync(name, { path: PATH || delimiter, nothrow: true })
  return found ? resolve(found) : undefined
}

/** Asks the binary itself, in a home of its own because even `--version` writes there. */
async function identify(binary: string): Promise<Host> {
  const home = temporaryFolder(join(tmpdir(), "waybill-host-"))
  const ask = async (flag: string): Promise<string> => {
    const options = { cwd: home.path, env: withForks(homeEnvironment(home.path)), timeout: 30_000 }
    const { stdout, stderr } = await runProcess(binary, [flag], options)
    return stdout.trim() || stderr
  }
  try {
    const answer = await ask("--version")
    const known = readVersion(answer)
    // V1 prints a bare number, as many programs do.
    if (!known || !(known.line === "v2" || /\b(?:opencode|kilo) (?:serve|run)\b/.test(await ask("--help")))) {
      throw new UserError(`${binary} does not answer as OpenCode does. Name another with --host. ${lastOutput(answer)}`)
    }
    return { binary, ...known }
  } finally {
    home.remove()
  }
}

/** Installs beside `target` and renames, so that nobody sees half a release, and of two racers one simply loses. */
async function install(line: Line, target: string, { progress, env = process.env }: FindOptions): Promise<void> {
  const name = platformPackage(line, process.platform, process.arch, isMusl())
  const spec = `${name}@${PINNED[line]}`
  mkdirSync(dirname(target), { recursive: true })
  const staging = temporaryFolder(`${target}.partial-`)
  const started = Date.now()
  const report = (): void =>
    progress?.(`Installing OpenCode ${PINNED[line]} into ${target} (${Math.round((Date.now() - started) / 1000)} s)`)
  const ticker = setInterval(report, 1000)
  try {
    report()
    const args = ["install", spec, "--prefix=.", "--ignore-scripts", "--no-save", "--no-audit", "--no-fund"]
    const { code, stderr } = await runProcess("npm", args, { cwd: staging.path, env, timeout: INSTALL_LIMIT })
    const remedy = "Try again, or name a binary with --host."
    if (code !== 0) throw new UserError(`npm could not install ${spec}. ${remedy} ${lastOutput(stderr)}`)
    renameSync(join(staging.path, "node_modules", name, "bin"), target)
  } catch (error) {
    if (!existsSync(join(target, EXECUTABLE))) throw error
  } finally {
    clearInterval(ticker)
    staging.remove()
  }
}

/** The release that this version of Waybill is tested on, installed into the user's cache on first use. */
export async function pinnedHost(line: Line = "v1", options: FindOptions = {}): Promise<Host> {
  const env = options.env ?? process.env
  const folder = resolve(cacheFolder(env), "hosts", `${PINNED[line]}-${process.platform}-${process.arch}`)
  const binary = join(folder, EXECUTABLE)
  if (!existsSync(binary)) await install(line, folder, options)
  return { binary, line, version: PINNED[line] }
}

/** The binary given (a path, or a name on PATH), else `opencode` on PATH, else the pinned V1. */
export async function findHost(given?: string, options: FindOptions = {}): Promise<Host> {
  const env = options.env ?? process.env
  if (given === undefined) {
    const found = onPath("opencode", env)
    return found ? identify(found) : pinnedHost("v1", options)
  }
  const binary = (given === basename(given) && onPath(given, env)) || resolve(given)
  if (!onPath(binary, env)) {
    const fault = existsSync(binary) ? "is not an executable file" : "does not exist"
    throw new UserError(`${binary} ${fault}. Give --host the path of an opencode binary.`)
  }
  return identify(binary)
}
