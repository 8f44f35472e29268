import { randomBytes } from "node:crypto"
import { readdirSync, rmSync, utimesSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { enforceCap, pruneText } from "../../audit/retention.ts"
import { stateFolder, worktreeFolder } from "../../records/folders.ts"
import { allSessions } from "../../records/sessions.ts"
import { scratch, waybill } from "../support/command.ts"
import { recording } from "../support/recording.ts"

/** Three sessions of about 0.4 MB, a day apart, in two worktrees. The oldest failed. */
async function threeSessions() {
  const home = scratch()
  const state = stateFolder({ HOME: home })
  const sessions = []
  for (const at of [0, 1, 2]) {
    const [folder, id] = [worktreeFolder(state, `/project-${at % 2}`), `ses_${at}`]
    const session = recording(folder, { session: id })
    await session.call({
      history: [["user", randomBytes(400_000).toString("base64")]],
      ...(at === 0 && { system: "" }),
    })
    const time = new Date(Date.now() - (2 - at) * 86_400_000)
    for (const name of readdirSync(join(folder, id))) utimesSync(join(folder, id, name), time, time)
    sessions.push({ ...session, folder })
  }
  const withText = () =>
    allSessions(state)
      .filter(({ textBytes }) => textBytes > 0)
      .sort((a, b) => b.updated - a.updated)
      .map(({ id }) => id)
  return {
    state,
    sessions,
    withText,
    prune: (...args) => waybill(["prune", ...args], { cwd: home, env: { HOME: home } }),
  }
}

test("the cap takes the oldest text, and its failure stays on record", async () => {
  const { state, sessions, withText } = await threeSessions()
  const [before] = sessions[0].audit().calls
  await enforceCap(state, 1)
  expect(withText()).toEqual(["ses_2", "ses_1"])
  expect(sessions[0].audit()).toEqual({
    ...sessions[0].audit(),
    verdict: "fail",
    gaps: [],
    calls: [{ ...before, pruned: true }],
  })
})

test("pruned calls prove no other text, and nothing once their receipts are lost", async () => {
  const { sessions } = await threeSessions()
  const { folder, audit } = sessions[1]
  await pruneText(folder, "ses_1", "pruned")
  expect([audit().verdict, audit({ expect: "Use tabs." }).verdict]).toEqual(["pass", "unproven"])
  rmSync(
    join(
      folder,
      "ses_1",
      readdirSync(join(folder, "ses_1")).find((name) => name.startsWith("receipts")),
    ),
  )
  expect(audit().verdict).toBe("unproven")
})

test("prune deletes what it is told to, and no more", async () => {
  const { state, withText, prune } = await threeSessions()
  expect([(await prune()).code, (await prune("--all", "--dry-run")).code, (await prune("ses_9")).code]).toEqual([
    0, 0, 2,
  ])
  expect((await prune("--before", "01/02/2027")).code).toBe(2)
  expect(withText()).toHaveLength(3)
  await prune("--before", "36h")
  expect(withText()).toEqual(["ses_2", "ses_1"])
  await prune("--all", "--receipts")
  expect(readdirSync(state, { recursive: true }).filter((path) => path.includes("ses_"))).toEqual([])
})
