import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { writeTree } from "../support/command.ts"
import { AS_JSON, startCollector } from "./collector.ts"
import { project } from "./support.ts"

const EXPORT = ["export", "--records-only"]

test("JSON Lines hold each receipt, then the verdict and the gaps", async () => {
  const { session, run, folder } = project()
  await session().step()
  writeFileSync(join(folder, "ses_a", "observer-90fe.text"), "")
  const { code, stdout, stderr } = await run([...EXPORT, "--out", "-"])
  expect(stdout.trimEnd().split("\n").map(JSON.parse)).toMatchObject([
    { type: "receipt", session: "ses_a", verdict: "delivered", items: ["tabs.md", "tests.md"] },
    { type: "audit", verdict: "unproven", receipts: 1, gaps: [expect.stringContaining("are gone")] },
  ])
  expect([code, stderr]).toEqual([0, expect.stringContaining("UNPROVEN")])
  expect(await run(EXPORT)).toMatchObject({ code: 2, stderr: expect.stringContaining("--out FILE") })
  expect((await run([...EXPORT, "--out", "no/such.jsonl"])).stderr).toContain("cannot be written")
})

test("2,100 calls all arrive, under the GenAI names and with the same ids each time", async () => {
  const { session, run } = project()
  const { step } = session()
  await step({ model: "google/m1", usage: { input: 5, output: 2, read: 100, write: 10, reasoning: 1 } })
  for (let n = 0; n < 2098; n++) await step()
  await session("ses_b", "ses_a").step({ edit: () => "Nothing." })
  const collector = await startCollector()
  const env = { ...AS_JSON, OTEL_EXPORTER_OTLP_HEADERS: "x-key=abc", OTEL_TRACES_SAMPLER: "always_off" }
  expect((await run([...EXPORT, "--otlp", collector.url], env)).code).toBe(0)
  expect(collector.requests[0]).toMatchObject({ url: "/v1/traces", headers: { "x-key": "abc" } })
  const { resource } = JSON.parse(collector.requests[0].body).resourceSpans[0]
  expect(resource.attributes.map(({ key }) => key)).toEqual(["service.name", "service.version", "vcs.repository.name"])

  const spans = collector.spans()
  expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(2103)
  const [root, first] = spans
  const [child, failed, audit] = spans.slice(-3)
  expect(first).toMatchObject({ name: "chat m1", parentSpanId: root.spanId })
  expect(first.attributes).toMatchObject({
    "gen_ai.provider.name": "gcp.gemini",
    "gen_ai.conversation.id": "ses_a",
    "gen_ai.usage.input_tokens": 115,
    "gen_ai.usage.cache_write.input_tokens": 10,
    "gen_ai.usage.reasoning.output_tokens": 1,
    "waybill.verdict": "delivered",
  })
  expect(child).toMatchObject({ traceId: root.traceId, parentSpanId: root.spanId })
  expect(failed).toMatchObject({ status: { code: 2 }, attributes: { "waybill.block.lost": ["tabs.md", "tests.md"] } })
  expect(audit.attributes).toMatchObject({ "waybill.audit.verdict": "fail", "waybill.audit.gaps": [] })

  await run([...EXPORT, "--otlp", collector.url], env)
  expect(collector.spans()).toEqual(spans)
})

test("the configured collector gets protobuf, and only when --otlp asks", async () => {
  const { session, run, home } = project()
  await session().step()
  const collector = await startCollector()
  expect((await run([...EXPORT, "--otlp"])).stderr).toContain("No collector is named")
  writeTree(home, { ".config/waybill/config.json": JSON.stringify({ export: { otlp: `${collector.url}/own` } }) })
  await run([...EXPORT, "--out", "receipts.jsonl"], { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url })
  expect(collector.requests).toEqual([])
  expect((await run([...EXPORT, "--otlp"])).code).toBe(0)
  expect(collector.requests).toMatchObject([{ url: "/own", headers: { "content-type": "application/x-protobuf" } }])
  expect(collector.requests[0].body.includes("gen_ai.request.model")).toBe(true)
})

test("a collector that refuses, takes only some, is something else or is down is an error", async () => {
  const { session, run } = project()
  await session().step()
  const collector = await startCollector()
  const failure = async (answer, env = {}) => {
    collector.answer = answer
    const { code, stderr } = await run([...EXPORT, "--otlp", `${collector.url}/?key=made-up`], env)
    expect([code, stderr.includes("made-up")]).toEqual([2, false])
    return stderr
  }
  expect(await failure([401, ""])).toContain("it answered 401")
  expect(await failure([200, '{"partialSuccess":{"rejectedSpans":"2"}}'], AS_JSON)).toContain("it rejected 2")
  expect(await failure([200, Buffer.from([10, 2, 8, 1])])).toContain("it rejected 1")
  expect(await failure([200, "<!doctype html><title>Sign in</title>"])).toContain("not OTLP")
  expect(await failure([200, "<!doctype html><title>Sign in</title>"], AS_JSON)).toContain("not OTLP")
  collector.close()
  expect(await failure(undefined, { OTEL_EXPORTER_OTLP_TIMEOUT: "500" })).toContain("ECONNREFUSED")
})
