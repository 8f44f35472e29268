import { spawnSync } from "node:child_process"
import { chmodSync } from "node:fs"
import { join } from "node:path"
import { command, scratch, waybill, writeTree } from "../support/command.ts"

/** A project in a home of its own, and the command run there. */
export function homeWith(files = {}, homeFiles = {}) {
  const home = scratch(homeFiles)
  const cwd = writeTree(join(home, "app"), { ".git/HEAD": "ref: refs/heads/main\n", ...files })
  const env = { HOME: home }
  return {
    home,
    cwd,
    state: join(home, ".local/state/waybill"),
    run: (...args) => waybill(args, { cwd, env }),
    /** With a path closed to the command. Root reads anything, unless it gives that power up. */
    runWithout(path, ...args) {
      chmodSync(path, 0)
      const powerless = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : []
      const [program, ...rest] = [...powerless, process.execPath, ...command, ...args]
      const { status, stdout, stderr } = spawnSync(program, rest, {
        cwd,
        env: { ...env, PATH: process.env.PATH },
        encoding: "utf8",
      })
      chmodSync(path, 0o700)
      return { code: status, stdout, stderr }
    },
  }
}
