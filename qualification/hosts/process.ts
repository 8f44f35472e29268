import { spawn } from "node:child_process"
import { stripVTControlCharacters } from "node:util"
import { UserError } from "../../workspace/problem.ts"
import { family, killAll } from "../../workspace/process-tree.ts"
import { onExit } from "./cleanup.ts"

export interface ProcessOptions {
  cwd?: string
  env: NodeJS.ProcessEnv
  /** The limit on each wait, in milliseconds. */
  timeout?: number
  /** Written to its standard input, which is then closed. */
  input?: string
  /** Kills it, with its descendants. */
  signal?: AbortSignal
}

export interface Finished {
  /** Null when a signal ended it. */
  code: number | null
  stdout: string
  stderr: string
}

export interface Running {
  pid: number | undefined
  finished: Promise<Finished>
  /** Both streams so far. */
  output(): string
  /** Resolves with the first match in its standard output. */
  printed(pattern: RegExp): Promise<string>
  /** Waits within the time limit. Any failure names `what` and quotes the last output. */
  wait<Result>(what: string, work: Promise<Result>): Promise<Result>
  /** Asks it to end, then ends whatever it left. */
  stop(): Promise<void>
  kill(): Promise<void>
}

const TIME_LIMIT = 90_000

export function lastOutput(output: string): string {
  const tail = stripVTControlCharacters(output).trim().slice(-2000)
  return tail ? `Its last output:\n${tail}` : "It printed nothing."
}

/** Starts a program that, with its descendants, does not outlive this process. */
export function startProcess(program: string, args: string[], options: ProcessOptions): Running {
  const { cwd, env, input, signal, timeout = TIME_LIMIT } = options
  signal?.throwIfAborted()
  // Hosts wait for ever on an open stdin, and trust PWD over the real directory.
  const child = spawn(program, args, {
    cwd,
    env: { ...env, PWD: cwd },
    detached: process.platform !== "win32",
  })
  let known: number[] = []
  const sweep = onExit(() => {
    signal?.removeEventListener("abort", sweep)
    if (child.pid) killAll([...known, ...family(child.pid)])
  })
  signal?.addEventListener("abort", sweep)
  child.stdin.on("error", () => child.stdin.destroy()).end(input)
  const text = { stdout: "", stderr: "", both: "" }
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (chunk: string) => {
      text[stream] += chunk
      text.both += chunk
    })
  }

  const finished = new Promise<Finished>((resolve) => {
    child.on("error", (error) => {
      text.stderr += error.message
      text.both += error.message
      sweep()
    })
    child.on("exit", () => {
      sweep()
      // A job that got away may hold the pipes open.
      setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), 1000).unref()
    })
    child.on("close", (code) => resolve({ code, stdout: text.stdout, stderr: text.stderr }))
  })

  async function wait<Result>(what: string, work: Promise<Result>): Promise<Result> {
    let timer: NodeJS.Timeout | undefined
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new UserError(`no result after ${timeout / 1000} s`)), timeout)
    })
    try {
      return await Promise.race([work, late])
    } catch (cause) {
      throw new UserError(`${what} failed: ${(cause as Error).message}. ${lastOutput(text.both)}`, { cause })
    } finally {
      clearTimeout(timer)
    }
  }

  async function kill(): Promise<void> {
    sweep()
    await finished
  }

  return {
    pid: child.pid,
    finished,
    output: () => text.both,
    printed: (pattern) =>
      new Promise((resolve, reject) => {
        child.stdout.on("data", () => {
          const match = pattern.exec(text.stdout)
          if (match) resolve(match[0])
        })
        finished.then(({ code }) => reject(new UserError(`it ended with code ${code}`)))
      }),
    wait,
    async stop() {
      // Once it has gone, nothing tells whose children these were.
      if (child.pid && child.kill(0)) known = family(child.pid)
      child.kill("SIGTERM")
      await wait(`Stopping ${program}`, finished).finally(kill)
    },
    kill,
  }
}

/** Runs a program to its end. Throws only when it takes too long. */
export function runProcess(program: string, args: string[], options: ProcessOptions): Promise<Finished> {
  const running = startProcess(program, args, options)
  return running.wait(`Running ${program}`, running.finished).finally(running.kill)
}
