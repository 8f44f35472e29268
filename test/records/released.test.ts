import { join } from "node:path"
import { expect, test } from "vitest"
import { accountOfWrites } from "../../audit/writes.ts"
import { reconcile } from "../../reconcile/reconcile.ts"
import { readSession } from "../../records/reader.ts"
import { root } from "../support/command.ts"

// These files were written by the release that brought their format in. Never make them again.
test("records of format 1 open, whole", () => {
  const sessions = ["ses_lead", "ses_child"].map((id) => readSession(join(root, "fixtures/records/format-1"), id))
  const bodies = []
  const onCall = ({ call: { request }, receipt }) =>
    receipt.pruned || bodies.push(request.journal.text(request.body).bytes.toString())
  const { verdict, calls, gaps } = reconcile(sessions, { onCall })
  expect([verdict, gaps]).toEqual(["fail", []])
  expect(calls.map((call) => [call.session, call.verdict, call.usage?.input, call.pruned])).toEqual([
    ["ses_lead", "exempt", undefined, false],
    ["ses_lead", "delivered", 1, false],
    ["ses_lead", "altered", 2, false],
    ["ses_lead", "delivered", 3, false],
    ["ses_child", "delivered", undefined, true],
  ])
  const texts = JSON.parse(bodies.at(-1)).messages.map(({ content }) => content[0].text)
  expect(texts).toEqual([1, 2, 3].flatMap((turn) => [`Turn ${turn}, ünïcödé 🙂. `.repeat(30), `Reply ${turn}.`]))
  const notes = sessions[0].journals.find(({ header }) => header.writer === "notes")
  expect(notes.text(notes.records[1].text).bytes.toString()).toBe("A note.")
})

test("in format 1 the injector vouched for echoes, and those calls keep the verdicts of their release", () => {
  const gates = []
  const onCall = ({ due }) => gates.push(...(due.bundle?.trace.flatMap(({ gate }) => gate ?? []) ?? []))
  const { calls } = reconcile([readSession(join(root, "fixtures/records/format-1"), "ses_echoes")], { onCall })
  expect(calls.map(({ verdict, broke }) => [verdict, broke])).toEqual([
    ["delivered", null],
    ["duplicated", null],
    ["exempt", null],
    ["duplicated", "before the hook"],
    ["exempt", null],
  ])
  expect(gates).toEqual(["paths"])
})

test("records of format 2 open, whole, with their supplements, holds and folds", () => {
  const sessions = ["ses", "ses_pruned"].map((id) => readSession(join(root, "fixtures/records/format-2"), id))
  const { calls, gaps } = reconcile(sessions)
  const api = [".waybill/context/api.md"]
  const told = ({ verdict, fold, held, supplements, copies, lost, pruned }) => [
    verdict,
    { fold, held, supplements: supplements?.map(({ code }) => code), lost },
    copies.filter(({ kind }) => kind === "echo").length,
    pruned,
  ]
  expect([gaps, ...calls.map(told)]).toEqual([
    [],
    ["delivered", { fold: "start", lost: [] }, 0, false],
    ["delivered", { held: api, lost: [] }, 1, false],
    ["delivered", { supplements: ["delivered"], lost: [] }, 1, false],
    ["altered", { supplements: ["altered"], lost: api }, 1, false],
    ["delivered", { fold: "edited", lost: [] }, 1, false],
    ["delivered", { fold: "start", lost: [] }, 0, true],
  ])
})

test("a write of format 2 keeps its verdict, and is known as predicted", () => {
  const writes = []
  const onCall = (examined) => writes.push(...accountOfWrites(examined))
  const { verdict, calls } = reconcile([readSession(join(root, "fixtures/records/format-2"), "ses_writes")], { onCall })
  const item = ".waybill/context/db.md"
  expect([verdict, calls[0].wrote, calls[0].late]).toEqual(["fail", 1, [{ item, files: 1, required: true }]])
  expect(writes).toMatchObject([{ file: "db/a.sql", digest: undefined, rules: [{ item, had: "absent" }] }])
})

test.each([3, 4])(
  "records of format %i open, whole, and tell a layer's rules from the texts that are no rules",
  (format) => {
    const sessions = ["ses", "ses_pruned"].map((id) => readSession(join(root, `fixtures/records/format-${format}`), id))
    const writes = []
    const onCall = (examined) => writes.push(...accountOfWrites(examined))
    const { verdict, calls, gaps } = reconcile(sessions, { accept: ["assembled"], onCall })
    expect(writes.map(({ file, digest, rules }) => [file, digest, rules[0].digest])).toEqual([
      ["db/a.sql", expect.stringMatching(/^\w{16}$/), expect.stringMatching(/^\w{12}$/)],
      ["", "", undefined],
    ])
    const breached = [
      { item: "waybill:db.md", required: true, breaches: [{ id: expect.any(String), line: 1 }], files: 1 },
    ]
    expect(calls.map(({ checks }) => checks)).toEqual([breached, undefined, breached, undefined])
    const late = [{ item: "waybill:db.md", files: 1, required: true }]
    const told = (call) => [call.verdict, call.additions, call.late, call.supplements?.length, call.pruned]
    expect([verdict, gaps, ...calls.map(told)]).toEqual([
      "fail",
      [],
      ...[false, true].flatMap((pruned) => [
        ["assembled", ["waybill:contracts"], late, undefined, pruned],
        ["assembled", ["waybill:contracts", "waybill:review.1", "waybill:breach.2"], undefined, 1, pruned],
      ]),
    ])
  },
)
