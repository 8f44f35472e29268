import { spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { root, scratch } from "./support/command.ts"

const FORBIDDEN = [
  ["workspace/a.ts", "../records/types.ts"],
  ["compiler/a.ts", "node:fs"],
  ["records/a.ts", "../workspace/disk.ts"],
  ["candidates/a.ts", "../compiler/compile.ts"],
  ["candidates/discover/a.ts", "../select/judge.ts"],
  ["candidates/discover/b.ts", "../catalog.ts"],
  ["candidates/select/a.ts", "node:fs"],
  ["candidates/select/b.ts", "fs/promises"],
  ["candidates/select/c.ts", "../../workspace/disk.ts"],
  ["candidates/select/d.ts", "../../workspace/worktree.ts"],
  ["candidates/select/e.ts", "../discover/inventory.ts"],
  ["candidates/select/f.ts", "../../workspace/settings.ts", "watchSettings"],
  ["candidates/parse/a.ts", "node:fs"],
  ["transport/b.ts", "node:fs"],
  ["transport/c.ts", "../workspace/disk.ts"],
  ["transport/d.ts", "../candidates/catalog.ts"],
  ["transport/e.ts", "../candidates/discover/inventory.ts"],
  ["transport/a.ts", "../records/reader.ts"],
  ["observer/a.ts", "../transport/block.ts"],
  ["observer/b.ts", "../plugin/host.ts"],
  ["reconcile/a.ts", "../records/reader.ts"],
  ["reconcile/b.ts", "../transport/block.ts"],
  ["audit/a.ts", "../candidates/catalog.ts"],
  ["plugin/a.ts", "../qualification/scripted.ts"],
  ["plugin/injector/a.ts", "../../reconcile/leaks.ts"],
  ["plugin/injector/b.ts", "../../observer/echoes.ts"],
  ["plugin/injector/c.ts", "../../audit/retention.ts"],
  ["plugin/hosts/v1/a.ts", "../../../observer/observer.ts"],
  ["qualification/a.ts", "../experiment/suite.ts"],
  ["experiment/a.ts", "../cli/terminal.ts"],
]
const ALLOWED = [
  ["candidates/select/g.ts", "../../workspace/settings.ts"],
  ["candidates/b.ts", "../compiler/types.ts"],
  ["plugin/hosts/v1/start.ts", "../../../observer/hosts/v1.ts"],
]
const CYCLE = [
  ["cli/a.ts", "./b.ts"],
  ["cli/b.ts", "./a.ts"],
]

test("the linter fails each import that the rooms forbid, and a cycle, even of types", () => {
  const files = [...FORBIDDEN, ...ALLOWED, ...CYCLE].map(([file, from, name = "A"]) => [
    file,
    `import type { ${name} } from "${from}"\nexport type B = ${name}\n`,
  ])
  const cwd = scratch({
    ...Object.fromEntries(files),
    ".gitignore": "dist",
    "biome.json": readFileSync(join(root, "biome.json")),
  })
  const biome = join(root, "node_modules/@biomejs/biome/bin/biome")
  const args = [biome, "lint", "--reporter=github", "--max-diagnostics=none"]
  const { status, stdout } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" })
  const failed = [...stdout.matchAll(/(?:noRestrictedImports|noImportCycles),file=([^,]+)/g)].map(([, file]) =>
    file.replace(`${cwd}/`, ""),
  )
  expect([status, failed.sort()]).toEqual([1, [...FORBIDDEN, ...CYCLE].map(([file]) => file).sort()])
})
