// Whether an item is a rule is recorded, and never read from its name.
import { expect, test } from "vitest"
import { pruneText } from "../../audit/retention.ts"
import { auditWorktree } from "../../audit/worktree-audit.ts"
import { summarise } from "../../plugin/terminal/words.ts"
import { stateFolder, worktreeFolder } from "../../records/folders.ts"
import { scratch, writeTree } from "../support/command.ts"
import { standIn } from "../support/stand-ins.ts"

const CONTRACT = { ".waybill/contracts/api.md": "---\nagent: explore\n---\nLook." }

/** A call that is offered a contract, and writes a file for which a layer requires a rule that it has not seen. */
async function lateWrite(name) {
  const layers = [{ name, kind: "team", path: "~/shared", projects: "all" }]
  const home = scratch({
    "config/waybill/config.json": JSON.stringify({ hold: "off", layers }),
    "shared/style.md": "Use tabs.",
    "shared/db.md": "---\npaths: db/**\nrequirement: required\n---\nNever drop a table.",
  })
  const host = await standIn("v1", CONTRACT, { home })
  const input = { filePath: `${host.directory}/db/a.sql`, content: "" }
  await host.call([{ id: "m1", prompt: "Hello" }])
  await host.beforeTool("ses", "write", input)
  writeTree(host.directory, { "db/a.sql": "" })
  await host.afterTool("ses", "write", input)
  await host.receipts()
  const audit = () => auditWorktree({ directory: host.directory, recordsOnly: true, accept: ["assembled"] })
  return { audit, prune: () => pruneText(worktreeFolder(stateFolder(), host.directory), "ses", "pruned") }
}

test.each(["acme", "waybill", "note", "thread"])("a write without a rule of the layer %s fails", async (name) => {
  const { audit, prune } = await lateWrite(name)
  const told = async () => {
    const { verdict, rules, calls } = await audit()
    const { line } = summarise("ses", { last: calls[0] })
    return [verdict, rules.map(({ item }) => item), calls[0].additions, line]
  }
  const expected = ["fail", [`${name}:db.md`, `${name}:style.md`], ["waybill:contracts"], "1 rule, assembled"]
  expect(await told()).toEqual(expected)
  await prune()
  expect(await told()).toEqual(expected)
})
