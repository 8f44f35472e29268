import { rmSync } from "node:fs"
import { build } from "esbuild"

rmSync("dist", { recursive: true, force: true })

// Bundled and split, so that a command reads only the few files it needs before it answers.
await build({
  entryPoints: { waybill: "cli/main.ts", index: "index.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["gpt-tokenizer", "pino"],
  loader: { ".eta": "text", ".css": "text" },
  // Bundled CommonJS libraries still require Node's own modules.
  banner: {
    js: 'import { createRequire as __require_at } from "node:module"; const require = __require_at(import.meta.url);',
  },
  logLevel: "warning",
})
