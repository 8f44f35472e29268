import { createHash } from "node:crypto"
import { rmSync } from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { countTokens } from "gpt-tokenizer/encoding/o200k_base"
import { expect, test } from "vitest"
import { firstWorld, openCatalog } from "../../candidates/catalog.ts"
import { blocksOf } from "../../records/format.ts"
import { ANY_ANCHOR } from "../../transport/anchors.ts"
import { toOpening } from "../../transport/payload.ts"
import { planCall } from "../../transport/plan.ts"
import { scratch, writeTree } from "../support/command.ts"
import { standIn } from "../support/stand-ins.ts"
import { countWords, OWN, own, project, rule } from "./support.ts"

const TAG = "0".repeat(16)

test("a new file, an edit and a newly touched folder each count from the very next call", async () => {
  const app = project({
    ...own({ "a.md": "@A", "api.md": rule("paths: api/**", "@API") }),
    "db/.waybill/context/db.md": "@DB",
  })
  const marks = async (...paths) => (await app.call({ paths })).marks.join(" ")
  expect(await marks()).toBe("A")
  app.write(own({ "new.md": "@NEW" }))
  expect(await marks()).toBe("A NEW")
  app.write(own({ "a.md": "@A_AGAIN" }))
  expect(await marks()).toBe("A_AGAIN NEW")
  app.write(own({ "api.md": rule("paths: api/**", "@API_AGAIN") }))
  expect(await marks("api/x.ts")).toBe("API_AGAIN A_AGAIN NEW")
  expect(await marks("api/x.ts", "db/x.sql")).toBe("API_AGAIN A_AGAIN DB NEW")
})

const digests = (from, count) =>
  Array.from({ length: count }, (_, at) =>
    createHash("sha1")
      .update(`${from + at}`)
      .digest("hex"),
  ).join("\n")

test.each(["v1", "v2"])("on %s, a cold cache of counts sends what a warm one does, within the budget", async (line) => {
  const directory = scratch({
    ".git/HEAD": "",
    ".waybill/config.json": '{ "budget": 4000 }',
    ...own({ "always.md": digests(0, 68), "db.md": rule("paths: db/**", digests(68, 90)) }),
  })
  const home = scratch()
  const history = [
    { id: "m1", prompt: "Hello" },
    { id: "m2", tool: "read", input: { path: "db/a.sql" }, result: "" },
  ]
  async function blocksSent(session) {
    const host = await standIn(line, {}, { directory, home })
    await host.call(history.slice(0, 1), { session })
    const sent = await host.call(history, { session })
    await host.close()
    return sent.flatMap(({ content }) => content.match(/\[waybill v1 begin.*\]/s) ?? []).join("\n")
  }
  const cold = await blocksSent("cold")
  expect(countTokens(cold)).toSatisfy((tokens) => tokens > 1500 && tokens <= 4000)
  expect(await blocksSent("warm")).toBe(cold)
})

test("a rule whose every character is a token is reduced, though four bytes a token would let it in", async () => {
  const worktree = scratch({ ".git/HEAD": "", ...own({ "a.md": "Be brief.", "big.md": "1a".repeat(6000) }) })
  const { items } = toOpening(await openCatalog({ worktree, env: { HOME: scratch() } }).view(firstWorld())).bundle
  expect(items.map(({ form }) => form)).toEqual(["full", "reference"])
})

test("while the tokenizer fails, rules still go and the user is told, and the next call counts again", async () => {
  const worktree = scratch({ ".git/HEAD": "", ...own({ "a.md": "One two three four." }) })
  let isBroken = true
  const count = (texts) => (isBroken ? Promise.reject(new Error("Broken")) : countWords(texts))
  const catalog = openCatalog({ worktree, env: { HOME: scratch() }, countTokens: count })
  const seen = async () => {
    const { rules, problems } = await catalog.view(firstWorld())
    return [rules[0].tokens, problems.map(({ path }) => path)]
  }
  expect(await seen()).toEqual([5, ["gpt-tokenizer"]])
  isBroken = false
  expect(await seen()).toEqual([4, []])
})

const HEADERS = [
  ...["", "paths: api/**", "paths: db/**\nrequirement: required", "on_request: true\ndescription: Ask", "agents: plan"],
  ...["branches: main", "supersedes: a", "depends_on: b", "group: pair", "summary: Short.", "paths: [broken"],
  "verified:\n  api/x.ts: 6b86b273",
]
const body = fc.constantFrom("One.", "Two.", "Two. @../../shared.md", "word ".repeat(150), "word ".repeat(400))
const ruleText = fc.tuple(fc.constantFrom(...HEADERS), body).map(([header, text]) => rule(header, text))
const fileOf = (paths, text) => fc.record({ path: fc.constantFrom(...paths), text: fc.option(text, { freq: 4 }) })
const oneOf = (...choices) => fc.constantFrom(...choices)
const edit = fc.oneof(
  { weight: 4, arbitrary: fileOf([`${OWN}/a.md`, `${OWN}/b.md`, `${OWN}/c.md`, `db/${OWN}/a.md`], ruleText) },
  fileOf(["AGENTS.md", "CLAUDE.md", "api/AGENTS.md", ".claude/rules/a.md", "shared.md"], body),
  fileOf(
    [".opencode/rules/a.md"],
    oneOf(...["keywords: tax", "project: go", "fileContains: '1'"].map((key) => rule(key, "If."))),
  ),
  fileOf(["api/x.ts", "go.mod"], oneOf("1", "2")),
  fileOf([".git/HEAD"], oneOf("ref: refs/heads/main", "ref: refs/heads/next")),
  fileOf([".waybill/config.json"], oneOf('{"budget":600}', '{"rules":{"b.md":{"requirement":"required"}}}', "{")),
)
const call = fc.record({
  paths: fc.subarray(["api/x.ts", "db/a.sql", "db/", "web/a.ts"]),
  agent: oneOf("build", "plan"),
  prompts: fc.subarray(["Mend the tax"]),
  window: oneOf(0, 3000),
  hasHostFile: fc.boolean(),
})

test("after any edits and calls, a used catalog and a fresh one give the same blocks", async () => {
  let withBlocks = 0
  const property = fc.asyncProperty(
    fc.array(fc.oneof(edit, call), { minLength: 10, maxLength: 40 }),
    async (events) => {
      const { worktree, env, catalog: used } = project()
      let last
      for (const { path, text, paths, hasHostFile, ...facts } of events) {
        if (path) {
          if (text === null) rmSync(join(worktree, path), { force: true })
          else writeTree(worktree, { [path]: text })
          continue
        }
        const hostLoaded = hasHostFile ? [{ path: join(worktree, "AGENTS.md") }] : []
        const world = firstWorld({ ...facts, paths: new Set(paths), hostLoaded, opened: new Set(["api/"]) })
        const basis = { model: "", summary: "", thread: "", window: world.window, hostLoaded: [] }
        const planWith = async (catalog) =>
          planCall(last, { view: await catalog.view(world), tag: TAG, basis, anchors: ANY_ANCHOR }).plan
        const plan = await planWith(used)
        const fresh = await planWith(openCatalog({ worktree, env, countTokens: countWords }))
        expect([blocksOf(plan.bundle).map(({ block }) => block), plan.refusal]).toEqual([
          blocksOf(fresh.bundle).map(({ block }) => block),
          fresh.refusal,
        ])
        if (!plan.refusal) last = plan
        if (plan.bundle.block) withBlocks++
      }
    },
  )
  await fc.assert(property, { seed: 21, numRuns: Number(process.env.WAYBILL_RUNS ?? 60) })
  expect(withBlocks).toBeGreaterThan(200)
})
