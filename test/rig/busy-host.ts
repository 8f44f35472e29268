// Leaves a host in the middle of a shell command, prints both process ids, and throws when anything is typed.
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { createSandbox, pinnedHost, toolsFor } from "../../qualification/hosts/index.ts"
import { startProvider } from "../../qualification/provider/index.ts"

const host = await pinnedHost(process.argv[2])
const calls = [toolsFor(host.line).shell("echo $$ >new; mv new job; cd /; exec sleep 300")]
const provider = await startProvider({ script: () => ({ calls }) })
const sandbox = await createSandbox({ host, provider, commands: true })
const directory = sandbox.project("busy")
const server = await sandbox.serve()
server.prompt(await server.createSession(directory, { title: "busy" }), "work")

const job = join(directory, "job")
while (!existsSync(job)) await sleep(20)
console.log(JSON.stringify([server.pid, Number(readFileSync(job, "utf8"))]))
process.stdin.on("data", () => {
  throw new Error("Told to fail.")
})
