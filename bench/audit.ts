import { spawnSync } from "node:child_process"
import { statSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { temporaryFolder } from "../qualification/hosts/cleanup.ts"
import { project } from "../test/audit/support.ts"
import { writeTree } from "../test/support/command.ts"
import { heading, race, report, seed } from "./measure.ts"
import { bodyOf, standardSession } from "./standard-session.ts"

const COMMAND = fileURLToPath(new URL("../bin/waybill.js", import.meta.url))
// Linux's own high-water mark. `resourceUsage` would report the benchmark's, which a child inherits.
const PEAK =
  "--import=data:text/javascript,import fs from 'node:fs';process.on('exit',()=>console.error(/VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status'))[1]))"

/** Records the standard session, and gives a function that runs the command on it and returns its peak memory in MB. */
async function record(home: string, calls: number, clock = false): Promise<(...args: string[]) => number> {
  const { session, worktree } = project(writeTree(home, { "project/.git/HEAD": "ref: refs/heads/main\n" }))
  const { step } = session()
  const standard = standardSession(calls, seed)
  for (let taken = 0; taken < calls; taken++) {
    const edit = (text: string): string => `${clock ? `It is ${taken}.\n` : ""}${standard.system}${text}`
    await step({ edit, body: (system: string) => bodyOf(standard, [system], taken) })
  }
  return (...args) => {
    const options = { cwd: worktree, env: { HOME: home }, maxBuffer: 2 ** 28, encoding: "utf8" } as const
    const { status, stderr } = spawnSync(process.execPath, [PEAK, COMMAND, ...args], options)
    if (status !== 0) throw new Error(`waybill ${args.join(" ")} exited with ${status}: ${stderr}`)
    return Number(stderr) / 1000
  }
}

export async function run(): Promise<void> {
  const home = temporaryFolder(join(tmpdir(), "waybill-bench-"))
  const short = await record(join(home.path, "short"), 200)
  const ticking = await record(join(home.path, "ticking"), 200, true)
  const long = await record(join(home.path, "long"), 2000)
  const audit = ["audit", "--records-only"]

  const times = await race(
    { short: () => short(...audit), ticking: () => ticking(...audit), long: () => long(...audit) },
    { rounds: 5, warmUps: 1 },
  )
  heading("Audit of the standard session, whole command")
  report("200 calls", times.short, "ms", 500)
  report("200 calls, each a cache break", times.ticking, "ms", 500)
  report("2,000 calls", times.long, "ms")
  report("2,000 calls, against 200", times.long / times.short, "x", 12)
  report("2,000 calls, peak memory", long(...audit), "MB", 300)

  const page = join(home.path, "audit.html")
  for (const [calls, waybill] of [[200, short] as const, [2000, long] as const]) {
    const reports = await race(
      {
        "show, last call": () => waybill("show", "ses_a", `${calls}`),
        "show --raw, last call": () => waybill("show", "ses_a", `${calls}`, "--raw"),
        "audit --html": () => waybill(...audit, "--html", page),
        "export --out": () => waybill("export", "--records-only", "--out", "receipts.jsonl"),
      },
      { rounds: 3, warmUps: 0 },
    )
    heading(`Reports on ${calls.toLocaleString("en")} calls`)
    for (const [name, time] of Object.entries(reports)) report(name, time, "ms")
    report("audit --html, peak memory", waybill(...audit, "--html", page), "MB")
    report("the page", statSync(page).size / 1e6, "MB")
  }
  home.remove()
  await (await import("./many-sessions.ts")).run()
}
