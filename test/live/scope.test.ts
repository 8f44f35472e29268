import { execFileSync } from "node:child_process"
import { rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { summarise } from "../../plugin/terminal/words.ts"
import { stateFolder } from "../../records/folders.ts"
import { readStatus } from "../../records/status.ts"
import { writeTree } from "../support/command.ts"
import { LINES, openStage, useStage } from "../support/stage.ts"

/** The facts in a request, with repeats. Each test's rules say `FACT-name`. */
const factsIn = ({ raw }) => (raw.match(/FACT-[\w-]+/g) ?? []).map((fact) => fact.slice(5)).sort()
const item = (header, fact) => `---\n${header}\n---\nThe answer is FACT-${fact}.\n`
const DB = ".waybill/context/db.md"

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line)
  const facts = async (directory, prompt = "Hello") =>
    stage.requestsOf(await stage.session(directory, prompt)).map(factsIn)
  const git = (cwd, ...args) => execFileSync("git", args, { cwd, env: stage.env, stdio: "pipe" })
  const noticesOf = (text) =>
    stage.server.events.filter(({ type, data }) => /toast|waybill/.test(type) && JSON.stringify(data).includes(text))

  test("two projects, and two repositories without commits, keep their own facts", async () => {
    const directories = ["a", "b", "c", "d"].map((name, at) =>
      stage.project(name, { [DB]: `FACT-${name}` }, { git: at < 2 }),
    )
    for (const directory of directories.slice(2)) git(directory, "init")
    expect(await Promise.all(directories.map((each) => facts(each)))).toEqual([[["a"]], [["b"]], [["c"]], [["d"]]])
    for (const directory of directories.slice(2)) {
      const { verdict, sessions } = await stage.audit(directory, undefined, { all: true, recordsOnly: false })
      expect([verdict, sessions.length]).toEqual(["pass", 1])
    }
  })

  test("a branch's facts follow the checkout, and a nested worktree has only its own", async () => {
    const directory = stage.project("branches", {
      [DB]: "FACT-outer",
      ".waybill/context/main.md": item("branches: main", "main"),
      ".waybill/context/feature.md": item("branches: feature/*", "feature"),
    })
    const id = await stage.session(directory, "Hello")
    git(directory, "checkout", "-b", "feature/x")
    await stage.server.prompt(id, "Again")
    expect(stage.requestsOf(id).map(factsIn)).toEqual([
      ["main", "outer"],
      ["feature", "outer"],
    ])

    git(directory, "worktree", "add", ".worktrees/x", "main")
    const nested = writeTree(join(directory, ".worktrees/x"), { [DB]: "FACT-inner" })
    expect(await facts(nested)).toEqual([["inner", "main"]])
    expect(await facts(directory, "See .worktrees/x/README.md")).toEqual([["feature", "outer"]])
  })

  test("a sub-agent gets the shared rule and its own, and not the lead's", async () => {
    const directory = stage.project("agents", {
      [DB]: "FACT-shared",
      ".waybill/context/lead.md": item("agents: build", "lead"),
      ".waybill/context/worker.md": item("agents: general", "worker"),
    })
    stage.replies.Delegate = [{ calls: [stage.tools.delegate("Do your part")] }, "Done."]
    const id = await stage.session(directory, "Delegate")
    await stage.server.prompt(id, "Plan", { agent: "plan" })
    expect(stage.requestsOf(id).map(factsIn)).toEqual([["lead", "shared"], ["lead", "shared"], ["shared"]])
    expect(stage.provider.requests.filter(({ parentSession }) => parentSession === id).map(factsIn)).toEqual([
      ["shared", "worker"],
    ])
    expect((await stage.audit(directory, id)).verdict).toBe("pass")
  })

  test("an edit applies, and a revoked item is gone, from the next call of the same turn", async () => {
    const directory = stage.project("revoked", {
      [DB]: "FACT-old",
      ".waybill/context/gone.md": "FACT-gone",
      "note.txt": "x",
    })
    const reading = (change) => () => {
      change()
      return { calls: [stage.tools.read("note.txt")] }
    }
    stage.replies.Change = [
      reading(() => writeTree(directory, { [DB]: "FACT-new" })),
      reading(() => rmSync(join(directory, ".waybill/context/gone.md"))),
    ]
    expect(await facts(directory, "Change")).toEqual([["gone", "old"], ["gone", "new"], ["new"]])
  })

  test("what the host loads itself is not sent again", async () => {
    const directory = stage.project("twice", {
      "AGENTS.md": "FACT-agents",
      ".cursor/rules/style.mdc": item("alwaysApply: true", "cursor"),
      ".claude/rules/listed.md": "FACT-listed",
      "opencode.json": JSON.stringify({ instructions: [".claude/rules/listed.md"] }),
    })
    expect(await facts(directory)).toEqual([["agents", "cursor", "listed"]])
    expect((await stage.waybill(directory, "audit", "--records-only", "--expect", "AGENTS.md")).code).toBe(0)
  })

  test("an oversized item gives way when optional, and stops the call when required", async () => {
    const large = "A sentence of some length, said again and again. ".repeat(6800)
    const directory = stage.project("large", { [DB]: "FACT-small", ".waybill/context/large.md": `# Large\n${large}` })
    const id = await stage.session(directory, "Hello")
    await stage.server.prompt(id, "Again")
    expect(stage.requestsOf(id).map(factsIn)).toEqual([["small"], ["small"]])
    expect(stage.requestsOf(id)[0].raw).not.toContain("said again and again")
    await expect.poll(() => noticesOf("large.md")).toHaveLength(1)

    writeTree(directory, { ".waybill/context/large.md": `---\nrequirement: required\n---\n${large}` })
    const { error } = await stage.server.prompt(id, "Once more")
    expect(error).toMatch(/INSUFFICIENT_BUDGET.*\.waybill\/context\/large\.md.*Raise `budget`/s)
    expect(stage.requestsOf(id)).toHaveLength(2)
    await expect
      .poll(() => summarise(id, readStatus(stateFolder(stage.env), id)).line, { timeout: 10_000 })
      .toMatch(/^call stopped by .waybill\/context\/large.md/)
    const { verdict, calls } = await stage.audit(directory, id, { recordsOnly: false })
    expect([verdict, calls.map((call) => call.verdict)]).toEqual(["fail", ["delivered", "delivered", "refused"]])
  })

  test("a path rule comes with a mention, a read or an edit, and stays through compaction, a fork and a restart", async () => {
    const rules = ["mentioned", "read", "edited", "never"].map((name) => [
      `.cursor/rules/${name}.mdc`,
      item(`globs: **/${name}.ts`, name),
    ])
    const directory = stage.project("paths", { ...Object.fromEntries(rules), "src/read.ts": "x" })
    stage.replies.Touch = [
      { calls: [stage.tools.read("src/read.ts")] },
      { calls: [stage.tools.write("src/edited.ts", "x")] },
      "Done.",
    ]
    const id = await stage.session(directory, "Hello")
    await stage.server.prompt(id, "Touch `src/mentioned.ts`, please.")
    const all = ["edited", "mentioned", "read"]
    expect(stage.requestsOf(id).map(factsIn)).toEqual([[], ["mentioned"], ["mentioned", "read"], all])

    await stage.server.prompt(id, "Something else")
    await stage.server.compact(id)
    await stage.server.stop()
    await stage.start()
    const fork = await stage.server.fork(id)
    for (const session of [id, fork]) {
      await stage.server.prompt(session, "Go on")
      expect(factsIn(stage.requestsOf(session).at(-1))).toEqual(all)
    }
    expect(await facts(directory)).toEqual([[]])
  })

  test("a personal layer reaches only the projects it is mounted for, labelled with its origin", async () => {
    const [mine, other] = ["mine", "not-mine"].map((name) => stage.project(name, { [DB]: "FACT-own" }))
    const path = writeTree(join(stage.root, "personal"), { "habits.md": "FACT-personal" })
    writeTree(stage.env.XDG_CONFIG_HOME, {
      "waybill/config.json": JSON.stringify({ layers: [{ name: "me", kind: "personal", path, projects: [mine] }] }),
    })
    const [request] = stage.requestsOf(await stage.session(mine, "Hello"))
    expect([factsIn(request), request.system.join()]).toEqual([
      ["own", "personal"],
      expect.stringMatching(/me:habits\.md.*personal/),
    ])
    expect(await facts(other)).toEqual([["own"]])
  })
})

// Neither pinned host can share a session any more, but V1 still knows those that were shared earlier.
test("on v1, personal items and items with readers stay out of a shared session and its sub-agents", async () => {
  const stage = await openStage("v1")
  onTestFinished(stage.close)
  const directory = stage.project("shared", {
    [DB]: "FACT-own",
    ".waybill/context/closed.md": item("readers: ops", "closed"),
  })
  const layers = [
    {
      name: "me",
      kind: "personal",
      path: writeTree(join(stage.root, "me"), { "a.md": "FACT-personal" }),
      projects: "all",
    },
  ]
  writeTree(stage.env.XDG_CONFIG_HOME, { "waybill/config.json": JSON.stringify({ layers, audience: ["ops"] }) })
  await stage.start()
  const { id: _, ...info } = await stage.server.request(
    "GET",
    `/session/${await stage.server.createSession(directory, { title: "Test" })}?directory=${directory}`,
  )
  const id = "ses_shared"
  writeTree(stage.root, {
    "shared.json": JSON.stringify({ info: { ...info, id, share: { url: "shared" } }, messages: [] }),
  })
  await stage.exec(directory, ["import", join(stage.root, "shared.json"), "--pure"])

  stage.replies.Delegate = [{ calls: [stage.tools.delegate("Do your part")] }, "Done."]
  await stage.server.prompt(id, "Delegate")
  await stage.session(directory, "Not shared")
  expect(stage.provider.requests.map(factsIn)).toEqual([["own"], ["own"], ["own"], ["closed", "own", "personal"]])
})
