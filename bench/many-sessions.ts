// What many sessions, and many restarts of the host, cost: with real hosts, since the audit asks them.
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { createSandbox, pinnedHost } from "../qualification/hosts/index.ts"
import { startProvider } from "../qualification/provider/index.ts"
import { stateFolder } from "../records/folders.ts"
import { allSessions } from "../records/sessions.ts"
import { waybill } from "../test/support/command.ts"
import { packageFolder } from "../workspace/folders.ts"
import { heading, race, report } from "./measure.ts"

const SESSIONS = 300
const TURNS = 20

export async function run(): Promise<void> {
  const provider = await startProvider()
  for (const line of ["v1", "v2"] as const) {
    const host = await pinnedHost(line)
    const sandbox = await createSandbox({ host, provider, plugins: [packageFolder()] })
    const cwd = sandbox.project("app", { ".waybill/context/style.md": "Use tabs." })
    let server = await sandbox.serve()
    const converse = async (isRestarted: boolean): Promise<number> => {
      const id = await server.createSession(cwd, { title: "Bench" })
      for (let turn = 0; turn < TURNS; turn++) {
        await server.prompt(id, `Turn ${turn}. ${crypto.randomUUID()}`)
        if (isRestarted) server = await server.stop().then(sandbox.serve)
      }
      return allSessions(stateFolder(sandbox.env)).find((session) => session.id === id)?.bytes ?? Number.NaN
    }
    const [steady, restarted] = [await converse(false), await converse(true)]
    for (let made = 2; made < SESSIONS; made++)
      await server.prompt(await server.createSession(cwd, { title: "Bench" }), "Hello")
    await server.stop()

    const [counting, starts] = [join(sandbox.root, "opencode"), join(sandbox.root, "starts")]
    writeFileSync(
      counting,
      `#!/bin/sh\n[ "$1" = --version -o "$1" = --help ] || echo >> "${starts}"\nexec "${host.binary}" "$@"\n`,
      {
        mode: 0o755,
      },
    )
    const audit = async (...flags: string[]): Promise<void> => {
      const { code, stdout } = await waybill(["audit", "--all", "--json", ...flags], { cwd, env: sandbox.env })
      if (code !== 0 || JSON.parse(stdout).sessions.length !== SESSIONS)
        throw new Error(`The audit fell short: ${stdout.slice(-2000)}`)
    }
    await audit("--host", counting)
    heading(`${SESSIONS} sessions on OpenCode ${host.version}`)
    report("audit --all", (await race({ audit: () => audit() }, { rounds: 3, warmUps: 0 })).audit, "ms", 10_000)
    report("starts of the host", readFileSync(starts).length, "", 1)
    report(`records of ${TURNS} turns`, steady / 1000, "kB")
    report("the same, with a restart after each turn", restarted / 1000, "kB")
    await sandbox.close()
  }
  await provider.close()
}
