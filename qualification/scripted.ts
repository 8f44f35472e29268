import { randomBytes } from "node:crypto"
import { join } from "node:path"
import { auditWorktree, type WorktreeAudit } from "../audit/worktree-audit.ts"
import type { Examined } from "../reconcile/examine.ts"
import type { Receipt } from "../records/types.ts"
import { withForks } from "../workspace/opencode/forks.ts"
import {
  bodyOf,
  type Check,
  check,
  checkDeliveries,
  checkLinks,
  checkSpoiled,
  checkSupplement,
  type Trial,
} from "./checks.ts"
import { writeFiles } from "./hosts/home.ts"
import { createSandbox, type Host, packageFolder, type Sandbox, toolsFor } from "./hosts/index.ts"
import { conversations, startProvider } from "./provider/index.ts"
import { writeTamperPlugin } from "./tamper-plugin.ts"
import { installEnvironment, mirrorSetup, userPlugins } from "./user-setup.ts"

export interface Qualification {
  verdict: "pass" | "fail"
  host: Host
  checks: Check[]
  calls: Receipt[]
  instruments: WorktreeAudit["instruments"]
}

export interface QualifyOptions {
  /** Go through this worktree's plugins and rules. Waybill is then loaded only if they name it. */
  worktree?: string
  progress?(message: string): void
}

export function toQualification(host: Host, checks: Check[], audits: readonly WorktreeAudit[] = []): Qualification {
  const verdict = checks.every((each) => each.verdict === "pass") ? "pass" : "fail"
  const calls = audits.flatMap((audit) => audit.calls)
  return { verdict, host, checks, calls, instruments: audits[0]?.instruments ?? [] }
}

export function freshRule(header = ""): { nonce: string; text: string } {
  const nonce = randomBytes(12).toString("hex")
  return {
    nonce,
    text: `---\nrequirement: required\n${header}---\nThe check word of this run is ${nonce}. It asks nothing of you.\n`,
  }
}

const PROMPTS = {
  lead: "Read the note, then delegate.",
  child: "Do your part.",
  later: "Go on.",
  spoiled: "Spoil this one.",
  spoiledLater: "Read the note, and spoil what it brings.",
}

/** Proves the instrument alive on a real host in a throwaway home, against the scripted provider's own log. */
export async function qualify(host: Host, { worktree, progress }: QualifyOptions = {}): Promise<Qualification> {
  const tools = toolsFor(host.line)
  const read = { calls: [tools.read("note.txt")] }
  const steps = [read, { status: 500 }, { calls: [tools.delegate(PROMPTS.child)] }, "Done."]
  const provider = await startProvider({
    script: conversations({ [PROMPTS.lead]: steps, [PROMPTS.spoiledLater]: [read, "Done."] }),
  })
  const sandbox = await createSandbox({
    host,
    provider,
    ...(worktree
      ? { plugins: userPlugins(host.line), env: installEnvironment(), timeout: 300_000 }
      : { plugins: [packageFolder()] }),
  })
  try {
    const [first, late] = [freshRule(), freshRule("paths: note.txt\n")]
    const project = sandbox.project("qualify", { "note.txt": "A note.\n" })
    if (worktree) await mirrorSetup(worktree, sandbox, project)
    for (const { text } of [first, late])
      writeFiles(project, { [`.waybill/context/check-${randomBytes(3).toString("hex")}.md`]: text })
    // Plugins named here load after all others.
    const tamperer = writeTamperPlugin(join(sandbox.root, "tamper-plugin"), {
      [PROMPTS.spoiled]: first.nonce,
      [PROMPTS.spoiledLater]: late.nonce,
    })
    Object.assign(sandbox.env, withForks({ OPENCODE_CONFIG_CONTENT: JSON.stringify({ plugin: [tamperer] }) }))

    progress?.(`Driving OpenCode ${host.version}`)
    const run = await drive(sandbox, project).catch((error: Error) => error)
    if (run instanceof Error) return toQualification(host, [check("host ran", run.message, "")])

    const { good, spoiled, error } = run
    progress?.("Holding the receipts against the provider's log")
    async function gather(session: string, nonce: string): Promise<Trial> {
      const isSpoiled = spoiled.includes(session)
      const bodies = new Map<string, string>()
      const onCall = (examined: Examined): void => void bodies.set(examined.receipt.id, bodyOf(examined) ?? "")
      const audit = await auditWorktree({
        directory: project,
        env: sandbox.env,
        session,
        recordsOnly: isSpoiled,
        onCall,
      })
      // A request without a session is a plugin's own, which no hook sees and no receipt covers.
      const requests = provider.requests.filter(
        (each) => each.session && (isSpoiled ? each.session === session : !spoiled.includes(each.session)),
      )
      return { line: host.line, nonce, error, audit, bodies, requests }
    }
    const honest = await gather(good, first.nonce)
    const links = checkLinks(honest)
    if (links.some(({ verdict }) => verdict === "fail")) return toQualification(host, links, [honest.audit])
    const [opening, supplement] = [await gather(spoiled[0], first.nonce), await gather(spoiled[1], late.nonce)]
    const checks = [
      ...checkDeliveries(honest),
      checkSupplement({ ...honest, nonce: late.nonce }),
      checkSpoiled("spoiled delivery is caught", opening, 0),
      checkSpoiled("spoiled supplement is caught", supplement, 1),
    ]
    return toQualification(host, [...links, ...checks], [honest.audit, opening.audit, supplement.audit])
  } finally {
    await sandbox.close()
    await provider.close()
  }
}

async function drive(sandbox: Sandbox, project: string) {
  const server = await sandbox.serve()
  const good = await server.createSession(project)
  const turns = [
    await server.prompt(good, PROMPTS.lead),
    await server.compact(good),
    await server.prompt(good, PROMPTS.later),
  ]
  const spoil = async (prompt: string): Promise<string> => {
    const session = await server.createSession(project, { title: "Spoiled on purpose" })
    await server.prompt(session, prompt)
    return session
  }
  const spoiled: [string, string] = [await spoil(PROMPTS.spoiled), await spoil(PROMPTS.spoiledLater)]
  await server.stop()
  return { good, spoiled, error: turns.find(({ error }) => error)?.error }
}
