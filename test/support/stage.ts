import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, beforeAll } from "vitest"
import { auditWorktree } from "../../audit/worktree-audit.ts"
import manifest from "../../package.json" with { type: "json" }
import { temporaryFolder } from "../../qualification/hosts/cleanup.ts"
import { createSandbox, pinnedHost } from "../../qualification/hosts/index.ts"
import { conversations, startProvider } from "../../qualification/provider/index.ts"
import { runProcess } from "../../workspace/process.ts"
import { root, waybill, writeTree } from "./command.ts"
import { withTestCalls } from "./server.ts"

export const LINES = ["v1", "v2"]
export const WAYBILL = root.replace(/\/$/, "")
export const SABOTEUR = join(root, "fixtures/plugins/saboteur")
export const EARLY = join(root, "fixtures/plugins/early")
export const RULE = {
  ".waybill/context/style.md": "Use tabs, and never edit generated files.\n",
  "note.txt": "A note.\n",
}

export const occurrences = (text, part) => text.split(part).length - 1
export const blocksIn = ({ raw }) => occurrences(raw, "[waybill v1 begin ")

/** A real host in a sandbox, with the scripted provider. Add to `replies` to script a prompt. A plugin may be `{ source, options }`. */
export async function openStage(line, { plugins = [WAYBILL], ...options } = {}) {
  const replies = {}
  const provider = await startProvider({ script: conversations(replies) })
  const written = temporaryFolder(join(tmpdir(), "waybill-plugins-"))
  const entries = plugins.map((plugin, at) =>
    plugin.source
      ? [writeTree(join(written.path, `${at}`), { "index.js": plugin.source }), plugin.options ?? {}]
      : plugin,
  )
  const host = await pinnedHost(line)
  const sandbox = await createSandbox({ host, provider, plugins: entries, ...options })
  const stage = {
    ...sandbox,
    host,
    provider,
    replies,
    server: undefined,
    async start() {
      stage.server = await withTestCalls(line, await sandbox.serve())
    },
    exec: (cwd, args) => runProcess(host.binary, args, { cwd, env: sandbox.env }),
    /** Starts a session without a title call, and runs one turn in it. */
    async session(directory, prompt, choices = {}) {
      const id = await stage.server.createSession(directory, { title: "Test", ...choices })
      await stage.server.prompt(id, prompt)
      return id
    },
    requestsOf: (id) => provider.requests.filter(({ session }) => session === id),
    audit: (directory, session, more = {}) =>
      auditWorktree({ directory, env: sandbox.env, session, recordsOnly: true, ...more }),
    verdicts: async (...args) => (await stage.audit(...args)).calls.map(({ verdict }) => verdict),
    waybill: (cwd, ...args) => waybill(args, { cwd, env: sandbox.env }),
    /** An unbuilt copy of the package. If `file` is given, its first class cannot be made, or it cannot be loaded. */
    copyOfPackage(name, file) {
      const folder = join(sandbox.root, name)
      for (const part of ["package.json", ...manifest.files.filter((each) => /^(?!dist)[\w.]+$/.test(each))]) {
        cpSync(join(root, part), join(folder, part), { recursive: true })
      }
      symlinkSync(join(root, "node_modules"), join(folder, "node_modules"))
      const source = file && readFileSync(join(folder, file), "utf8")
      const broken = source?.replace(
        source.includes("constructor(") ? /constructor\(.*\{$/m : /^/,
        '$& throw new Error("Broken");',
      )
      if (file) writeFileSync(join(folder, file), broken)
      return folder
    },
    async close() {
      await sandbox.close()
      await provider.close()
      written.remove()
    },
  }
  return stage
}

/** One running server for all the tests of a `describe`. */
export function useStage(line, options = {}) {
  let stage
  beforeAll(async () => {
    stage = await openStage(line, options)
    await stage.start()
  })
  afterAll(() => stage?.close())
  return new Proxy({}, { get: (_, key) => stage[key] })
}
