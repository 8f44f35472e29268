import { stripVTControlCharacters } from "node:util"
import { execa } from "execa"
import { onExit } from "signal-exit"
import { UserError } from "./problem.ts"
import { family, killAll } from "./process-tree.ts"

export interface ProcessOptions {
  cwd?: string
  /** Its whole environment. */
  env: NodeJS.ProcessEnv
  /** The limit on each wait, in milliseconds. */
  timeout?: number
  /** Written to its standard input, which is then closed. */
  input?: string
  /** Kills it, with its descendants. */
  signal?: AbortSignal
  shell?: boolean
}

export interface Finished {
  /** Null when a signal ended it, or it could not be started. */
  code: number | null
  stdout: string
  stderr: string
}

export function lastOutput(output: string): string {
  const tail = stripVTControlCharacters(output).trim().slice(-2000)
  return tail ? `Its last output:\n${tail}` : "It printed nothing."
}

const SETTINGS = {
  extendEnv: false,
  all: true,
  reject: false,
  stripFinalNewline: false,
  forceKillAfterDelay: false,
  detached: process.platform !== "win32",
} as const

/** Starts a program that, with its descendants, does not outlive this process. */
export function startProcess(program: string, args: string[], options: ProcessOptions) {
  const { cwd, input, shell, signal, timeout = 90_000 } = options
  signal?.throwIfAborted()
  // Hosts trust PWD over the real directory.
  const env = { ...options.env, PWD: cwd }
  const child = execa(program, args, { ...SETTINGS, cwd, env, input, shell })
  const chunks: Buffer[] = []
  child.all.on("data", (chunk) => chunks.push(chunk))
  const output = (): string => Buffer.concat(chunks).toString()

  // execa would end only the program itself, which may be a launcher or have started jobs.
  let known: number[] = []
  const killFamily = (): void => killAll(child.pid ? [...known, ...family(child.pid)] : [])
  const forget = onExit(killFamily)
  signal?.addEventListener("abort", killFamily)
  child.on("exit", () => {
    killFamily()
    // A job that got away may hold the pipes open.
    setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), 1000).unref()
  })
  const finished = child.then(({ exitCode, stdout, stderr, originalMessage = "" }): Finished => {
    forget()
    signal?.removeEventListener("abort", killFamily)
    return { code: exitCode ?? null, stdout, stderr: stderr || originalMessage }
  })

  /** Waits within the time limit. Any failure names `what` and quotes the last output. */
  async function wait<Result>(what: string, work: Promise<Result>): Promise<Result> {
    let timer: NodeJS.Timeout | undefined
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`no result after ${timeout / 1000} s`)), timeout)
    })
    try {
      return await Promise.race([work, late])
    } catch (cause) {
      throw new UserError(`${what} failed: ${(cause as Error).message}. ${lastOutput(output())}`, { cause })
    } finally {
      clearTimeout(timer)
    }
  }

  function untilPrinted(text: string): Promise<void> {
    return new Promise((resolve, reject) => {
      const look = (): void => {
        if (!output().includes(text)) return
        child.all.off("data", look)
        resolve()
      }
      child.all.on("data", look)
      child.then(({ exitCode, cause }) => reject(cause ?? new Error(`it ended with code ${exitCode}`)))
    })
  }

  async function kill(): Promise<void> {
    if (child.kill(0)) killFamily()
    await finished
  }

  /** Asks it to end, then ends whatever it left. */
  async function stop(): Promise<void> {
    // Once it has gone, nothing tells whose children these were.
    if (child.pid && child.kill(0)) known = family(child.pid)
    child.kill("SIGTERM")
    await wait(`Stopping ${program}`, finished).finally(kill)
  }

  return { pid: child.pid, finished, output, wait, untilPrinted, kill, stop }
}

/** Runs a program to its end. Throws only when it takes too long. */
export function runProcess(program: string, args: string[], options: ProcessOptions): Promise<Finished> {
  // Hosts wait for ever on an open stdin.
  const running = startProcess(program, args, { input: "", ...options })
  return running.wait(`Running ${program}`, running.finished).finally(running.kill)
}
