import { execFileSync } from "node:child_process"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { temporaryFolder } from "../qualification/hosts/cleanup.ts"
import { createSandbox, type Line, packageFolder, pinnedHost, toolsFor } from "../qualification/hosts/index.ts"
import { startProvider } from "../qualification/provider/index.ts"
import { heading, median, race, report } from "./measure.ts"
import { writeRules } from "./rule-files.ts"

const STEPS = 20

async function measure(line: Line, installed: string): Promise<void> {
  const tools = toolsFor(line)
  const arrivals = new Map<string, number[]>()
  const provider = await startProvider({
    script({ session = "", messages }) {
      const times = arrivals.get(session) ?? []
      arrivals.set(session, [...times, performance.now()])
      const isLooping = messages[0].text.includes("Loop") && times.length < STEPS
      return isLooping ? { calls: [tools.read(`src/part-${(times.length >> 1) + 1}/lib/file.ts`)] } : "ok"
    },
  })
  const open = async (plugins: string[]) => {
    const sandbox = await createSandbox({ host: await pinnedHost(line), provider, plugins })
    const directory = sandbox.project("app", {}, { git: false })
    writeRules(directory, 500)
    execFileSync("sh", ["-c", "rm -r .git && git init -q"], { cwd: directory, env: sandbox.env })
    return { sandbox, directory, steps: { fresh: [] as number[], steady: [] as number[] } }
  }
  const sides = { bare: await open([]), waybill: await open([installed]) }
  heading(`Real OpenCode ${line.toUpperCase()} with 500 rule files, on the scripted provider`)

  const start = ({ sandbox, directory }) => sandbox.run(directory, "Hello", { title: "Bench" })
  const starts = await race(
    { bare: () => start(sides.bare), waybill: () => start(sides.waybill) },
    { rounds: 11, warmUps: 2 },
  )
  report("a warm `opencode run` without Waybill", starts.bare, "ms")
  report("  added by it", starts.waybill - starts.bare, "ms", 200)

  const running = await Promise.all(
    Object.values(sides).map(async (side) => ({ ...side, server: await side.sandbox.serve() })),
  )
  for (let round = -2; round < 24; round++) {
    for (const { server, directory, steps } of round % 2 ? running.toReversed() : running) {
      const id = await server.createSession(directory, { title: "Bench" })
      await server.prompt(id, "Loop")
      const times = arrivals.get(id)
      // Each file is read twice, so that every other step touches a new path.
      for (let at = 0; round >= 0 && at < STEPS; at++)
        steps[at % 2 ? "steady" : "fresh"].push(times[at + 1] - times[at])
    }
  }
  const sent = provider.requests.filter(({ raw }) => raw.includes("[waybill v1 begin")).length
  if (sent !== provider.requests.length / 2) throw new Error("Waybill did not deliver in exactly its half of the calls")
  for (const [kind, name] of [
    ["steady", "a step"],
    ["fresh", "a step that brings in a new rule"],
  ]) {
    const [without, within] = [sides.bare, sides.waybill].map(({ steps }) => median(steps[kind]))
    report(`${name}, without Waybill`, without, "ms")
    report("  added by it", within - without, "ms", 5)
  }

  // The runtime gives memory back only when it has been idle for a while.
  await setTimeout(20_000)
  const [bare, waybill] = running.map(
    ({ server }) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(server.pid)])) * 1.024e-3,
  )
  report("the server's resident memory without Waybill", bare, "MB")
  report("  added by it", waybill - bare, "MB")
  for (const { sandbox } of running) await sandbox.close()
  await provider.close()
}

/** As a user has it. V2 watches all of a plugin's folder, which in a checkout holds the tools for development too. */
function install(prefix: string): string {
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { cwd: prefix, encoding: "utf8" }).trim()
  const tarball = run("npm", "pack", "--silent", "--ignore-scripts", packageFolder())
  run("npm", "install", "--silent", "--global", "--prefix", prefix, `./${tarball}`)
  heading("A global install of the packed tarball")
  report("on disk, in whole blocks", Number.parseInt(run("du", "-sm", "lib"), 10), "MB")
  return join(prefix, "lib", "node_modules", "opencode-waybill")
}

export async function run(): Promise<void> {
  const prefix = temporaryFolder(join(tmpdir(), "waybill-bench-"))
  const installed = install(prefix.path)
  await measure("v1", installed)
  await measure("v2", installed)
  prefix.remove()
}
