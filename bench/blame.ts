import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { temporaryFolder } from "../qualification/hosts/cleanup.ts"
import { writeFiles } from "../qualification/hosts/home.ts"
import { stateFolder, worktreeFolder } from "../records/folders.ts"
import { git } from "../workspace/git.ts"
import { callerOfV1, provider, startV1, useTool } from "./hosts.ts"
import { COMMAND, heading, race, report, seed } from "./measure.ts"
import { writeRules } from "./rule-files.ts"
import { standardSession } from "./standard-session.ts"

const CALLS = 40
const [SESSION, FILE] = ["ses_model", "src/part-1/lib/model.ts"]
const fileAt = (at: number): string => FILE.replace("model", `file-${at}`)

/** One session is recorded through the plugin, and the rest are its copies. Each wrote another file, late in its life. */
async function writeProject(cwd: string, sessions: number, files: number): Promise<void> {
  writeRules(cwd, 50)
  git(cwd, "init", "--initial-branch=main")
  git(cwd, "add", "--all")
  git(cwd, "commit", "--message=Start")
  const hooks = await startV1(cwd)
  const [call, script] = [callerOfV1(hooks, globalThis.fetch), standardSession(CALLS, seed)]
  for (let taken = 0; taken < CALLS; taken++) {
    await call(SESSION, script, taken)
    if (taken === CALLS - 5) await useTool(hooks, SESSION, "bash", {}, () => writeFiles(cwd, { [FILE]: "New.\n" }))
  }
  await hooks.dispose()

  const folder = worktreeFolder(stateFolder(), cwd)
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
  const [{ fetch }, before] = [globalThis, process.env]
  const env = { PATH: process.env.PATH, HOME: home.path }
  async function blameOf(sessions: number, files: number): Promise<() => void> {
    const cwd = join(home.path, `app-${sessions}`)
    await writeProject(cwd, sessions, files)
    return () => {
      const args = [COMMAND, "blame", "--base", "main", "--json"]
      const { length } = execFileSync(process.execPath, args, { cwd, env, encoding: "utf8" }).match(/"recorded"/g) ?? []
      if (length !== files) throw new Error(`blame found the writes of ${length} of ${files} files.`)
    }
  }
  Object.assign(globalThis, { fetch: provider })
  process.env = env
  const jobs = { usual: await blameOf(300, 50), large: await blameOf(3000, 500) }
  Object.assign(globalThis, { fetch })
  process.env = before
  const times = await race(jobs, { rounds: 5, warmUps: 1 })
  heading(`waybill blame --base, the whole command. Each file is from another session of ${CALLS} calls`)
  report("50 files among 300 sessions", times.usual, "ms", 1000)
  report("500 files among 3,000 sessions", times.large, "ms")
  home.remove()
}
