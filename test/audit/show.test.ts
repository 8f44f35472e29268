import { gzipSync } from "node:zlib"
import { expect, test } from "vitest"
import { BUNDLE, bundleOf, project } from "./support.ts"

test("a request is counted by source, with the provider's count apart and every byte accounted for", async () => {
  const { session, run } = project()
  const image = { type: "image", source: { type: "base64", data: "A".repeat(4000) } }
  const messages = [
    { role: "user", content: [{ type: "text", text: "What is <|endoftext|>?" }, image] },
    { role: "user", content: [{ type: "tool_result", content: "naïve\nresult" }] },
  ]
  const raw = await session().step({
    extra: { messages, tools: [{ name: "read" }] },
    edit: (text) => `${text}\nA neighbour's text.`,
    usage: { input: 7, output: 3, read: 1000, write: 0 },
  })
  const { sources, estimated, usage } = (await run(["show", "ses_a", "1", "--json"])).json()
  expect(sources.map(({ source, name }) => name ?? source)).toEqual([
    ...["tools", "host", "AGENTS.md outside the worktree", "AGENTS.md", "tabs.md", "tests.md", "delimiters", "other"],
    ...["history", "results", "data", "structure"],
  ])
  const sum = (key) => sources.reduce((total, row) => total + row[key], 0)
  expect([sum("bytes"), sum("tokens"), usage.read]).toEqual([Buffer.byteLength(raw), estimated.tokens, 1000])
  const [receipt] = (await run(["audit", "--records-only", "--json"])).json().calls
  expect([sources[4].tokens, sources[5].tokens]).toEqual(receipt.itemTokens)
  expect([sources[4].tokens + sources[5].tokens + sources[6].tokens, receipt.tokens]).toEqual([
    BUNDLE.tokens,
    BUNDLE.tokens,
  ])
  expect(sources.slice(-3, -1)).toMatchObject([{ bytes: 13 }, { tokens: null, bytes: 4000 }])

  const { stdout } = await run(["show", "ses_a", "1"])
  expect(stdout).toMatch(/estimated with o200k.*Reported by the provider: 1,007 input tokens/s)
})

test("--raw gives the body as the provider read it, and nothing else", async () => {
  const { session, run } = project()
  const { step } = session()
  await step()
  const raw = await step({
    history: [["user", "é \u009b 🙂"]],
    sent: (body) => ({ body: gzipSync(body), headers: new Headers({ "content-encoding": "gzip" }) }),
  })
  expect(await run(["show", "ses_a", "2", "--raw"])).toMatchObject({ code: 0, stdout: raw, stderr: "" })

  const terminal = { NODE_OPTIONS: "--import=data:text/javascript,process.stdout.isTTY=true" }
  expect((await run(["show", "ses_a", "2", "--raw"], terminal)).stdout).toBe(raw.replace("\u009b", "\\u{9b}"))
})

test("a wrong session or number, an unseen request and a pruned call each say what is the matter", async () => {
  const { session, run } = project()
  const { step, call } = session()
  await step()
  await call({ seen: false })
  const error = async (...args) => {
    const { code, stdout, stderr } = await run(["show", ...args])
    expect([code, stdout]).toEqual([2, ""])
    return stderr
  }
  expect(await error("../ses_b", "1")).toContain("latest are ses_a")
  expect(await error("ses_a", "0")).toContain("ses_a has 2 calls, numbered from 1")
  expect(await error("ses_a", "2", "--raw")).toContain("No request was seen")
  await run(["prune", "ses_a"])
  expect(await error("ses_a", "1", "--raw")).toContain("has been pruned")
  expect((await run(["show", "ses_a", "1"])).stdout).toMatch(/delivered.*has been pruned/s)
})

test("the audit names a clock as the first change, and says nothing of the cache without a break", async () => {
  const { session, run } = project()
  const { step } = session()
  await step({ edit: (text) => `10:01\n${text}` })
  expect((await run(["audit", "--records-only"])).stdout).not.toContain("Cache")
  await step({ edit: (text) => `10:02\n${text}` })
  const { code, stdout } = await run(["audit", "--records-only"])
  expect(code).toBe(0)
  expect(stdout).toMatch(/rough estimate.*other system text\s+1 call, in system\[0\].*waybill show ses_a 2/s)
  const { calls } = (await run(["audit", "--records-only", "--json"])).json()
  expect(calls.map(({ cacheBreak }) => cacheBreak?.offset)).toEqual([undefined, 4])
  expect((await run(["show", "ses_a", "2"])).stdout).toMatch(/before: "10:01.*now: +"10:02/s)
})

test("why answers from a recorded call's own trace", async () => {
  const { session, run } = project()
  const { step, call } = session()
  await step({ bundle: bundleOf({ "tabs.md": "Use tabs." }, { "rules/sql.md": "paths: none matches *.sql" }) })
  await step({ bundle: bundleOf({ "rules/sql.md": "Quote names." }) })
  await call({ purpose: "title" })
  const why = (...args) => run(["why", "sql", "--json", ...args])
  expect((await why("--call", "1")).json()).toMatchObject({ item: "rules/sql.md", outcome: "out-of-scope" })
  expect((await why("--session", "ses_a")).json()).toMatchObject({ outcome: "included", call: 2 })
  expect((await why("--call", "3")).stderr).toContain("a title call gets no block")
})
