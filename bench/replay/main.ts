// Replays the latest commits of local repositories on the real hosts, and prices the requests.
import { basename, resolve } from "node:path"
import { parseArgs } from "node:util"
import { sumOf } from "../../workspace/lists.ts"
import { report } from "../measure.ts"
import { type Bill, billOf, PARTS } from "./bill.ts"
import { findCommits } from "./commits.ts"
import { openHost } from "./host.ts"

const options = { commits: { type: "string", default: "3" }, host: { type: "string", multiple: true } } as const
const { values, positionals } = parseArgs({ options, allowPositionals: true })
if (positionals.length === 0)
  throw new Error("Name one or more repositories: npm run replay -- ../app [--commits 3] [--host v1]")
const repositories = positionals.map((path) => resolve(process.env.INIT_CWD ?? "", path))

const overheadOf = ({ parts }: Bill): number => parts.stray + parts.frames + parts.holds + parts.folds

function show(name: string, bills: readonly Bill[]): void {
  const total = (of: (bill: Bill) => number): number => sumOf(bills, of)
  const share = (tokens: number): string => `${((100 * tokens) / total(({ bare }) => bare)).toFixed(1)}%`
  const parts = PARTS.map((part) => share(total((bill) => bill.parts[part])))
  const files = [({ written }: Bill) => written, ({ reported }: Bill) => reported].map(total)
  const cells = [
    share(total(({ cost, bare }) => cost - bare)),
    ...parts,
    `${((100 * total(overheadOf)) / total(({ cost }) => cost)).toFixed(1)}%`,
    Math.max(...bills.map(({ strayTokens }) => strayTokens)),
    ...files,
  ]
  console.log(row(name, cells))
}

const row = (name: string, cells: unknown[]): string =>
  name.padEnd(34) + cells.map((cell) => `${cell}`.padStart(9)).join("")

for (const line of values.host ?? ["v1", "v2"]) {
  console.log(
    `\nOpenCode ${line.toUpperCase()}, on the scripted provider. Shares are of the bare host's bill, and the overhead is of the whole.`,
  )
  console.log(row("", ["added", ...PARTS, "overhead", "stray tk", "written", "reported"]))
  const [bare, ours] = await Promise.all([openHost(line, false), openHost(line, true)])
  const all: Bill[] = []
  for (const repository of repositories) {
    const bills: Bill[] = []
    for (const commit of findCommits(repository, Number(values.commits))) {
      const [without, withWaybill] = await Promise.all([bare.replay(commit), ours.replay(commit)])
      bills.push(billOf(commit, without, withWaybill))
      show(`  ${commit.id.slice(0, 8)}`, bills.slice(-1))
    }
    show(basename(repository), bills)
    all.push(...bills)
  }
  await Promise.all([bare.close(), ours.close()])
  show("all", all)
  const overhead = sumOf(all, overheadOf)
  report("strays, frames, holds and folds, of the bill", (100 * overhead) / sumOf(all, ({ cost }) => cost), "%", 2)
  report("stray rules in a session", Math.max(...all.map(({ strayTokens }) => strayTokens)), "tokens", 1000)
  report(
    "written files that lacked a rule, and were not reported",
    sumOf(all, ({ unreported }) => unreported),
    "",
    0,
  )
}
