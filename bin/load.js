import { accessSync, constants, existsSync, readFileSync, statSync } from "node:fs"
import { fileURLToPath } from "node:url"

const root = new URL("../", import.meta.url)

/**
 * Loads an entry of the bundle, building it first if this copy came from git or has changed since. npm would do that in a `prepare`
 * script, but OpenCode cannot install a git package that has one.
 */
export async function load(bundled, source) {
  const entry = new URL(`dist/${bundled}`, root)
  if (existsSync(entry) && isFresh()) return import(entry)
  const { register } = await import("tsx/esm/api")
  register({ tsconfig: false })
  if (!isWritable(root)) return import(new URL(source, root))
  await import(new URL("build.ts", root))
  return import(entry)
}

/** Only a checkout changes in place. A package's files lose their dates, and are replaced together. */
function isFresh() {
  if (root.pathname.includes("/node_modules/")) return true
  try {
    const sources = Object.entries(JSON.parse(readFileSync(new URL("dist/sources.json", root), "utf8")))
    const folder = fileURLToPath(root)
    return sources.every(([path, changed]) => statSync(folder + path).mtimeMs === changed)
  } catch {
    return false
  }
}

function isWritable(folder) {
  try {
    accessSync(folder, constants.W_OK)
    return true
  } catch {
    return false
  }
}
