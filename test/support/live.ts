import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, beforeAll, onTestFinished } from "vitest"
import { temporaryFolder } from "../../qualification/hosts/cleanup.ts"
import { createSandbox, pinnedHost, toolsFor } from "../../qualification/hosts/index.ts"
import { conversations, startProvider } from "../../qualification/provider/index.ts"
import { waybill, writeTree } from "./command.ts"

export const LINES = ["v1", "v2"] as const

/**
 * `options` are those of createSandbox, and:
 * - `replies`: prompt text -> replies. Tests may add to `rig.replies` later.
 * - `script`: asked first; undefined falls through to `replies`.
 * - `plugins`: an entry may also be `{ source, options? }`, the text of a plugin's index.js.
 * - `serve: false` starts no server.
 */
function createRig(line, { replies = {}, script, plugins = [], serve = true, ...options }) {
  const byPrompt = conversations(replies)
  let written
  const rig = {
    line,
    replies,
    tools: toolsFor(line),
    /** What the provider received for one session. */
    requests: (session, purpose) =>
      rig.provider.requests.filter((sent) => sent.session === session && (!purpose || sent.purpose === purpose)),
    /** Runs our command in the sandbox's home. */
    waybill: (args, cwd) => waybill(args, { cwd, env: rig.sandbox.env }),
  }

  async function start() {
    rig.host = await pinnedHost(line)
    rig.provider = await startProvider({ script: async (request) => (await script?.(request)) ?? byPrompt(request) })
    written = temporaryFolder(join(tmpdir(), "waybill-plugins-"))
    const entries = plugins.map((plugin, at) =>
      plugin.source
        ? [writeTree(join(written.path, `plugin-${at}`), { "index.js": plugin.source }), plugin.options ?? {}]
        : plugin,
    )
    rig.sandbox = await createSandbox({ host: rig.host, provider: rig.provider, plugins: entries, ...options })
    if (serve) rig.server = await rig.sandbox.serve()
  }

  async function close() {
    await rig.sandbox?.close()
    await rig.provider?.close()
    written?.remove()
  }

  return { rig, start, close }
}

/** One rig for a whole `describe`. Its `host`, `provider`, `sandbox` and `server` are there once the tests run. */
export function sharedRig(line, options = {}) {
  const { rig, start, close } = createRig(line, options)
  beforeAll(start)
  afterAll(close)
  return rig
}

/** A rig for the running test alone. */
export async function startRig(line, options = {}) {
  const { rig, start, close } = createRig(line, options)
  onTestFinished(close)
  await start()
  return rig
}
