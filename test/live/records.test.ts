import { spawnSync } from "node:child_process"
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { stateFolder, worktreeFolder } from "../../records/folders.ts"
import { readSession } from "../../records/reader.ts"
import { writeTree } from "../support/command.ts"
import { recording } from "../support/recording.ts"
import { blocksIn, LINES, openStage, RULE, useStage, WAYBILL } from "../support/stage.ts"

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile())
const KEYED = ["chat", "anthropic", "google", "responses"]

describe.each(LINES)("on %s", (line) => {
  const stage = useStage(line)
  const state = () => stateFolder(stage.env)
  const texts = (directory, id) =>
    filesUnder(join(worktreeFolder(state(), directory), id)).filter((path) => path.endsWith(".text"))

  test("keys in headers and URLs are in no record, and every file is private", async () => {
    const options = (name) => ({
      apiKey: `SECRET-${name}`,
      headers: { "x-gateway": "SECRET-header" },
      baseURL: `${stage.provider.url}/SECRET-path/v1`,
    })
    const provider = Object.fromEntries(
      KEYED.map((name) => [name, { options: { ...options(name), queryParams: { key: "SECRET-query" } } }]),
    )
    const directory = stage.project("keys", { ...RULE, "opencode.json": JSON.stringify({ provider }) })
    for (const name of KEYED) {
      const id = await stage.session(directory, "Hello", { model: `${name}/m1` })
      const [{ headers, path }] = stage.requestsOf(id)
      expect(JSON.stringify([headers, path])).toMatch(new RegExp(`SECRET-${name}.*SECRET-path`))
      expect(await stage.verdicts(directory, id)).toEqual(["delivered"])
      for (const journal of readSession(worktreeFolder(state(), directory), id).journals) {
        for (let ref = 0; ref <= journal.lastText; ref++) expect(journal.text(ref).bytes.includes("SECRET")).toBe(false)
      }
    }
    for (const path of filesUnder(state())) {
      expect([readFileSync(path).includes("SECRET"), statSync(path).mode & 0o777]).toEqual([false, 0o600])
    }
  })

  test("when the host deletes a session its text goes, and its receipts stay and say so", async () => {
    const directory = stage.project("deleted", RULE)
    stage.replies.Delegate = [{ calls: [stage.tools.delegate("Do your part")] }, "Done."]
    const id = await stage.session(directory, "Delegate")
    const before = (await stage.audit(directory, id)).calls
    await stage.server.deleteSession(id)
    await expect.poll(() => before.flatMap(({ session }) => texts(directory, session)), { timeout: 10_000 }).toEqual([])
    const after = await stage.audit(directory, undefined, { recordsOnly: false })
    expect([after.verdict, after.calls.map(({ id, verdict, pruned }) => [id, verdict, pruned])]).toEqual([
      "pass",
      before.map(({ id }) => [id, "delivered", true]),
    ])
  })

  test("a session deleted while the plugin was not loaded loses its text later, unless another store holds it", async () => {
    const directory = stage.project("swept", RULE)
    const [deleted, kept] = await Promise.all(
      ["a", "b"].map(() => stage.server.createSession(directory, { title: "Test" })),
    )
    await stage.server.stop()
    await stage.run(directory, "Hello", { session: deleted })
    await stage.exec(directory, ["session", "delete", deleted, line === "v1" ? "--pure" : "--standalone"])
    expect((await stage.audit(directory, deleted, { recordsOnly: false })).gaps).toEqual([
      expect.stringContaining(`no session ${deleted}`),
    ])
    await recording(worktreeFolder(state(), directory), { session: "ses_foreign", line }).call()
    rmSync(join(worktreeFolder(state(), directory), ".next-search"), { force: true })

    await stage.start()
    await stage.server.prompt(kept, "Hello")
    await expect.poll(() => texts(directory, deleted), { timeout: 30_000 }).toEqual([])
    expect([texts(directory, kept).length, texts(directory, "ses_foreign").length]).toEqual([2, 2])
    expect((await stage.audit(directory, deleted, { recordsOnly: false })).verdict).toBe("pass")
  })

  test("a session goes on, and is proven, after its text is pruned", async () => {
    const directory = stage.project("pruned", RULE)
    const id = await stage.session(directory, "Hello")
    expect((await stage.waybill(directory, "prune", id, "--json")).json().sessions).toEqual([id])
    await stage.server.prompt(id, "Again")
    expect(await stage.audit(directory, id)).toMatchObject({
      verdict: "pass",
      calls: [{ pruned: true }, { pruned: false, verdict: "delivered" }],
    })
  })

  test("the audit is unproven when the plugin never ran, or was not loaded of late", async () => {
    const directory = stage.project("silent", RULE)
    const never = await stage.waybill(directory, "audit")
    expect([never.code, never.stdout]).toEqual([3, expect.stringContaining("waybill init")])

    const id = await stage.session(directory, "Hello")
    expect((await stage.waybill(directory, "audit")).code).toBe(0)
    const config = join(stage.env.XDG_CONFIG_HOME, "opencode", "opencode.json")
    const loaded = readFileSync(config, "utf8")
    await stage.server.stop()
    writeFileSync(config, loaded.replace(WAYBILL, stage.copyOfPackage("unloadable", "plugin/server.ts")))
    await stage.start()
    await stage.server.prompt(id, "Again")
    await stage.session(directory, "Unseen")
    await stage.server.createSession(directory)
    await stage.server.stop()
    writeFileSync(config, loaded)
    await stage.start()

    const latest = await stage.waybill(directory, "audit")
    expect([latest.code, latest.stdout]).toEqual([
      3,
      expect.stringMatching(/plugin was not loaded.*waybill qualify --project/s),
    ])
    expect(await stage.verdicts(directory, id, { recordsOnly: false })).toEqual(["delivered", "unproven"])
    expect((await stage.waybill(directory, "audit", "--records-only")).stdout).toMatch(/^PASS.*the host was not asked/s)
    const gone = await stage.audit(directory, id, {
      recordsOnly: false,
      host: { line, binary: join(stage.root, "absent") },
    })
    expect([gone.verdict, gone.gaps]).toEqual(["unproven", [expect.stringContaining("--records-only")]])
  })

  test("two hosts write at once, and a kill in mid-write spoils no earlier record", async () => {
    const directory = stage.project("killed", RULE)
    stage.replies.Loop = Array.from({ length: 12 }, (_, at) => ({ calls: [stage.tools.write(`${at}.txt`, "x")] }))
    const second = await stage.serve()
    const [first, other] = await Promise.all(
      [stage.server, second].map((server) => server.createSession(directory, { title: "Test" })),
    )
    await Promise.all([stage.server.prompt(first, "Loop"), second.prompt(other, "Loop")])
    stage.replies.Die = [() => second.kill().then(() => ({ drop: true }))]
    await second.prompt(other, "Die").catch(() => {})
    // No signal can be timed to land inside one write, so the half-written ends are added to what the kill left.
    for (const path of filesUnder(join(worktreeFolder(state(), directory), other)))
      appendFileSync(path, '{"n":99,"t":1')

    expect(await stage.verdicts(directory, first)).toEqual(Array(13).fill("delivered"))
    expect((await stage.server.prompt(other, "Again")).error).toBeUndefined()
    const { verdict, calls } = await stage.audit(directory, other)
    expect(calls.map((call) => call.verdict)).toEqual([
      ...Array(13).fill("delivered"),
      expect.stringMatching(/unproven|assembled/),
      "delivered",
    ])
    expect(verdict).toBe("unproven")
  })

  test("a state folder that is full, then read-only, breaks no turn and spoils no earlier record", async ({ skip }) => {
    const directory = stage.project("full", RULE)
    const folder = worktreeFolder(state(), directory)
    mkdirSync(folder, { recursive: true })
    const mount = (...args) => spawnSync("mount", [...args, folder]).status === 0
    skip(!mount("-t", "tmpfs", "-o", "size=256k", "tmpfs"), "mounting a small disk takes root")
    onTestFinished(() => void spawnSync("umount", ["-l", folder]))
    const id = await stage.session(directory, "Hello")
    const turn = (prompt) => stage.server.prompt(id, prompt)

    expect(() => writeFileSync(join(folder, ".ballast"), Buffer.alloc(2 ** 20))).toThrow(/ENOSPC/)
    const incompressible = Buffer.from(crypto.getRandomValues(new Uint8Array(20_000))).toString("hex")
    expect(await turn(incompressible)).toEqual({ text: "ok" })
    rmSync(join(folder, ".ballast"))
    expect(mount("-o", "remount,ro")).toBe(true)
    expect(await turn("Read-only")).toEqual({ text: "ok" })
    mount("-o", "remount,rw")
    await turn("Well again")

    expect(stage.requestsOf(id).map(blocksIn)).toEqual([1, 1, 1, 1])
    const { verdict, calls } = await stage.audit(directory, id)
    expect([verdict, calls.map((call) => call.verdict)]).toEqual(["unproven", ["delivered", "unproven", "delivered"]])
  })

  test("with no state folder to be had, or with the injector off, a turn runs as it should", async () => {
    const own = await openStage(line, { plugins: [] })
    onTestFinished(own.close)
    const observing = own.project("observing", {
      ...RULE,
      "AGENTS.md": "Be brief.",
      "opencode.json": JSON.stringify({ plugin: [[WAYBILL, { inject: false }]] }),
    })
    await own.run(observing, "Hello")
    expect(own.provider.requests.map(blocksIn)).toEqual([0, 0])
    expect((await own.waybill(observing, "audit", "--records-only", "--expect", "Be brief.")).code).toBe(0)
    expect(await own.waybill(observing, "audit", "--records-only")).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("--expect"),
    })

    rmSync(stateFolder(own.env), { recursive: true })
    writeTree(own.env.XDG_STATE_HOME, { waybill: "A file, where the folder should be." })
    const blocked = own.project("blocked", { ...RULE, "opencode.json": JSON.stringify({ plugin: [WAYBILL] }) })
    const { code, stdout, stderr } = await own.run(blocked, "Hello", { title: "Test" })
    expect([code, stdout.trim(), blocksIn(own.provider.requests[2])]).toEqual([0, "ok", 1])
    if (line === "v1") expect(stderr).toMatch(/Waybill.*Calls may go unrecorded/s)
  })
})
