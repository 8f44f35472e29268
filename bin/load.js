import { once } from "node:events"
import { existsSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { dist, isFresh, root } from "./sources.js"

/**
 * Imports an entry of build.js, building it first if there is no fresh bundle. npm would build in a `prepare` script,
 * but OpenCode cannot install a git package that has one.
 */
export async function load(name) {
  const fresh = existsSync(entryIn(dist, name)) && isFresh(name)
  const folder = fresh ? dist : await build(name, dist).catch(() => build(name, temporaryFolder()))
  return import(pathToFileURL(entryIn(folder, name)).href)
}

const entryIn = (folder, name) => join(folder, name, "index.mjs")

/** In a worker, so that builds in one host do not share esbuild's process, which each of them ends. */
async function build(name, folder) {
  const { Worker } = await import("node:worker_threads")
  await once(new Worker(join(root, "build.js"), { execArgv: [], workerData: { names: [name], folder } }), "exit")
  return folder
}

/** For a copy that cannot be written to. */
function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "waybill-bundle-"))
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }))
  return folder
}
