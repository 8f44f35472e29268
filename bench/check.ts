import { execFileSync } from "node:child_process"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { temporaryFolder } from "../qualification/hosts/cleanup.ts"
import { writeFiles } from "../qualification/hosts/home.ts"
import { git } from "../workspace/git.ts"
import { heading, race, randomSource, report, runCommand, seed } from "./measure.ts"
import { source } from "./standard-session.ts"

const ENDINGS = ["ts", "tsx", "test.ts", "py", "go", "sql", "css", "json", "yaml", "rs"]
const AREAS = ["api", "ui", "db", "jobs", "auth", "util", "model", "view"]

/** A monorepo. A tenth of its rules are required, a fiftieth always on, and a tenth match by ending or name at any depth. */
function writeRepository(cwd: string, files: number, rules: number): void {
  const [random, take] = [randomSource(), source(seed)]
  const pick = (list: readonly string[]): string => list[Math.floor(random() * list.length)]
  const packageName = (): string => `pkg${Math.floor((random() * rules) / 2)}`
  const wide = [() => `**/*.${pick(ENDINGS)}`, () => `**/${pick(AREAS)}/**/*.{ts,tsx}`, () => `*${pick(AREAS)}*`]
  const narrow = [
    () => `packages/${packageName()}/**`,
    () => `packages/${packageName()}/src/${pick(AREAS)}/**/*.${pick(ENDINGS)}`,
  ]
  const written = Array.from({ length: rules }, (_, at) => {
    const glob = (): string => (at % 10 === 1 ? wide[at % 3] : narrow[at % 2])()
    const header = [at % 50 > 0 && `paths: ${glob()}, ${glob()}`, at % 10 === 2 && "requirement: required"].filter(
      Boolean,
    )
    return [`.waybill/context/rule-${at}.md`, `---\n${header.join("\n")}\n---\n${take(300 + random() * 1500)}\n`]
  })
  writeFiles(cwd, Object.fromEntries(written))
  git(cwd, "init")
  git(cwd, "add", "--all")
  // The other files are only in git's index, which is all that `check` reads of them.
  const blob = git(cwd, "hash-object", "-w", written[0][0]).trim()
  const paths = Array.from(
    { length: files },
    (_, at) => `packages/${packageName()}/src/${pick(AREAS)}/${pick(AREAS)}-part${at}.${pick(ENDINGS)}`,
  )
  execFileSync("git", ["update-index", "--index-info"], {
    cwd,
    input: paths
      .sort()
      .map((path) => `100644 ${blob}\t${path}\n`)
      .join(""),
  })
}

export async function run(): Promise<void> {
  const home = temporaryFolder(join(tmpdir(), "waybill-bench-"))
  let cold = 0
  const peaks = new Map<number, number>()
  const checkOf = (files: number, rules: number, isCold = false): (() => void) => {
    const cwd = join(home.path, `app-${files}-${rules}-${isCold}`)
    writeRepository(cwd, files, rules)
    return () => {
      const { megabytes } = runCommand(["check"], cwd, join(home.path, isCold ? `cold-${cold++}` : "warm"))
      peaks.set(files, Math.max(megabytes, peaks.get(files) ?? 0))
    }
  }
  const jobs = {
    usual: checkOf(1000, 50),
    usualCold: checkOf(1000, 50, true),
    large: checkOf(100_000, 500),
    largeCold: checkOf(100_000, 500, true),
  }
  const times = await race(jobs, { rounds: 5, warmUps: 1 })
  heading("waybill check, the whole command")
  report("1,000 files, 50 rules", times.usual, "ms", 300)
  report("  with no token counts cached, as in CI", times.usualCold, "ms", 300)
  report("  peak memory", peaks.get(1000), "MB")
  report("100,000 files, 500 rules", times.large, "ms", 2000)
  report("  with no token counts cached", times.largeCold, "ms", 2000)
  report("  peak memory", peaks.get(100_000), "MB")
  home.remove()
}
