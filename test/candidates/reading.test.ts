import { existsSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { firstWorld, openCatalog } from "../../candidates/catalog.ts"
import { toOpening } from "../../transport/payload.ts"
import { scratch, writeTree } from "../support/command.ts"
import { own, rule } from "./support.ts"

async function session(files) {
  const [worktree, home] = [scratch({ ".git/HEAD": "", ...files }), scratch()]
  await sleep(80)
  const [catalog, paths] = [openCatalog({ worktree, env: { HOME: home }, mayGuess: true }), new Set()]
  const bundle = async (isQuiet) => toOpening(await catalog.view(firstWorld({ paths, isQuiet }))).bundle
  const facts = async (isQuiet) =>
    ((await bundle(isQuiet)).block.match(/FACT-\w+/g) ?? []).sort().join(" ").replaceAll("FACT-", "")
  const edit = (changes) => writeTree(worktree, changes) && sleep(80)
  return { paths, bundle, facts, edit, hasCounted: () => existsSync(join(home, ".cache/waybill/tokens-o200k")) }
}

test("after a read, only a new file waits for the next prompt or write: no text that is sent is out of date", async () => {
  const { paths, facts, edit } = await session({
    ...own({ "a.md": "FACT-a", "api.md": rule("paths: api/**", "FACT-api") }),
    "db/.waybill/context/db.md": "FACT-db",
  })
  expect(await facts(false)).toBe("a")
  await edit(own({ "new.md": "FACT-new" }))
  expect([await facts(true), await facts(false)]).toEqual(["a", "a new"])
  await edit(own({ "a.md": "FACT-a2" }))
  expect(await facts(true)).toBe("a2 new")
  await edit(own({ "api.md": rule("paths: api/**", "FACT-api2") }))
  paths.add("api/x.ts")
  expect(await facts(true)).toBe("a2 api2 new")
  paths.add("db/x.sql")
  expect(await facts(true)).toBe("a2 api2 db new")
})

test("the tokenizer is loaded only when a count can decide what fits", async () => {
  // Four bytes a token would let this one in, but each of its characters is a token.
  const dense = "1a".repeat(6000)
  const { paths, bundle, hasCounted } = await session(
    own({ "a.md": "Be brief.", "big.md": rule("paths: api/**", dense) }),
  )
  expect([(await bundle()).items.length, hasCounted()]).toEqual([1, false])
  paths.add("api/x.ts")
  expect([(await bundle()).items.map(({ form }) => form), hasCounted()]).toEqual([["full", "reference"], true])
})

test("rules that may fill half the budget are counted in the background, before any call needs that", async () => {
  const { bundle, hasCounted } = await session(own({ "a.md": "word ".repeat(1000) }))
  expect([(await bundle()).items.length, hasCounted()]).toEqual([1, false])
  await expect.poll(hasCounted, { timeout: 20_000 }).toBe(true)
})
