import { git } from "../../workspace/git.ts"
import { writeTree } from "../support/command.ts"
import { bundleOf, project } from "./support.ts"

const FORMATS = ["anthropic", "chat", "responses", "google", "bedrock"]
const price = { input: 3, output: 15, read: 0.3, write: 3.75 }
const named = (name) => `.cursor/rules/packages/storefront/${name}.mdc`
export const [LATE, COSTLY, BROKEN] = [named("payment-handlers"), named("style-9"), ".waybill/context/migrations.md"]

/** 350 calls in two sessions and twelve sub-agents, in every format, with one of each kind of trouble. */
export async function longSession() {
  const here = project()
  const always = Object.fromEntries(Array.from({ length: 18 }, (_, at) => [named(`style-${at}`), `Rule ${at}.`]))
  always[COSTLY] = "The design system has many parts. ".repeat(400)
  writeTree(here.worktree, {
    "src/app.ts": "",
    [named("unused")]: "---\nglobs: mobile/**\n---\nUse Swift.",
    [BROKEN]: "---\npaths: db/**\nrequirement: always\n---\nNever drop a table.",
  })
  git(here.worktree, "init")
  git(here.worktree, "add", "--all")
  const before = { ...bundleOf(always, { [LATE]: "paths: none", [named("unused")]: "paths: none" }), byPath: [] }
  const after = { ...bundleOf({ ...always, [LATE]: "Validate input." }), byPath: [LATE] }
  async function work({ step }, calls, given = {}, trouble = {}) {
    const history = [["user", "hello"]]
    for (let n = 1; n <= calls; n++) {
      history.push(["tool", "A line of a file. ".repeat(20)])
      const usage = { input: 10, output: 50, read: 4000 + 100 * (n - 1), write: 100 }
      await step({ bundle: n > 40 ? after : before, history, usage, price, cost: 0.002, ...given, ...trouble[n] })
    }
  }
  const model = "openrouter/anthropic/claude-sonnet-5.1-20270101"
  await work(
    here.session("ses_first"),
    130,
    { model },
    {
      6: { edit: (text) => text.replace("Rule 3.", "") },
      9: { status: 400, usage: undefined },
      40: { wrote: { files: ["packages/storefront/src/payments/handlers/refund.ts"], items: [LATE] } },
      60: { wrote: { files: ["packages/storefront/src/payments/handlers/charge.ts"], items: [LATE] } },
      70: { history: [["user", "again"]], usage: { input: 0, output: 5, read: 0, write: 4100 } },
    },
  )
  for (let n = 0; n < 12; n++) {
    const child = here.session(`ses_child${n}`, "ses_first")
    await work(
      child,
      15,
      { agent: n % 2 ? "explore" : "general", format: FORMATS[n % 5] },
      { 5: { history: [["user", "anew"]] } },
    )
    if (n > 0) continue
    child.injector.append({ type: "contract", name: "api", child: "ses_child0" })
    child.injector.append({ type: "breach", files: ["src/web/app.ts"], others: [], unchecked: false })
  }
  await work(here.session("ses_second"), 40)
  return here
}
