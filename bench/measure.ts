import { spawnSync } from "node:child_process"
import { randomInt } from "node:crypto"
import { fileURLToPath } from "node:url"

export const COMMAND = fileURLToPath(new URL("../bin/waybill.js", import.meta.url))

/** New on every run, so that nothing is tuned to one input. BENCH_SEED repeats a run. */
export const seed = Number(process.env.BENCH_SEED ?? randomInt(1, 2 ** 31))

/** Numbers from 0 up to 1, the same for the same seed. */
export function randomSource(state = seed): () => number {
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return state / 2 ** 32
  }
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

/** Each job's median in milliseconds. The jobs take turns, so that a busy machine slows them all alike. */
export async function race<Name extends string>(
  jobs: Record<Name, () => unknown>,
  { rounds = 21, warmUps = 5 } = {},
): Promise<Record<Name, number>> {
  const runners = Object.entries<() => unknown>(jobs).map(([name, job]) => ({ name, job, times: [] as number[] }))
  for (let round = -warmUps; round < rounds; round++) {
    for (const { job, times } of round % 2 ? runners.toReversed() : runners) {
      const start = performance.now()
      await job()
      if (round >= 0) times.push(performance.now() - start)
    }
  }
  return Object.fromEntries(runners.map(({ name, times }) => [name, median(times)])) as Record<Name, number>
}

/** Loaded before the command, to say on its way out how much memory it took. */
const PEAK = `data:text/javascript,process.on("exit",()=>console.error("\\n"+process.resourceUsage().maxRSS))`

/** Runs the command, which must pass. `megabytes` is its peak resident memory. */
export function runCommand(args: readonly string[], cwd: string, home: string): { stdout: string; megabytes: number } {
  const options = { cwd, env: { PATH: process.env.PATH, HOME: home }, encoding: "utf8", maxBuffer: 2 ** 28 } as const
  const { status, stdout, stderr } = spawnSync(process.execPath, ["--import", PEAK, COMMAND, ...args], options)
  if (status !== 0) throw new Error(`waybill ${args[0]} did not pass: ${stdout.slice(-2000)}${stderr}`)
  return { stdout, megabytes: Number(stderr.trim().split("\n").at(-1)) / 1024 }
}

export function heading(title: string): void {
  console.log(`\n${title} (seed ${seed})`)
}

/** Prints a figure, beside its upper limit if it has one. A miss makes the process exit with 1. */
export function report(name: string, value: number, unit: string, atMost?: number): void {
  const figure = `  ${name.padEnd(64)}${value.toLocaleString("en", { maximumSignificantDigits: 3 }).padStart(8)} ${unit}`
  if (atMost === undefined) console.log(figure)
  else console.log(`${figure.padEnd(82)}target: at most ${atMost} ${unit}, ${value <= atMost ? "met" : "MISSED"}`)
  if (atMost !== undefined && !(value <= atMost)) process.exitCode = 1
}
