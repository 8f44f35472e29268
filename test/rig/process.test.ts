import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { HostAccount } from "../../audit/host-account.ts"
import { writeFiles } from "../../qualification/hosts/home.ts"
import { runProcess } from "../../workspace/process.ts"
import { scratch } from "../support/command.ts"

const shell = (command, more = {}) => runProcess(command, [], { shell: true, env: process.env, ...more })

test("a program gets its input and nothing of our environment, and its output is kept as it is", async () => {
  const options = { input: "é\n", env: { PATH: process.env.PATH } }
  expect(await shell('cat; echo "[$HOME]" >&2; exit 3', options)).toEqual({ code: 3, stdout: "é\n", stderr: "[]\n" })
  expect(await shell("cat")).toEqual({ code: 0, stdout: "", stderr: "" })
})

test("a program that cannot be started says why", async () => {
  const finished = await runProcess(join(scratch(), "absent"), [], { env: {} })
  expect(finished).toMatchObject({ code: null, stderr: expect.stringContaining("ENOENT") })
})

test("a job that got away with the pipes does not keep the result back", async () => {
  const cwd = scratch()
  const job = "const job = child_process.spawn('sleep', ['60'], { detached: true, stdio: 'inherit' }); job.unref()"
  const script = `${job}; fs.writeFileSync('pid', String(job.pid)); console.log('done')`
  const finished = await runProcess(process.execPath, ["-e", script], { cwd, env: process.env, timeout: 20_000 })
  onTestFinished(() => void process.kill(Number(readFileSync(join(cwd, "pid"), "utf8"))))
  expect(finished).toEqual({ code: 0, stdout: "done\n", stderr: "" })
})

test("an audit is told why a host did not start, without what it printed", async () => {
  const folder = scratch()
  writeFiles(folder, { dies: "#!/bin/sh\necho secret; exit 7\n" }, 0o755)
  const ask = (name) =>
    new HostAccount([{ line: "v1", binary: join(folder, name) }], folder, { PATH: folder }).session("v1", "ses_a")
  await expect(ask("dies")).rejects.toThrow(/^it ended with code 7$/)
  await expect(ask("absent")).rejects.toMatchObject({ code: "ENOENT" })
})
