// What the account by rule and `why` may claim when something else is wrong with a call.
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { detailOf } from "../../audit/call-detail.ts"
import { pruneText } from "../../audit/retention.ts"
import { RuleAccounts } from "../../audit/rules.ts"
import { StoryTeller } from "../../cli/audit/story.ts"
import { scratch } from "../support/command.ts"
import { BLOCK, recording } from "../support/recording.ts"

function session() {
  const folder = scratch()
  const records = recording(folder)
  return {
    ...records,
    count: (input) => records.observer.counted("ses_a", Date.now() + 1, { input, output: 5, read: 0, write: 0 }),
    write: (item) => records.injector.append({ type: "write", files: ["a.ts"], items: [item], required: [item] }),
    prune: (cause) => pruneText(folder, "ses_a", cause),
    told(item) {
      const teller = new StoryTeller(item, folder)
      records.audit({ onCall: (each) => teller.add(each) })
      return teller.tell(["a.ts"])
    },
  }
}
const words = (count) => [["user", "keep every change ".repeat(count / 3)]]

test("text that is pruned in the middle of a step turns no fault into a pass", async () => {
  const [late, cut] = [session(), session()]
  for (const each of [late, cut]) {
    await each.call({ history: words(18_000) })
    expect([await each.prune("cap"), await each.prune("pruned")]).toEqual([false, true])
  }
  late.write("api.md")
  cut.count(4096)
  expect([late.audit().verdict, cut.audit().verdict]).toEqual(["fail", "unproven"])
})

test("a call is held against the counts before it, also when those are not asked for", async () => {
  const { call, count, audit } = session()
  await call({ history: words(9000) })
  count(14_000)
  await sleep(5)
  const since = Date.now()
  await call({ history: [...words(9000), ["tool", words(6000)[0][1]]] })
  count(14_500)
  expect(audit({ since }).calls.map(({ verdict }) => verdict)).toEqual(["truncated"])
})

test("a write by a call without a dispatch is not credited to the call before", async () => {
  const { call, write, told } = session()
  await call()
  await call({ dispatch: false, system: "" })
  write("rule-0.md")
  expect(told("rule-0.md")).toContain("written by call 2, which may not have had this rule")
})

test("a rule is not whole in a call that was refused or cut, whatever its verdict", async () => {
  const { call, count, audit } = session()
  await call({ system: BLOCK + BLOCK, status: 429 })
  await call({ system: BLOCK + BLOCK, history: words(18_000) })
  count(4096)
  const accounts = new RuleAccounts()
  audit({ onCall: (each) => accounts.add(each.receipt, detailOf(each)) })
  expect(accounts.all()[0]).toMatchObject({ full: 0, unproven: 1 })
})

test("once names are pruned, a write is neither denied nor claimed", async () => {
  const { call, write, prune, told } = session()
  await call()
  write("api.md")
  await prune("pruned")
  expect(told("api.md")).toMatch(/Whether it wrote a.ts is not known, since .* pruned\.$/)
})
