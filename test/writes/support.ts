import { execSync } from "node:child_process"
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { recordsOf } from "../../records/format.ts"
import { readWholeSession } from "../../records/reader.ts"
import { root, scratch, waybill, writeTree } from "../support/command.ts"
import { standIn } from "../support/stand-ins.ts"

const TOKEN_COUNTS = join(root, "node_modules/.cache/token-counts")

export const DB = ".waybill/context/db.md"
export const rule = (text, header = "") => `---\npaths: db/**\n${header}---\n${text}\n`
export const LINES_OF = (name) => Array.from({ length: 12 }, (_, at) => `${name} ${at}\n`).join("")

/** Longer than file times can lag the clock. */
export const pause = () => sleep(70)

/** A repository whose history is from long ago, and a stand-in for an agent at work in it. `setup` is a person's work. */
export async function agentIn({
  files = {},
  setup = "true",
  git = true,
  line = "v1",
  hold = "all",
  settings = {},
  ...world
} = {}) {
  const home = scratch({ ".gitconfig": "[user]\nname=t\nemail=t@localhost\n[init]\ndefaultBranch=main\n" })
  writeTree(home, { "config/waybill/config.json": JSON.stringify({ hold, ...settings }) })
  // Counting a text for the first time takes longer than the rest of a test.
  mkdirSync(TOKEN_COUNTS, { recursive: true })
  for (const name of ["cache", ".cache"]) symlinkSync(TOKEN_COUNTS, join(home, name))
  const all = { [DB]: rule("Never drop a table."), "db/a.sql": LINES_OF("a"), "db/b.sql": LINES_OF("b"), ...files }
  const directory = writeTree(join(home, "app"), { ".gitignore": "*.log\n", ...all })
  const shell = (command, env = {}) =>
    execSync(command, {
      cwd: directory,
      stdio: "pipe",
      shell: "bash",
      env: { PATH: process.env.PATH, HOME: home, ...env },
    })
  shell(`${git ? "git init -q && git add -A && git commit -qm one && " : ""}${setup}`, {
    GIT_COMMITTER_DATE: "2020-01-01T00:00:00Z",
  })
  const host = await standIn(line, {}, { home, directory, ...world })
  await pause()

  async function session(id, own = host) {
    const history = [{ id: `${id}0`, prompt: "Go" }]
    const next = async () => (await own.call(history, { session: id })).map(({ content }) => content).join("\n")
    /** Starts a tool. The function that it gives ends it. */
    async function begin(tool, input) {
      await own.beforeTool(id, tool, input)
      history.push({ id: `${id}${history.length}`, tool, input, result: "Done." })
      return () => own.afterTool(id, tool, input)
    }
    /** One step with one tool. Gives the text of the next request. */
    async function use(tool, input, effect) {
      const end = await begin(tool, input)
      effect()
      await end()
      return next()
    }
    const records = (type) => recordsOf(readWholeSession(join(home, "state/waybill"), id).journals, type)
    await next()
    return {
      history,
      next,
      begin,
      use,
      records,
      run: (command) => use("bash", { command }, () => shell(`{ ${command}\n} || true`)),
      write: (filePath, text) => use("write", { filePath }, () => writeFileSync(join(directory, filePath), text)),
      written: () =>
        records("write")
          .flatMap(({ files, shared }) => files.map((file) => (shared ? `${file}?` : file)))
          .sort(),
      unseen: () => records("unseen").map(({ cause }) => cause),
    }
  }
  const command = (...args) =>
    waybill(args, { cwd: directory, env: { HOME: home, XDG_STATE_HOME: join(home, "state") } })
  return { ...(await session("ses")), host, home, directory, shell, session, command }
}
