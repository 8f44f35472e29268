// Does the audit agree with Ollama's own log on whether a prompt was cut?
import { auditWorktree } from "../../audit/worktree-audit.ts"
import { CHAT_PACKAGE } from "../../qualification/hosts/config.ts"
import { createSandbox, pinnedHost } from "../../qualification/hosts/index.ts"
import { startProvider } from "../../qualification/provider/index.ts"
import { packageFolder } from "../../workspace/folders.ts"
import { startOllama } from "./ollama.ts"

/** Without these tools, the first prompt lies between the default window and the model's own, which is 8,192. */
const DENIED = { task: "deny", subagent: "deny", todowrite: "deny", skill: "deny" }

/** The smallest will do. */
const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

export async function run(): Promise<void> {
  console.log(`\nTruncation, with ${MODEL} on Ollama`)
  // The sandbox sends all else here, to be refused.
  const provider = await startProvider()
  for (const window of [undefined, "8192"]) {
    const ollama = await startOllama(MODEL, { OLLAMA_CONTEXT_LENGTH: window })
    for (const line of ["v1", "v2"] as const) {
      const local = { npm: CHAT_PACKAGE, options: { baseURL: `${ollama.url}/v1` }, models: { local: {} } }
      const config = { model: "real/local", provider: { real: local }, enabled_providers: ["real"], permission: DENIED }
      const sandbox = await createSandbox({
        host: await pinnedHost(line),
        provider,
        plugins: [packageFolder()],
        config,
        timeout: 600_000,
      })
      const rules = Array.from(
        { length: 100 },
        (_, at) => `- Rule ${at}: keep module ${at} small, test it, and write down why it was changed.`,
      )
      const directory = sandbox.project("app", { ".waybill/context/style.md": rules.join("\n") })
      const seen = ollama.log().length
      const { stderr } = await sandbox.run(directory, "Say hello.", { title: "Test" })
      const { verdict, calls } = await auditWorktree({ directory, env: sandbox.env })
      const cut = /truncating input prompt" limit=(\d+) prompt=(\d+)/.exec(ollama.log().slice(seen))
      const agrees = cut ? calls[0]?.verdict === "truncated" : verdict === "pass"
      console.log(
        `  ${line}, window ${window ?? "default"}: Ollama ${cut ? `cut ${cut[2]} tokens to ${cut[1]}` : "cut nothing"};`,
        `${calls.map((call) => `${call.verdict} at ${call.usage?.input} tokens and ${call.bytes} bytes`).join(", ")}; the audit is ${verdict};`,
        `${stderr.includes("OLLAMA_CONTEXT_LENGTH") ? "the host told the remedy" : "no notice"}${agrees ? "" : "; MISSED"}`,
      )
      if (!agrees) process.exitCode = 1
      await sandbox.close()
    }
    await ollama.stop()
  }
  await provider.close()
}
