import { auditWorktree, type WorktreeAudit } from "../audit/worktree-audit.ts"
import { writeFiles } from "../qualification/hosts/home.ts"
import { createSandbox, type Line, packageFolder, pinnedHost, toolsFor } from "../qualification/hosts/index.ts"
import { type ProviderRequest, type Reply, startProvider } from "../qualification/provider/index.ts"
import { heading, report, seed } from "./measure.ts"
import { countOf, price } from "./price.ts"
import { source } from "./standard-session.ts"

const [TURNS, READS, FILE_BYTES] = [21, 11, 4300]
const THREADS = ["api", "web", "docs"]
const fileOf = (turn: number, at: number): string => `${THREADS[turn % 3]}/file${turn}-${at}.ts`

/** The threads take turns. With `notes`, six of the turns begin with one. */
async function runSession(
  line: Line,
  settings: { threads?: string; notes?: boolean },
): Promise<{ requests: ProviderRequest[]; audit: WorktreeAudit }> {
  const replies: Reply[] = []
  const provider = await startProvider({
    script: (request) => ({ ...replies.shift(), usage: { input: countOf(request) } }),
  })
  const config = { provider: { anthropic: { models: { m1: { limit: { context: 1_000_000, output: 4000 } } } } } }
  const sandbox = await createSandbox({ host: await pinnedHost(line), provider, plugins: [packageFolder()], config })
  try {
    writeFiles(sandbox.env.XDG_CONFIG_HOME, { "waybill/config.json": JSON.stringify(settings) })
    const take = source(seed)
    const files = Array.from({ length: TURNS * READS }, (_, at) => [
      fileOf(Math.floor(at / READS), at % READS),
      take(FILE_BYTES),
    ])
    const rules = THREADS.map((name) => [
      `.waybill/context/${name}.md`,
      `---\npaths: ${name}/**\n---\nKeep ${name} small.\n`,
    ])
    const directory = sandbox.project("app", Object.fromEntries([...files, ...rules]))
    const server = await sandbox.serve()
    const session = await server.createSession(directory, { title: "Bench", model: "anthropic/m1" })
    for (let turn = 0; turn < TURNS; turn++) {
      const note = {
        name: "waybill_note",
        input: { kind: "decision", text: `Decision ${turn}: amounts stay in cents.` },
      }
      const reads = Array.from({ length: READS }, (_, at) => ({ calls: [toolsFor(line).read(fileOf(turn, at))] }))
      if (settings.notes && turn % 4 === 0) reads[0].calls.push(note)
      replies.push(...reads, { text: `Part ${turn} is reviewed.` })
      const prompt = `Review part ${turn}.`
      await (settings.threads
        ? server.command(session, "thread", `${THREADS[turn % 3]} ${prompt}`)
        : server.prompt(session, prompt))
    }
    await server.stop()
    const audit = await auditWorktree({ directory, env: sandbox.env, session, recordsOnly: true })
    if (audit.verdict !== "pass" || provider.requests.length !== TURNS * (READS + 1))
      throw new Error("The session of threads did not run, or not deliver, as planned.")
    return { requests: provider.requests, audit }
  } finally {
    await sandbox.close()
    await provider.close()
  }
}

export async function run(): Promise<void> {
  for (const line of ["v1", "v2"] as const) {
    heading(`Three threads, ${TURNS} turns and ${TURNS * (READS + 1)} calls on real OpenCode ${line.toUpperCase()}`)
    const whole = price((await runSession(line, {})).requests).cost
    const { requests, audit } = await runSession(line, { threads: "manual" })
    const saved = 1 - price(requests).cost / whole
    report("input cost with threads, against that without", 100 * (1 - saved), "%", 45)
    report("the saving, as the audit reckons it", 100 * (audit.threads?.share ?? 0), "%")
    report("  its error", 100 * Math.abs((audit.threads?.share ?? 0) / saved - 1), "%", 5)
    report(
      "  the error of its `net`, in tokens",
      100 * Math.abs((audit.threads?.net ?? 0) / (saved * whole) - 1),
      "%",
      5,
    )
    report(
      "six notes, over the session without",
      100 * (price((await runSession(line, { notes: true })).requests).cost / whole - 1),
      "%",
      1,
    )
  }
}
