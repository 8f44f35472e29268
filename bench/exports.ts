import { appendFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { temporaryFolder } from "../qualification/hosts/cleanup.ts"
import { heading, race, report, runCommand } from "./measure.ts"
import { CALLS, recordSession, SESSION } from "./recorded-session.ts"

const [LAPTOPS, REPOSITORIES] = [40, 5]

export async function run(): Promise<void> {
  const home = temporaryFolder(join(tmpdir(), "waybill-bench-"))
  const cwd = join(home.path, "app")
  await recordSession(cwd, home.path)
  const waybill = (...args: string[]) => runCommand([...args, "--accept", "assembled"], cwd, home.path)
  const exported = waybill("export", "--all", "--records-only", "--out", "-").stdout

  /** Each laptop's file holds copies of that one export, as other sessions. */
  function writeExports(receipts: number): string[] {
    const files = new Set<string>()
    for (let at = 0; at < receipts / CALLS; at++) {
      const file = join(home.path, `${receipts}-${at % LAPTOPS}.jsonl`)
      const repository = `"repository":"app-${at % REPOSITORIES}"`
      appendFileSync(file, exported.replaceAll(SESSION, `ses_${at}`).replaceAll('"repository":"app"', repository))
      files.add(file)
    }
    return [...files]
  }

  heading(`waybill audit --from, the whole command, on the exports of up to ${LAPTOPS} laptops`)
  for (const [receipts, target] of [[1000], [100_000, 5000], [400_000]]) {
    const files = writeExports(receipts)
    let peak = 0
    const audit =
      (...flags: string[]) =>
      () => {
        const { stdout, megabytes } = waybill("audit", ...flags, "--from", ...files)
        if (!stdout.replaceAll(",", "").includes(`${receipts} calls`))
          throw new Error(`Calls were lost: ${stdout.slice(0, 200)}`)
        peak = Math.max(peak, megabytes)
      }
    const times = await race({ text: audit(), page: audit("--html", "page.html") }, { rounds: 3, warmUps: 0 })
    report(`${receipts.toLocaleString("en")} receipts`, times.text, "ms", target)
    report("  with the page", times.page, "ms", target)
    report("  peak memory", peak, "MB")
  }
  home.remove()
}
