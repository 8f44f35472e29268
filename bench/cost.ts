import { auditWorktree } from "../audit/worktree-audit.ts"
import { writeFiles } from "../qualification/hosts/home.ts"
import { createSandbox, type Line, packageFolder, pinnedHost, toolsFor } from "../qualification/hosts/index.ts"
import { type ProviderRequest, startProvider } from "../qualification/provider/index.ts"
import { heading, report, seed } from "./measure.ts"
import { partsOf, price } from "./price.ts"
import { source } from "./standard-session.ts"

const [READS, RULES, FILE_BYTES] = [60, 10, 4300]

const fileOf = (at: number): string => `src/part${Math.floor((at * RULES) / READS)}/file${at}.ts`
const ruleOf = (at: number): string => `In part ${at}, name every exported function for what it returns.`

/** Sixty files in ten folders, and a one-line rule for each folder. */
function projectFiles(): Record<string, string> {
  const take = source(seed)
  const files = Array.from({ length: READS }, (_, at) => [fileOf(at), take(FILE_BYTES)])
  const rules = Array.from({ length: RULES }, (_, at) => [
    `.waybill/context/part${at}.md`,
    `---\npaths: src/part${at}/**\n---\n${ruleOf(at)}\n`,
  ])
  return Object.fromEntries([...files, ...rules])
}

/** The steps of one session, as the provider read them. Without `settings`, the host is bare. */
async function runSession(line: Line, model: string, settings?: object): Promise<ProviderRequest[]> {
  const provider = await startProvider({
    script({ messages }) {
      const done = messages.filter(({ role }) => role === "tool").length
      return done < READS ? { calls: [toolsFor(line).read(fileOf(done))] } : "Done."
    },
  })
  const sandbox = await createSandbox({
    host: await pinnedHost(line),
    provider,
    plugins: settings ? [packageFolder()] : [],
  })
  try {
    writeFiles(sandbox.env.XDG_CONFIG_HOME, { "waybill/config.json": JSON.stringify(settings ?? {}) })
    const directory = sandbox.project("app", projectFiles())
    const server = await sandbox.serve()
    const session = await server.createSession(directory, { title: "Bench", model })
    await server.prompt(session, "Review the code.")
    await server.stop()
    const last = partsOf(provider.requests.at(-1)).join()
    const rules = Array.from({ length: RULES }, (_, at) => last.split(ruleOf(at)).length - 1)
    const audit = settings && (await auditWorktree({ directory, env: sandbox.env, session, recordsOnly: true }))
    if (
      provider.requests.length !== READS + 1 ||
      (audit && (audit.verdict !== "pass" || rules.some((copies) => copies !== 1)))
    )
      throw new Error(`The session on ${model} did not run, or not deliver, as planned.`)
    return provider.requests
  } finally {
    await sandbox.close()
    await provider.close()
  }
}

export async function run(): Promise<void> {
  for (const line of ["v1", "v2"] as const) {
    heading(`The cost session on real OpenCode ${line.toUpperCase()}, on the scripted provider`)
    const bare = price(await runSession(line, "anthropic/m1"))
    const appended = price(await runSession(line, "anthropic/m1", {}))
    const folded = price(await runSession(line, "anthropic/m1", { late_rules: "fold" }))
    report("the last request without Waybill", bare.last, "tokens")
    report("input cost with it, over that without", 100 * (appended.cost / bare.cost - 1), "%", 2)
    report("  requests that do not extend the one before", appended.breaks, "", 0)
    report('input cost with "late_rules": "fold"', folded.cost / bare.cost, "x")
    if (line === "v1") continue
    const frames = (await runSession(line, "openai/m1", {})).slice(1)
    report(
      "WebSocket frames that resend the history",
      frames.filter(({ body }) => !body.previous_response_id).length,
      "",
      0,
    )
  }
}
