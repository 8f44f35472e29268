import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync } from "node:fs"
import { join } from "node:path"
import { cacheFolder } from "../../workspace/folders.ts"

/** Installs other people's packages beside the cached hosts, once. Gives their `node_modules`. */
export function installed(name, ...packages) {
  const cwd = join(cacheFolder(process.env), "test-packages", name)
  if (!existsSync(join(cwd, "package-lock.json"))) {
    mkdirSync(cwd, { recursive: true })
    const flags = ["--prefix=.", "--legacy-peer-deps", "--ignore-scripts"]
    execFileSync("npm", ["install", ...flags, ...packages], { cwd, stdio: "pipe" })
  }
  return join(cwd, "node_modules")
}
