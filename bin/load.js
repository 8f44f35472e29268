import { canBuild, isBuilt, root } from "./built.js"

/**
 * Loads an entry of the bundle, building it first if this copy came from git or has changed since. npm would do that in a `prepare`
 * script, but OpenCode cannot install a git package that has one.
 */
export async function load(bundled, source) {
  const entry = new URL(`dist/${bundled}`, root)
  if (isBuilt(entry)) return import(entry)
  const { register } = await import("tsx/esm/api")
  register({ tsconfig: false })
  if (!canBuild()) return import(new URL(source, root))
  await import(new URL("build.ts", root))
  return import(entry)
}
