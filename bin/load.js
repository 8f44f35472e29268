import { accessSync, constants, existsSync } from "node:fs"

const root = new URL("../", import.meta.url)

/**
 * Loads an entry of the bundle, building it first if this copy came from git. npm would do that in a `prepare`
 * script, but OpenCode cannot install a git package that has one.
 */
export async function load(bundled, source) {
  const entry = new URL(`dist/${bundled}`, root)
  if (existsSync(entry)) return import(entry)
  const { register } = await import("tsx/esm/api")
  register({ tsconfig: false })
  if (!isWritable(root)) return import(new URL(source, root))
  await import(new URL("build.ts", root))
  return import(entry)
}

function isWritable(folder) {
  try {
    accessSync(folder, constants.W_OK)
    return true
  } catch {
    return false
  }
}
