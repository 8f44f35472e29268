import { writeFiles } from "../qualification/hosts/home.ts"
import { git } from "../workspace/git.ts"
import { callerOfV1, provider, startV1, useTool } from "./hosts.ts"
import { seed } from "./measure.ts"
import { writeRules } from "./rule-files.ts"
import { standardSession } from "./standard-session.ts"

export const CALLS = 40
export const [SESSION, FILE] = ["ses_model", "src/part-1/lib/model.ts"]

/** A repository with 50 rules, and one session that is recorded through the plugin and writes a file late in its life. */
export async function recordSession(cwd: string, home: string): Promise<void> {
  writeRules(cwd, 50)
  git(cwd, "init", "--initial-branch=main")
  git(cwd, "add", "--all")
  git(cwd, "commit", "--message=Start")
  const [{ fetch }, { env }] = [globalThis, process]
  Object.assign(globalThis, { fetch: provider })
  process.env = { PATH: env.PATH, HOME: home }
  const hooks = await startV1(cwd)
  const [call, script] = [callerOfV1(hooks, globalThis.fetch), standardSession(CALLS, seed)]
  for (let taken = 0; taken < CALLS; taken++) {
    await call(SESSION, script, taken)
    if (taken === CALLS - 5) await useTool(hooks, SESSION, "bash", {}, () => writeFiles(cwd, { [FILE]: "New.\n" }))
  }
  await hooks.dispose()
  Object.assign(globalThis, { fetch })
  process.env = env
}
