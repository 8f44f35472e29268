import { canBuild, isBuilt, isPackage, root } from "./built.js"

/** Long enough for the host to have started. */
const BUILD_AFTER = 10_000

// The bundle loads much faster than the source.
const bundle = new URL("dist/plugin/server.js", root)
const isReady = isBuilt(bundle)

// No command ever runs in a copy that the host installed from git, so it is built here, for the next start.
if (!isReady && isPackage && canBuild())
  setTimeout(() => import(new URL("build.ts", root).href).catch(() => {}), BUILD_AFTER).unref()

export default (await import((isReady ? bundle : new URL("plugin/server.ts", root)).href)).default
