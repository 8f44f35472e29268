// Bundles one entry as the loader's worker, or all of them when run by hand.
import { mkdirSync } from "node:fs"
import { dirname, join } from "node:path"
import { pathToFileURL } from "node:url"
import { workerData } from "node:worker_threads"
import { build, stop } from "esbuild"
import writeAtomically from "write-file-atomic"
import { digestOf, dist, root } from "./bin/sources.js"

const ENTRIES = {
  command: "cli/main.ts",
  library: "index.ts",
  server: "plugin/server.ts",
  tui: "plugin/tui.ts",
  experiment: "experiment/run/entry.ts",
}

async function bundle(name, folder) {
  // A bundle outside the package still finds the package's files and libraries.
  const url = folder === dist ? "import.meta.url" : JSON.stringify(pathToFileURL(join(root, "build.js")))
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: { index: ENTRIES[name] },
    outdir: join(folder, name),
    outExtension: { ".js": ".mjs" },
    write: false,
    metafile: true,
    bundle: true,
    // A command reads only the chunks that it needs. A host reads one file, once, so it can be replaced at any time.
    splitting: name === "command",
    format: "esm",
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    // Bundled CommonJS libraries still require Node's own modules, and one asks for its file's name.
    banner: {
      js: `import { createRequire as __require_at } from "node:module"; const require = __require_at(${url});`,
    },
    define: { "import.meta.url": url, __filename: url },
    logLevel: "silent",
  })
  // Chunks are named by their content and the entry goes last, so whatever runs or builds meanwhile finds all it needs.
  const isEntry = ({ path }) => Number(path.endsWith("index.mjs"))
  for (const { path, contents } of outputFiles.sort((a, b) => isEntry(a) - isEntry(b))) write(path, contents)

  // package.json stands for the libraries.
  const own = Object.keys(metafile.inputs).filter((path) => /^(?!node_modules|\.\.).*\.ts$/.test(path))
  const files = [...own, "build.js", "package.json"]
  write(join(folder, name, "sources.json"), JSON.stringify({ files, digest: digestOf(files) }))
}

function write(path, contents) {
  mkdirSync(dirname(path), { recursive: true })
  writeAtomically.sync(path, Buffer.from(contents), { fsync: false })
}

const { names, folder } = workerData ?? { names: Object.keys(ENTRIES), folder: dist }
// A host may be the one that builds, and should not keep esbuild's process.
await Promise.all(names.map((name) => bundle(name, folder))).finally(stop)
