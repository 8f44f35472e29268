import { createHash } from "node:crypto"
import { join } from "node:path"
import { expect, test } from "vitest"
import { overBudget } from "../../transport/over-budget.ts"
import { OWN, own, project, rule } from "./support.ts"

const required = (header, body) => rule(`requirement: required\n${header}`, body)
const layer = (name, kind, projects = "all") => ({ name, kind, path: `~/${name}`, projects })

test("a required item that is not due stays out with its reason, and stops nothing", async () => {
  const app = project(
    own({
      "paths.md": required("paths: src/**", "@PATHS"),
      "agents.md": required("agents: plan", "@AGENTS"),
      "models.md": required("models: small*", "@MODELS"),
      "branches.md": required("branches: release/*", "@BRANCHES"),
      "expired.md": required("expires: 2020-01-01", "@EXPIRED"),
      "retired.md": required("superseded_by: new.md", "@RETIRED"),
      "old.md": required("verified: { gone.ts: 0123abcd }", "@OLD"),
      "new.md": rule("supersedes: old", "@NEW"),
    }),
  )
  const { marks, why, view } = await app.call()
  expect(marks).toEqual(["NEW"])
  expect(
    ["paths", "agents", "models", "branches", "expired", "old", "none"].map((name) => why(`${OWN}/${name}.md`)),
  ).toMatchObject([
    { outcome: "out-of-scope", reason: "paths: no file read or written so far matches src/**" },
    { outcome: "out-of-scope", reason: "agents: it is for plan, and the agent is build" },
    { outcome: "out-of-scope", reason: "models: it is for small*, and the model is acme/large" },
    { outcome: "out-of-scope", reason: "branches: it is for release/*, and the branch is main" },
    { outcome: "stale", reason: "it expired at 2020-01-02T00:00:00Z" },
    { outcome: "stale", reason: `it is superseded by ${OWN}/new.md` },
    { outcome: "absent" },
  ])
  expect(view.problems).toEqual([])
  app.write({ ".git/HEAD": "ref: refs/heads/release/2\n" })
  const due = await app.call({ paths: ["src/a.ts"], agent: "plan", model: "acme/small-1" })
  expect(due.marks).toEqual(["AGENTS", "BRANCHES", "MODELS", "NEW", "PATHS"])
})

test("an item replaces another only where it goes in itself, and never in a circle", async () => {
  const app = project(
    own({
      "old.md": "@OLD",
      "new.md": rule("supersedes: old.md\nagents: plan", "@NEW"),
      "a.md": rule("supersedes: b.md", "@A"),
      "b.md": rule("supersedes: a.md", "@B"),
    }),
  )
  expect((await app.call()).marks).toEqual(["A", "B", "OLD"])
  expect((await app.call({ agent: "plan" })).marks).toEqual(["A", "B", "NEW"])
  expect((await app.view()).problems).toHaveLength(2)
})

test("a changed verified file makes an item stale, and stops the call if it is required", async () => {
  const verified = `verified:\n  db/schema.sql: ${createHash("sha256").update("one\n").digest("hex").slice(0, 12)}`
  const app = project({ "db/schema.sql": "one\r\n", ...own({ "a.md": rule(verified, "@SCHEMA") }) })
  expect((await app.call()).marks).toEqual(["SCHEMA"])
  app.write({ "db/schema.sql": "two\r\n" })
  expect((await app.call()).why(`${OWN}/a.md`)).toMatchObject({
    outcome: "stale",
    reason: expect.stringContaining("db/schema.sql"),
  })
  app.write(own({ "a.md": required(verified, "@SCHEMA") }))
  expect((await app.call()).reason).toBe("REQUIRED_INELIGIBLE")
})

test("an oversized optional file gives way to the small rules, and a required one stops the call", async () => {
  const large = "Keep every word of this. ".repeat(13_500)
  const app = project(
    own({
      "large.md": `# Handbook\n@LARGE ${large}`,
      "brief.md": rule("summary: '@BRIEF'", large),
      "whole.md": rule("floor: full", `Also ${large}`),
      "small.md": "@SMALL",
    }),
  )
  const call = await app.call()
  expect(call.marks).toEqual(["BRIEF", "SMALL"])
  expect(call.text).toContain(`Read ${OWN}/large.md before you go on; it applies here: Handbook`)
  expect(["large", "whole"].map((name) => call.why(`${OWN}/${name}.md`).outcome)).toEqual(["reduced", "outbid"])
  expect(overBudget(call.view, call)).toEqual([
    `${OWN}/brief.md did not fit the budget in full, so only its summary was sent.`,
    `${OWN}/large.md did not fit the budget in full, so only its reference was sent.`,
    `${OWN}/whole.md did not fit the budget, so it was left out.`,
  ])
  app.write(own({ "brief.md": required("summary: '@BRIEF'\nfloor: summary", large) }))
  expect((await app.call()).marks).toEqual(["BRIEF", "SMALL"])
  app.write(own({ "brief.md": required("summary: '@BRIEF'", large) }))
  expect((await app.call()).reason).toBe("INSUFFICIENT_BUDGET")
})

test("priority decides who keeps a scarce place", async () => {
  const text = (mark) => `@${mark} ${"word ".repeat(300)}`
  const app = project({
    ".waybill/config.json": '{ "budget": 500 }',
    ...own({ "a.md": text("LOW"), "b.md": rule("priority: 90", text("HIGH")) }),
  })
  expect((await app.call()).marks).toEqual(["HIGH"])
})

test("nothing goes twice", async () => {
  const embedded = `@EMBEDDED ${"Review each migration. ".repeat(12).trim()}`
  const app = project({
    "AGENTS.md": `@AGENTS\n\n${embedded}\n`,
    ".claude/rules/db.md": embedded,
    ".claude/rules/listed.md": "@LISTED",
    ".claude/rules/style.md": rule("paths: src/**", "@STYLE\n\nUse tabs."),
    ".cursor/rules/style.mdc": rule("alwaysApply: true", "<!-- generated -->\n@STYLE\nUse tabs.  "),
    ".windsurf/rules/style.md": rule("trigger: manual", "@STYLE\n\nUse tabs."),
    ...own({ "needs.md": required("depends_on: [.cursor/rules/style.mdc, .claude/rules/listed.md]", "@NEEDS") }),
  })
  const hostLoaded = ["AGENTS.md", ".claude/rules/listed.md"].map((name) => ({ path: join(app.worktree, name) }))
  for (const paths of [[], ["src/a.ts"]]) {
    const call = await app.call({ hostLoaded, paths })
    expect(call.marks).toEqual(["NEEDS", "STYLE"])
    expect(call.text).not.toContain("windsurf")
    expect(call.why(".claude/rules/db.md").reason).toBe("the host loads the same text from AGENTS.md")
  }
  expect((await app.call()).marks).toEqual(["EMBEDDED", "LISTED", "NEEDS", "STYLE"])
})

test("dependencies and groups go whole or not at all", async () => {
  const app = project(
    own({
      "claim.md": rule("group: tls", "@CLAIM"),
      "exception.md": rule("group: tls\nreaders: ana", "@EXCEPTION"),
      "elsewhere.md": required("group: tls\nagents: plan", "@ELSEWHERE"),
      "needs.md": rule("depends_on: exception.md", "@NEEDS"),
      "dangling.md": rule("depends_on: nothing.md", "@DANGLING"),
    }),
  )
  const without = await app.call()
  expect(without.marks).toEqual([])
  expect(without.why(`${OWN}/claim.md`)).toMatchObject({
    outcome: "blocked",
    reason: expect.stringContaining("exception.md"),
  })
  expect((await app.call({ agent: "plan" })).ok).toBe(false)
  app.configure({ audience: ["ana"] })
  expect((await app.call()).marks).toEqual(["CLAIM", "EXCEPTION", "NEEDS"])
})

test("a layer reaches the projects that it names, labelled and without its path", async () => {
  const app = project(
    {},
    {
      "acme/a.md": "@ORG",
      "acme/plan.md": rule("agents: plan", "@SECRET"),
      "web/a.md": "@TEAM",
      "me/a.md": "@MINE",
      "far/a.md": "@FAR",
    },
  )
  app.configure({
    layers: [
      layer("acme", "organization"),
      layer("web", "team", ["~/a*"]),
      layer("me", "personal", [app.worktree]),
      layer("far", "team", ["~/other", "~/"]),
    ],
  })
  const call = await app.call()
  expect(call.marks).toEqual(["MINE", "ORG", "TEAM"])
  expect(call.text).toContain('source="acme:a.md" origin="organisation layer acme"')
  expect(call.view.sharingMatters).toBe(true)
  for (const secret of [app.home, "SECRET", "far:", "#reference"]) {
    expect(JSON.stringify([call.view.candidates, call.trace])).not.toContain(secret)
  }
  expect((await app.call({ shared: true })).marks).toEqual(["ORG", "TEAM"])
  app.configure({})
  expect((await app.call()).marks).toEqual([])
})

test("a lower layer cannot supersede what a higher one requires", async () => {
  const app = project(
    own({
      "a.md": rule("supersedes: acme:must.md", "@AGAINST_MUST"),
      "b.md": rule("supersedes: acme:terms.md", "@AGAINST_TERMS"),
      "c.md": rule("supersedes: acme:may.md", "@AGAINST_MAY"),
    }),
    { "acme/must.md": required("depends_on: terms.md", "@MUST"), "acme/terms.md": "@TERMS", "acme/may.md": "@MAY" },
  )
  app.configure({ layers: [layer("acme", "organisation")] })
  const call = await app.call()
  expect(call.marks).toEqual(["AGAINST_MAY", "MUST", "TERMS"])
  expect(call.why(`${OWN}/a.md`).outcome).toBe("unauthorised")
})

test("an item with readers goes only to an audience that is wholly entitled", async () => {
  const app = project(own({ "a.md": rule("readers: [Ana, bo]", "@PROJECT") }), {
    "acme/a.md": rule("readers: ana, bo", "@LAYER"),
  })
  const layers = [layer("acme", "organisation")]
  const marks = async (user, inProject, world) => {
    app.configure({ layers, audience: user })
    app.write({ ".waybill/config.json": JSON.stringify({ audience: inProject }) })
    return (await app.call(world)).marks
  }
  expect(await marks()).toEqual([])
  expect(await marks(["ana", "BO"])).toEqual(["LAYER", "PROJECT"])
  expect(await marks(["ana"], undefined, { shared: true })).toEqual([])
  expect(await marks(["ana"], ["cy"])).toEqual([])
  expect(await marks(["ana", "cy"], ["ana"])).toEqual([])
  expect(await marks(undefined, ["ana"])).toEqual(["PROJECT"])

  app.write(own({ "a.md": required("readers: ana", "@PROJECT") }))
  expect(await marks(["cy"])).toEqual([])
  expect((await app.view()).problems).toMatchObject([{ path: `${OWN}/a.md`, message: expect.stringContaining("cy") }])
  await marks()
  expect((await app.call()).reason).toBe("REQUIRED_INELIGIBLE")
})
