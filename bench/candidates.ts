import { mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { openCatalog } from "../candidates/catalog.ts"
import type { World } from "../candidates/types.ts"
import { compileView } from "../transport/payload.ts"
import { heading, median, race, randomSource, report } from "./measure.ts"

const random = randomSource()
const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random() * choices.length)]
const WORDS = "keep each function short name it for what returns test the edge cases before you change a field".split(
  " ",
)
const words = (length: number): string => Array.from({ length }, () => pick(WORDS)).join(" ")

const DIALECTS = [
  (n: number, globs: string) => [
    `.cursor/rules/rule-${n}.mdc`,
    `description: ${words(12)}\nglobs: ${globs}\nalwaysApply: false`,
  ],
  (n: number, globs: string) => [`.claude/rules/team-${n % 5}/rule-${n}.md`, `paths:\n  - "${globs}"`],
  (n: number, globs: string) => [`.github/instructions/rule-${n}.instructions.md`, `applyTo: '${globs}'`],
  (n: number, globs: string) => [`.waybill/context/rule-${n}.md`, `paths: [${globs}]\nsummary: ${words(10)}`],
]

/** Rules of about a kilobyte in four dialects, one in fifty always on. Gives their files. */
export function writeRules(worktree: string, size: number): string[] {
  const files = [[".git/HEAD", "ref: refs/heads/main\n"]]
  for (let n = 0; n < size; n++) {
    const globs =
      n % 50 === 0
        ? ""
        : pick([`src/part-${n}/**/*.{ts,tsx}`, `src/part-${n}/**, **/*.kind-${n}.ts`, `**/part-${n}/**`])
    const [path, header] = globs ? pick(DIALECTS)(n, globs) : [`.waybill/context/rule-${n}.md`, ""]
    files.push(
      [path, `---\n${header}\n---\n# Rule ${n}\n\n${words(60 + random() * 280)}\n`],
      [`src/part-${n}/lib/file.ts`, ""],
    )
  }
  for (const [path, text] of files) {
    mkdirSync(dirname(join(worktree, path)), { recursive: true })
    writeFileSync(join(worktree, path), text)
  }
  return files.flatMap(([path]) => (path.includes("rule-") ? join(worktree, path) : []))
}

async function timed(job: () => unknown): Promise<number> {
  const start = performance.now()
  await job()
  return performance.now() - start
}

async function measure(home: string, size: number): Promise<void> {
  const worktree = join(home, `app-${size}`)
  const files = writeRules(worktree, size)
  const target = (limit: number): number | undefined => (size === 500 ? limit : undefined)
  const source = (n: number): string => `src/part-${n}/lib/file.ts`
  const paths = new Set(Array.from({ length: 20 }, (_, n) => source(n + 1)))
  const world: World = {
    paths,
    agent: "build",
    model: "acme/large",
    window: 200_000,
    shared: false,
    hostLoaded: [],
    isQuiet: true,
  }
  const open = () => openCatalog({ worktree, env: { HOME: home }, mayGuess: true })
  await setTimeout(100)

  heading(`Candidates: ${size.toLocaleString("en")} rule files, 20 touched paths`)
  report("first view, tokens not yet counted", await timed(() => open().view(world)), "ms")
  await openCatalog({ worktree, env: { HOME: home } }).view(world)
  const catalog = open()
  report("first view, tokens cached", await timed(() => catalog.view(world)), "ms")
  const { unchanged, checked, floor } = await race(
    {
      unchanged: () => catalog.view(world),
      checked: () => catalog.view({ ...world, isQuiet: false }),
      floor: () => files.map((file) => statSync(file).size),
    },
    { rounds: 101 },
  )
  report("a call after tools that only read", unchanged, "ms", size === 5000 ? 2 : target(1))
  report("a call after a prompt, or a tool that can write", checked, "ms", target(1))
  report("floor: one stat for each rule file", floor, "ms")

  const viewing: number[] = []
  const compiling: number[] = []
  for (let n = 21; n < 42; n++) {
    const before = await catalog.view(world)
    paths.add(source(n))
    viewing.push(await timed(() => catalog.view(world)))
    const view = await catalog.view(world)
    if (view === before) throw new Error("The new path brought in no rule.")
    compiling.push(await timed(() => compileView(view)))
  }
  report("a new path that brings in a rule", median(viewing), "ms", target(4))
  report(
    "the same, with compiling and checking",
    median(viewing.map((time, at) => time + compiling[at])),
    "ms",
    target(4),
  )
  writeFileSync(files[0], words(200))
  report("a call after one rule was edited", await timed(() => catalog.view(world)), "ms")
  if (size > 50) return
  const folders = Array.from({ length: 5021 }, (_, n) => `many/part-${n}`)
  for (const folder of folders) mkdirSync(join(worktree, folder), { recursive: true })
  await setTimeout(100)
  for (const folder of folders.splice(21)) paths.add(`${folder}/file.ts`)
  await catalog.view(world)
  const touching = (isQuiet: boolean) => () =>
    catalog.view({ ...world, isQuiet, paths: paths.add(`${folders.pop()}/file.ts`) })
  const many = await race({ quiet: touching(true), checked: touching(false) }, { rounds: 9, warmUps: 1 })
  report("with 5,000 folders touched, a read in one more", many.quiet, "ms", 2)
  report("  the same after a prompt, or a tool that can write", many.checked, "ms")
}

export async function run(): Promise<void> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "waybill-bench-")))
  try {
    for (const size of [50, 500, 5000]) await measure(home, size)
  } finally {
    rmSync(home, { recursive: true, force: true })
  }
}
