import { expect, test } from "vitest"
import { pruneText } from "../../audit/retention.ts"
import { scratch } from "../support/command.ts"
import { recording } from "../support/recording.ts"

test("a session is kept while its turn runs, however many others begin, so its count is recorded", async () => {
  const { call, observer, audit } = recording(scratch())
  const openOthers = async (name) => {
    for (let at = 0; at < 40; at++) await observer.onPrompt(`ses_${name}${at}`, "msg_1", "Hello")
  }
  await call({ history: [["user", "word ".repeat(15_000)]] })
  await openOthers("b")
  observer.counted("ses_a", Date.now() + 5, { input: 2048, output: 5, read: 0, write: 0 })
  expect(audit().calls.map(({ verdict }) => verdict)).toEqual(["truncated"])
  observer.onTurnEnd("ses_a")
  await openOthers("c")
  expect(observer.knows("ses_a")).toBe(false)
})

test.each(["running", "restarted"])(
  "after a prune, a %s host records the prompts again, so a quote stays an echo",
  async (host) => {
    const [folder, rule] = [scratch(), "Always use tabs in this repository."]
    const ask = async ({ observer, call }) => {
      await observer.onHistory("ses_a", [{ id: "msg_1", read: () => [{ role: "user", text: `Why: ${rule}` }] }])
      await call({ hook: rule, history: [["user", `Why: ${rule}`]] })
    }
    const first = recording(folder)
    await ask(first)
    if (host === "restarted") first.observer.close()
    await pruneText(folder, "ses_a", "cap", true)
    await ask(host === "restarted" ? recording(folder) : first)
    expect(first.audit({ expect: rule }).calls.at(-1)).toMatchObject({ verdict: "delivered" })
  },
)
