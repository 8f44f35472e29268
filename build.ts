import { existsSync, renameSync, rmSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { build } from "esbuild"

const root = fileURLToPath(new URL(".", import.meta.url))
const [draft, dist] = [`${root}.dist-${process.pid}`, `${root}dist`]

// Bundled and split, so that a command reads only the few files it needs before it answers.
await build({
  absWorkingDir: root,
  entryPoints: { waybill: "cli/main.ts", index: "index.ts" },
  outdir: draft,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["gpt-tokenizer", "pino", "write-file-atomic"],
  // Bundled CommonJS libraries still require Node's own modules.
  banner: {
    js: 'import { createRequire as __require_at } from "node:module"; const require = __require_at(import.meta.url);',
  },
  logLevel: "warning",
})

// Two first runs may build at once. Neither sees half a bundle, and the slower one gives way.
try {
  renameSync(draft, dist)
} catch (error) {
  rmSync(draft, { recursive: true })
  if (!existsSync(dist)) throw error
}
