import { execFileSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { temporaryFolder } from "../qualification/hosts/cleanup.ts"
import { writeRules } from "./candidates.ts"
import { heading, race, randomSource, report } from "./measure.ts"

const COMMAND = fileURLToPath(new URL("../bin/waybill.js", import.meta.url))
const USUAL = 50

export async function run(): Promise<void> {
  const home = temporaryFolder(join(tmpdir(), "waybill-bench-"))
  const random = randomSource()
  for (const size of [5, USUAL, 10 * USUAL]) {
    const cwd = join(home.path, `app-${size}`)
    writeRules(cwd, size)
    const candidates = Array.from({ length: 20 * size }, (_, at) => ({
      candidate_id: `c${at}`,
      content: "word ".repeat(60),
      relevance: random(),
    }))
    writeFileSync(join(cwd, "input.json"), JSON.stringify({ request: { usable_token_budget: 120 * size }, candidates }))
    const node =
      (...args: string[]) =>
      () =>
        execFileSync(process.execPath, args, { cwd, env: { HOME: home.path }, maxBuffer: 2 ** 28 })
    const { bare, ...commands } = await race(
      {
        bare: node("-e", ""),
        "--help": node(COMMAND, "--help"),
        list: node(COMMAND, "list"),
        preview: node(COMMAND, "preview", "--path", "src/part-1/lib/file.ts"),
        why: node(COMMAND, "why", "rule-0"),
        [`compile, ${candidates.length} candidates`]: node(COMMAND, "compile", "input.json", "--json"),
      },
      { rounds: 11, warmUps: 1 },
    )
    heading(`Commands: ${size} rule files, over a bare Node start of ${bare.toFixed(0)} ms`)
    for (const [name, time] of Object.entries(commands)) {
      report(`waybill ${name}`, time - bare, "ms", size === USUAL && /help|list|preview/.test(name) ? 100 : undefined)
    }
  }
  home.remove()
}
