import { mkdirSync, statSync } from "node:fs"
import { basename } from "node:path"
import { fileURLToPath } from "node:url"
import { build } from "esbuild"
import writeAtomically from "write-file-atomic"

const root = fileURLToPath(new URL(".", import.meta.url))
const dist = `${root}dist/`

// Bundled and split, so that a command reads only the few files it needs before it answers.
const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: { waybill: "cli/main.ts", index: "index.ts" },
  outdir: dist,
  write: false,
  metafile: true,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["gpt-tokenizer", "write-file-atomic"],
  // Bundled CommonJS libraries still require Node's own modules.
  banner: {
    js: 'import { createRequire as __require_at } from "node:module"; const require = __require_at(import.meta.url);',
  },
  logLevel: "warning",
})

// Chunks are named by their content and entries go last, so a command that runs or builds meanwhile finds all it needs.
const isEntry = ({ path }: { path: string }): number => Number(/^(?:waybill|index)\.js$/.test(basename(path)))
mkdirSync(dist, { recursive: true })
for (const { path, contents } of outputFiles.sort((a, b) => isEntry(a) - isEntry(b)))
  writeAtomically.sync(path, Buffer.from(contents), { fsync: false })

// By these, bin/load.js knows when to build again. The libraries change only with package.json or its lock.
const own = Object.keys(metafile.inputs).filter((path) => /^(?!node_modules|\.\.).*\.ts$/.test(path))
const sources = [...own, "build.ts", "package.json", "node_modules/.package-lock.json"].flatMap((path) => {
  const changed = statSync(root + path, { throwIfNoEntry: false })?.mtimeMs
  return changed === undefined ? [] : [[path, changed]]
})
writeAtomically.sync(`${dist}sources.json`, JSON.stringify(Object.fromEntries(sources)), { fsync: false })
