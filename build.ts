import { mkdirSync, statSync } from "node:fs"
import { basename, dirname } from "node:path"
import { fileURLToPath } from "node:url"
import { build, stop } from "esbuild"
import writeAtomically from "write-file-atomic"

const root = fileURLToPath(new URL(".", import.meta.url))
const dist = `${root}dist/`

/** Split, so that a command or a host reads only the few files that it needs. Gives the files that went in. */
async function bundle(
  outdir: string,
  entryPoints: Record<string, string>,
  unbundled: string[] = [],
): Promise<string[]> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints,
    outdir,
    write: false,
    metafile: true,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    external: ["gpt-tokenizer", "write-file-atomic", ...unbundled],
    // Bundled CommonJS libraries still require Node's own modules.
    banner: {
      js: 'import { createRequire as __require_at } from "node:module"; const require = __require_at(import.meta.url);',
    },
    logLevel: "silent",
  })
  // Chunks are named by their content and entries go last, so whatever runs or builds meanwhile finds all it needs.
  const isEntry = ({ path }: { path: string }): number => Number(basename(path, ".js") in entryPoints)
  for (const { path, contents } of outputFiles.sort((a, b) => isEntry(a) - isEntry(b))) {
    mkdirSync(dirname(path), { recursive: true })
    writeAtomically.sync(path, Buffer.from(contents), { fsync: false })
  }
  return Object.keys(metafile.inputs)
}

// A host may be the one that builds, and should not keep esbuild's process.
const inputs = await Promise.all([
  // These libraries serve commands that are slow anyway, where a second copy would only add weight.
  bundle(dist, { waybill: "cli/main.ts", index: "index.ts" }, ["unbash", "undici", "ws", "yaml"]),
  bundle(`${dist}plugin`, { server: "plugin/server.ts" }),
]).finally(stop)

// By these, bin/built.js knows when to build again. The libraries change only with package.json or its lock.
const own = inputs.flat().filter((path) => /^(?!node_modules|\.\.).*\.ts$/.test(path))
const sources = [...own, "build.ts", "package.json", "node_modules/.package-lock.json"].flatMap((path) => {
  const changed = statSync(root + path, { throwIfNoEntry: false })?.mtimeMs
  return changed === undefined ? [] : [[path, changed]]
})
writeAtomically.sync(`${dist}sources.json`, JSON.stringify(Object.fromEntries(sources)), { fsync: false })
