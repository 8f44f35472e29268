import { readdirSync, readFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { temporaryFolder } from "../qualification/hosts/cleanup.ts"
import { writeFiles } from "../qualification/hosts/home.ts"
import { stateFolder, worktreeFolder } from "../records/folders.ts"
import { git } from "../workspace/git.ts"
import { heading, race, report, runCommand } from "./measure.ts"
import { CALLS, FILE, recordSession, SESSION } from "./recorded-session.ts"

const fileAt = (at: number): string => FILE.replace("model", `file-${at}`)

/** All sessions but one are copies, each of which wrote another file. */
async function writeProject(cwd: string, home: string, sessions: number, files: number): Promise<void> {
  await recordSession(cwd, home)
  const folder = worktreeFolder(stateFolder({ HOME: home }), cwd)
  const model = readdirSync(join(folder, SESSION)).map(
    (name) => [name, readFileSync(join(folder, SESSION, name))] as const,
  )
  for (let at = 0; at < sessions; at++) {
    const renamed = (text: string): string =>
      text.replaceAll(SESSION, `ses_${sessions}_${at}`).replaceAll(FILE, fileAt(at))
    const copy = model.map(([name, bytes]) => [
      name.replace(/-\w+/, `-${at.toString(16)}`),
      name.endsWith(".jsonl") ? renamed(bytes.toString()) : bytes,
    ])
    writeFiles(join(folder, renamed(SESSION)), Object.fromEntries(copy))
  }
  git(cwd, "clean", "-fd")
  writeFiles(cwd, Object.fromEntries(Array.from({ length: files }, (_, at) => [fileAt(at), "New.\n"])))
  git(cwd, "add", "--all")
}

export async function run(): Promise<void> {
  const home = temporaryFolder(join(tmpdir(), "waybill-bench-"))
  async function blameOf(sessions: number, files: number): Promise<() => void> {
    const cwd = join(home.path, `app-${sessions}`)
    await writeProject(cwd, home.path, sessions, files)
    return () => {
      const { length } =
        runCommand(["blame", "--base", "main", "--json"], cwd, home.path).stdout.match(/"recorded"/g) ?? []
      if (length !== files) throw new Error(`blame found the writes of ${length} of ${files} files.`)
    }
  }
  const jobs = { usual: await blameOf(300, 50), large: await blameOf(3000, 500) }
  const times = await race(jobs, { rounds: 5, warmUps: 1 })
  heading(`waybill blame --base, the whole command. Each file is from another session of ${CALLS} calls`)
  report("50 files among 300 sessions", times.usual, "ms", 1000)
  report("500 files among 3,000 sessions", times.large, "ms")
  home.remove()
}
