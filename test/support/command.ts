import { execFile } from "node:child_process"
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { onTestFinished } from "vitest"

export const root = fileURLToPath(new URL("../..", import.meta.url))

/** With WAYBILL_TEST_SOURCE=1 the command runs from source, which saves the build while developing. */
export const command = process.env.WAYBILL_TEST_SOURCE
  ? [join(root, "node_modules/tsx/dist/cli.mjs"), join(root, "cli/main.ts")]
  : [join(root, "bin/waybill.js")]

/** Runs the command with nothing of this process's environment but PATH. */
export function waybill(args, { cwd, env = {} }) {
  return new Promise((resolve) => {
    const options = { cwd, env: { PATH: process.env.PATH, ...env }, maxBuffer: 2 ** 28 }
    const child = execFile(process.execPath, [...command, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr, json: () => JSON.parse(stdout) }),
    )
    child.stdin.end()
  })
}

export function writeTree(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content)
  }
  return folder
}

/** A folder that is removed when the test ends. */
export function scratch(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "waybill-test-")))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return writeTree(folder, files)
}
