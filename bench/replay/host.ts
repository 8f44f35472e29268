import { existsSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { auditWorktree } from "../../audit/worktree-audit.ts"
import { firstWorld, openCatalog } from "../../candidates/catalog.ts"
import type { Rule } from "../../candidates/parse/rule.ts"
import { markInstalled } from "../../qualification/hosts/home.ts"
import { createSandbox, type Line, packageFolder, pinnedHost } from "../../qualification/hosts/index.ts"
import { type ProviderRequest, type Script, startProvider } from "../../qualification/provider/index.ts"
import type { Receipt } from "../../records/types.ts"
import { git } from "../../workspace/git.ts"
import type { Commit } from "./commits.ts"
import { planWork } from "./script.ts"

export interface Replay {
  requests: ProviderRequest[]
  receipts: Receipt[]
  rules: readonly Rule[]
  /** The files that were read or written. */
  touched: string[]
}

/** A repository's own config could start its programs or name other servers, so only its rules and source are checked out. */
const OWN_CONFIG = [
  "opencode.json",
  "opencode.jsonc",
  ".opencode/opencode.json",
  ".opencode/opencode.jsonc",
  ...["plugin", "plugins", "tool", "tools", "package.json"].map((name) => `.opencode/${name}`),
]

export async function openHost(line: string, hasWaybill: boolean) {
  let script: Script = () => undefined
  const provider = await startProvider({ script: (request) => script(request) })
  const plugins = hasWaybill ? [packageFolder()] : []
  const sandbox = await createSandbox({
    host: await pinnedHost(line as Line),
    provider,
    plugins,
    commands: true,
    timeout: 300_000,
  })
  const server = await sandbox.serve()

  async function replay(commit: Commit): Promise<Replay> {
    const directory = join(sandbox.root, "projects", commit.id.slice(0, 8))
    git(sandbox.root, "clone", "--shared", "--no-checkout", commit.repository, directory)
    git(directory, "checkout", "-B", "main", `${commit.id}^`)
    for (const name of OWN_CONFIG) rmSync(join(directory, name), { recursive: true, force: true })
    if (existsSync(join(directory, ".opencode"))) markInstalled(join(directory, ".opencode"))
    const work = planWork(commit, directory, sandbox.tools)
    script = work.script
    const session = await server.createSession(directory, { title: "Replay", model: "anthropic/m1" })
    for (const prompt of work.prompts) await server.prompt(session, prompt)
    const wrong = commit.files.find(
      ({ path, after }) => readFileSync(join(directory, path), "utf8").trim() !== after.trim(),
    )
    if (wrong) throw new Error(`The replay of ${commit.id} did not leave ${wrong.path} as that commit has it.`)
    const { env } = sandbox
    const receipts = hasWaybill ? (await auditWorktree({ directory, env, session, recordsOnly: true })).calls : []
    const touched = [...work.read, ...commit.files.map(({ path }) => path)]
    const view = hasWaybill ? await openCatalog({ worktree: directory, env }).survey(firstWorld()) : undefined
    rmSync(directory, { recursive: true, force: true })
    return { requests: provider.requests.splice(0), receipts, rules: view?.ruleSet.rules ?? [], touched }
  }

  return { replay, close: () => sandbox.close().finally(provider.close) }
}
