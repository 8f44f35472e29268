import { join } from "node:path"
import { worktreeFolder } from "../../records/folders.ts"
import { roughTokens } from "../../records/format.ts"
import { toBlock } from "../../transport/block.ts"
import { scratch, waybill } from "../support/command.ts"
import { BODIES, recording } from "../support/recording.ts"

/** A block of these items, and the record of it. `left` maps the items that stayed out to their gates' words. */
export function bundleOf(texts, left = {}, countTokens = roughTokens) {
  const labelled = Object.entries(texts).map(([name, text]) => [name, `<item source="${name}">\n${text}\n</item>`])
  const block = toBlock(labelled.map(([, text]) => text).join("\n"))
  const items = labelled.map(([name, text], at) => {
    const start = block.indexOf(text)
    const end = start + text.length + (at < labelled.length - 1 ? 1 : 0)
    return { name, form: "full", start, end, tokens: countTokens(block.slice(start, end)) }
  })
  const entry = (name, decision, reason, detail) => ({ id: `${name}#full`, decision, reason, detail, cost: 20 })
  const trace = [
    ...items.map(({ name }) => entry(name, "admitted", "earned", null)),
    ...Object.entries(left).map(([name, detail]) => ({
      ...entry(name, "rejected", "scope_ineligible", detail),
      gate: detail.split(":")[0],
    })),
  ]
  return { block, tokens: countTokens(block), budget: 8000, items, blocking: [], trace }
}

export const BUNDLE = bundleOf({ "tabs.md": "Use tabs.", "tests.md": "Run the tests." })

/** The system text as V1 writes it. */
export function hostText(worktree) {
  return [
    "You are opencode, an interactive CLI tool.",
    `Here is some useful information about the environment you are running in:\n<env>\n  ${worktree}\n</env>`,
    "Instructions from: /home/someone/.config/opencode/AGENTS.md\nBe kind.\n",
    `Instructions from: ${worktree}/AGENTS.md\nBe brief.\n`,
    "Skills provide specialized instructions.\n<available_skills>\n</available_skills>",
  ].join("\n")
}

/** A worktree with a state folder of its own, sessions to write into it, and the command to read them. */
export function project(home = scratch({ "project/.git/HEAD": "ref: refs/heads/main\n" })) {
  const worktree = join(home, "project")
  const folder = worktreeFolder(join(home, ".local/state/waybill"), worktree)

  function session(id = "ses_a", parent = undefined) {
    const records = recording(folder, { session: id, parent, worktree })
    /** One good call, but for what it is told. `edit` changes the system text, and `body` writes the whole request. */
    async function step(given = {}) {
      const { bundle = BUNDLE, agent = "build", model = "mock/m1", wire = "m1", purpose = "step" } = given
      const { history = [["user", "hello"]], edit = (text) => text, format = "anthropic" } = given
      const identity = { purpose, agent, model, wire }
      const ref = records.injector.text("bundle", Buffer.from(JSON.stringify(bundle)))
      records.injector.append({ type: "dispatch", at: Date.now(), ...identity, bundle: ref })
      const system = edit(`${hostText(worktree)}\n\n${bundle.block}`)
      const assembly = await records.observer.assembled(id, identity, [system], undefined, given.price)
      const { url, body } = BODIES[format](system, history, wire)
      const raw = given.body?.(system) ?? JSON.stringify({ ...body, ...given.extra })
      const sent = { url: given.frame ? undefined : `http://127.0.0.1${url}`, body: raw, wrapped: false }
      assembly.sent({ ...sent, ...given.sent?.(raw) }).answered(given.status ?? 200, given.frame)
      if (given.usage) records.observer.counted(id, Date.now() + 1, given.usage, given.cost)
      if (given.wrote) records.injector.append({ type: "write", items: [], required: [], ...given.wrote })
      return raw
    }
    return { ...records, step }
  }

  const run = (args, env = {}) => waybill(args, { cwd: worktree, env: { HOME: home, ...env } })
  return { home, worktree, folder, session, run }
}
