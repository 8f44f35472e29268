// Runs under the host's own Bun, in a scratch home: see plugin.ts.
import { execFile } from "node:child_process"
import { appendFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { writeFiles } from "../qualification/hosts/home.ts"
import { stateFolder } from "../records/folders.ts"
import { recordsOf } from "../records/format.ts"
import { readWholeSession } from "../records/reader.ts"
import { git } from "../workspace/git.ts"
import { callerOfV1, provider, startV1, useTool } from "./hosts.ts"
import { heading, median, report, seed } from "./measure.ts"
import { writeRules } from "./rule-files.ts"
import { standardSession } from "./standard-session.ts"

const ROUNDS = 21
/** Twenty files lie in each folder. */
const fileAt = (at: number): string => `src/part-${at % 50}/lib-${Math.floor(at / 1000)}/file-${at}.ts`

globalThis.fetch = provider
const script = standardSession(1, seed)

for (const size of [10_000, 100_000]) {
  const directory = join(process.cwd(), `shell-${size}`)
  writeRules(directory, 50)
  writeFiles(directory, Object.fromEntries(Array.from({ length: size }, (_, at) => [fileAt(at), "export {}\n"])))
  git(directory, "init")
  // Git reads every file that is as new as its index.
  await sleep(1100)
  git(directory, "add", "--all")
  git(directory, "commit", "--quiet", "--message=Start")
  const hooks = await startV1(directory)
  const call = callerOfV1(hooks, globalThis.fetch)
  const session = `ses_${size}`
  const change = (round: number) => () => appendFileSync(join(directory, fileAt(round)), "// More.\n")
  /** The tool's hooks and the next call's, with no time between them in which the comparison could run. */
  const step = async (tool: string, input: object, effect = () => {}): Promise<number> =>
    (await useTool(hooks, session, tool, input, effect)) + (await call(session, script, 1))
  const times: Record<string, number[]> = { status: [], read: [], edit: [], first: [], later: [] }
  await call(session, script, 0)
  for (let round = 0; round < ROUNDS; round++) {
    times.first.push(await step("bash", { command: "make" }, change(round)))
    times.read.push(await step("read", { filePath: fileAt(round) }))
    times.edit.push(await step("edit", { filePath: fileAt(round) }, change(round)))
    times.later.push(await step("bash", { command: "make" }, change(round)))
    await hooks.event({ event: { type: "session.idle", properties: { sessionID: session } } })
    await sleep(500)
    const start = performance.now()
    await promisify(execFile)("git", ["status", "--porcelain=v2", "--untracked-files=all"], { cwd: directory })
    times.status.push(performance.now() - start)
  }
  const { length } = recordsOf(readWholeSession(stateFolder(), session).journals, "write")
  if (length !== 3 * ROUNDS) throw new Error(`${length} of ${3 * ROUNDS} writes were seen.`)

  const [status, read] = [median(times.status), median(times.read)]
  heading(`Plugin hooks under Bun: ${size.toLocaleString("en")} files, 50 rules`)
  report("one git status", status, "ms")
  report("a step that reads", read, "ms")
  report("an edit adds", median(times.edit) - read, "ms")
  report("a shell command adds", median(times.later) - read, "ms")
  report("  against git status", (median(times.later) - read) / status, "x", 1.2)
  report("  the first of a turn, which lists the files before it too", (median(times.first) - read) / status, "x", 1.2)
  await hooks.dispose()
}
